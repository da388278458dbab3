"""A head on a random Whisper, through `train`, `export` and `subtitle`, and as a teacher."""

from pathlib import Path

import numpy as np
import torch

from jiboo.cli import main
from jiboo.document import Document
from jiboo.large.encoder import Encoder
from jiboo.pack import Pack
from jiboo_trainer.ctc_teachers import Teacher
from jiboo_trainer.head_model import Head

RECIPE = """
version = 1
name = "mine"
dev = "dev.tsv"
speech = [{ name = "talk", kind = "sentences", files = "speech.tsv" }]

[[stage]]
name = "head"
kind = "head"
base = "local/converted"
shares = { talk = 1 }
windows = 1
steps = 2
width = 16
learning_rate = 1e-3
evaluations = 1
"""


def test_a_head_names_its_whisper_and_encodes_its_spans_together(
    converted, sentences, write_media, home, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    samples, rows = sentences
    for at in range(3):
        write_media(Path(f"{at}.wav"), samples[16 * rows[at]["start_ms"] :][:16_000])
    Path("speech.tsv").write_text("audio\troman\n0.wav\ttsia̍h-pá\n1.wav\tto-siā", "utf-8")
    Path("dev.tsv").write_text("audio\ttext\n2.wav\t食飯", "utf-8")
    Path("mine.toml").write_text(RECIPE)
    assert main(["models", "add", str(converted), "--model-writes", "mandarin"]) == 0
    assert main(["train", "mine.toml", "--data", "."]) == 0
    assert main(["export", "runs/mine", "pack"]) == 0
    assert Pack.open(Path("pack")).component("recogniser").settings["encoder"] == "local/converted"

    trained, packed = Head.load(Path("runs/mine/stages/head")), Teacher("pack", torch.device("cpu"))
    (states,), (heard,) = (
        Encoder(converted).states([samples[:16_000]]),
        packed.listener.listen([samples[:16_000]]),
    )
    assert np.abs(heard.units - trained.emissions(states).units).mean() < 0.05

    windows, encode = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda self, mels: windows.append(len(mels)) or encode(self, mels))
    write_media(Path("three.wav"), samples[: 16 * rows[2]["end_ms"] + 8000])
    assert main(["subtitle", "three.wav", "--model", "pack"]) == 0
    assert len(windows) == 1 and windows[0] >= 3
    assert Document.open(Path("three.jiboo.json")).pack.name == "mine"
