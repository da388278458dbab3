"""Train the network that tells voices apart, and write its pack: `python -m jiboo_exporter.voices DATA PACK`.

DATA holds languages/*.tsv with a speaker column, music/train/*.opus and noise/*.opus.
"""

import argparse
from pathlib import Path

import numpy as np
import torch

from jiboo.pack import MANIFEST, Component, Pack
from jiboo.recogniser import SAMPLE_RATE
from jiboo.voices.prints import BANDS, FRAMES_A_STEP, KIND, ROLE
from jiboo_exporter import graphs
from jiboo_trainer.corpora import Faults, Utterance, usable_audio
from jiboo_trainer.separator.tunes import tune
from jiboo_trainer.tables import find_files
from jiboo_trainer.voices.fitting import fit
from jiboo_trainer.voices.model import Network
from jiboo_trainer.voices.pairs import Pairs
from jiboo_trainer.voices.people import people

STEPS = 1500
LICENCE = "trained on data under CC BY 4.0; CC BY, CC0 and public domain; CC0"
_BACKGROUNDS = ("music/train/*.opus", "noise/*.opus")
_TUNES = 400  # of two seconds each
_FILE = "voices.onnx"


def trained(data: Path, steps: int) -> Network:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    files = [Utterance(path) for pattern in _BACKGROUNDS for path in find_files(data, pattern)]
    tunes = [tune(2 * SAMPLE_RATE, rng) for _ in range(_TUNES)]
    pairs = Pairs(people(data, "train"), [*usable_audio(files, Faults()).values(), *tunes])
    fit(network := Network(), pairs, steps, _report)
    return network


def _report(step: int, loss: float) -> None:
    if step % 100 == 0:
        print(f"step {step}: loss {loss:.2f}", flush=True)


def write(network: Network, folder: Path) -> None:
    example, shape = torch.ones(1, 50, BANDS), {1: FRAMES_A_STEP * torch.export.Dim("steps", min=2)}
    folder.mkdir(parents=True, exist_ok=True)
    graphs.store(graphs.trace(network, (example,), (shape,), ["power"], ["prints"]), folder / _FILE)
    component = Component.of(folder, _FILE, KIND, LICENCE, precision="fp32")
    (folder / MANIFEST).write_bytes(Pack(folder, "voices", "und", {ROLE: component}).manifest().encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("pack", type=Path)
    parser.add_argument("--steps", type=int, default=STEPS)
    args = parser.parse_args()
    torch.set_flush_denormal(True)
    write(trained(args.data, args.steps), args.pack)


if __name__ == "__main__":
    main()
