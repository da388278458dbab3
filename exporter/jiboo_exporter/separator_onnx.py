"""The writer for separator stages: one ONNX graph in float32, since int8 makes convolutions slower."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from jiboo.pack import Component, Pack
from jiboo.separation import ROLE
from jiboo.separation.masking import Masking
from jiboo.separation.music import si_sdr
from jiboo.separation.spectra import BINS
from jiboo.separation.stage import KIND
from jiboo_exporter import graphs
from jiboo_exporter.writers import ExportError
from jiboo_trainer.corpora import usable_audio
from jiboo_trainer.separator.mixtures import under
from jiboo_trainer.separator.model import Masker
from jiboo_trainer.sources import DevSet, Sources

MOST_DB_LOST = 0.1
_FILE = "separator.onnx"


@dataclass(frozen=True)
class Check:
    """Decibels of SI-SDR gained on dev clips, under backgrounds as loud as they are."""

    checkpoint: float
    exported: float
    clips: int
    header = ("", "Checkpoint", "Exported")

    @property
    def rows(self) -> list[tuple[str, str, str]]:
        return [("SI-SDR gained", f"{self.checkpoint:.1f} dB", f"{self.exported:.1f} dB")]

    def remarks(self) -> list[str]:
        return [f"On {self.clips} dev clips, at 0 dB over the backgrounds that it was trained on."]


def write(stage: Path, pack: Path, licence: str) -> Component:
    example, shape = torch.ones(1, 50, BINS, 2), {1: torch.export.Dim("frames", min=2)}
    graph = graphs.trace(Masker.load(stage), (example,), (shape,), ["amplitudes"], ["shares"])
    graphs.store(graph, pack / _FILE)
    return Component.of(pack, _FILE, KIND, licence, precision="fp32")


def check(stage: Path, pack: Pack, dev: DevSet, sources: Sources) -> Check:
    backgrounds = list(usable_audio(sources.backgrounds, sources.faults).values())
    sources.settle()
    mixed, speech = under(dev.clips, backgrounds, np.random.default_rng(0)), np.concatenate(dev.clips)
    checkpoint, exported = (
        si_sdr(np.concatenate(list(map(each.speech, mixed))), speech) - si_sdr(np.concatenate(mixed), speech)
        for each in (Masking(Masker.load(stage).shares), Masking.open(pack.path(ROLE)))
    )
    if not checkpoint - exported <= MOST_DB_LOST:
        raise ExportError(f"{stage}: the export gains {exported:.1f} dB, and the checkpoint {checkpoint:.1f}")
    return Check(checkpoint, exported, len(mixed))
