"""Audio that is yet to be made: where in the bank each frame comes from, and in what voice."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray

from jiboo.features import HOP, WINDOW
from jiboo_trainer.sound_bank import Clip


class Row:
    """Silence, until speech is placed in it."""

    def __init__(self, frames: int) -> None:
        self.position = np.zeros(frames)  # in frames of the bank
        self.gain, self.pitch, self.formants = np.zeros(frames), np.ones(frames), np.ones(frames)

    def change_voice(self, at: int, rng: Generator, chance: float) -> None:
        """From frame `at` on. In real voices the pitch and the formants rise together, loosely."""
        self.pitch[at:] = self.formants[at:] = 1
        if rng.random() <= chance:
            size = rng.uniform(-1, 0.8)
            self.pitch[at:] = np.exp(0.45 * size + rng.normal(0, 0.12))
            self.formants[at:] = np.exp(0.14 * size + rng.normal(0, 0.045))


class Scene(NamedTuple):
    """Each is [rows, frames]."""

    position: torch.Tensor  # in the bank's samples, of the frame's window
    gain: torch.Tensor
    pitch: torch.Tensor
    formants: torch.Tensor
    background: torch.Tensor  # a position, too
    speech: torch.Tensor

    @classmethod
    def of(
        cls, rows: Sequence[Row], speech: NDArray[np.bool_], backgrounds: Sequence[Clip], rng: Generator
    ) -> Self:
        """`speech` says which frames of the bank are speech."""
        position, gain, pitch, formants = np.stack(
            [(row.position, row.gain, row.pitch, row.formants) for row in rows], axis=1
        )
        background = np.stack([_background(backgrounds, gain.shape[1], rng) for _ in rows])
        spoken = speech[position.astype(np.int64)] & (gain > 0)
        return cls(
            _window_starts(position),
            _floats(gain),
            _floats(pitch),
            _floats(formants),
            _window_starts(background),
            _floats(spoken),
        )


def _background(backgrounds: Sequence[Clip], frames: int, rng: Generator) -> np.ndarray:
    clips = backgrounds or [Clip(0, 1)]  # the bank starts with silence
    clip = clips[int(rng.integers(len(clips)))]
    length = clip.end - clip.start
    played = rng.uniform(0, length) + np.arange(frames) * rng.uniform(0.7, 1.4)
    return np.asarray(clip.start + played % length)


def _floats(values: np.ndarray) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.float32)


def _window_starts(frames: np.ndarray) -> torch.Tensor:
    return torch.tensor((frames * HOP - WINDOW // 2).clip(min=0), dtype=torch.int64)
