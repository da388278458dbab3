"""Spliced speech as a stock encoder hears it. That costs far more than a head does, so it is kept on disk."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file, save

from jiboo import atomic, features
from jiboo.large.encoder import Encoder
from jiboo_trainer.augmentation import Augmenter
from jiboo_trainer.learner import seed_all
from jiboo_trainer.splicing import Splicer

WINDOW_SECONDS = 28.8  # the most that rows of nearly every length fill exactly


class Window(NamedTuple):
    states: torch.Tensor  # [rows, states, width]
    speech: torch.Tensor  # these four as in a splicer's batch
    units: torch.Tensor
    tones: torch.Tensor
    labels: torch.Tensor


def encoded(
    splicer: Splicer, number: int, augmenter: Augmenter, encoder: Encoder, folder: Path, seed: int
) -> Path:
    """Named after what it holds, so that a longer or a later stage encodes only what is new."""
    seed_all(seed, number)
    batch = splicer[number]
    mel = features.log_mel(augmenter(batch.scene)[1], encoder.bands, torch).numpy()
    digest = hashlib.sha256(b"".join(each.tobytes() for each in (mel, batch.units.numpy())))
    if not (path := folder / f"{digest.hexdigest()[:24]}.safetensors").exists():
        states = torch.from_numpy(np.stack(encoder.encode(list(mel))[1])).half()
        window = Window(states, batch.scene.speech, batch.units, batch.tones, batch.labels)
        atomic.write_all({path: save(window._asdict())})
    return path


class Windows(torch.utils.data.Dataset[list[Window]]):
    def __init__(self, paths: Sequence[Path], batch: int, seed: int) -> None:
        self._paths, self._batch, self._seed = paths, batch, seed

    def __getitem__(self, number: int) -> list[Window]:
        chosen = np.random.default_rng([self._seed, number]).integers(len(self._paths), size=self._batch)
        return [Window(**load_file(self._paths[at])) for at in chosen]
