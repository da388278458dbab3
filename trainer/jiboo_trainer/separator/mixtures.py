"""Speech and what plays behind it, made afresh for each batch."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import Dataset

from jiboo.features import HOP
from jiboo.recogniser import SAMPLE_RATE, Floats
from jiboo.separation import spectra
from jiboo_trainer.separator.tunes import tune
from jiboo_trainer.sound_bank import Clip, SoundBank

_LOUDEST_DB, _SOFTEST_DB = -6, 16  # speech over background
_NEARLY_CLEAN = 0.08  # of the rows, whose background is 20 dB softer still
_MADE_UP = 0.3  # of the layers of a background
_SECOND_LAYER = 0.35

_Item = TypeVar("_Item")


class Batch(NamedTuple):
    speech: Tensor  # [rows, frames, BINS] complex amplitudes
    background: Tensor


class Voices(NamedTuple):
    clips: Sequence[Clip]
    share: float


class Mixtures(Dataset[Batch]):
    def __init__(
        self,
        bank: SoundBank,
        voices: Sequence[Voices],
        backgrounds: Sequence[Clip],
        rows: int,
        row_seconds: float,
        seed: int,
    ) -> None:
        self._bank, self._voices, self._backgrounds = bank, voices, backgrounds
        self._rows, self._length, self._seed = rows, round(row_seconds * SAMPLE_RATE), seed
        self._shares = np.array([each.share for each in voices]) / sum(each.share for each in voices)

    def __getitem__(self, number: int) -> Batch:
        rng = np.random.default_rng([self._seed, number])
        speech = _coloured(np.stack([self._speech(rng) for _ in range(self._rows)]), 4, rng)
        background = _coloured(np.stack([self._background(rng) for _ in range(self._rows)]), 7, rng)
        over_db = rng.uniform(_LOUDEST_DB, _SOFTEST_DB, self._rows)
        over_db += 20 * (rng.random(self._rows) < _NEARLY_CLEAN)
        background *= (10 ** (-over_db / 20)).astype(np.float32)[:, None, None]
        return Batch(torch.from_numpy(speech), torch.from_numpy(background))

    def _speech(self, rng: Generator) -> Floats:
        """Clips of one set with short pauses between, played at another speed and so in another voice."""
        clips = self._voices[rng.choice(len(self._voices), p=self._shares)].clips
        speed = np.exp(rng.uniform(-0.3, 0.25))
        wanted, parts = int(self._length * speed) + 2, [np.zeros(int(rng.integers(6000)), np.float32)]
        while (room := wanted - sum(map(len, parts))) > 0:
            clip = self._bank.trimmed(_any(clips, rng))
            start = clip.start + int(rng.integers(max(clip.end - clip.start - room // HOP, 0) + 1))
            piece = Clip(max(start - 2, 0), min(clip.end + 3, start + room // HOP + 1))
            parts.append(self._bank.audio(piece) * np.float32(10 ** rng.uniform(-0.15, 0.15)))
            parts.append(np.zeros(int(rng.exponential(1200)), np.float32))
        return _played(np.concatenate(parts), speed, self._length)

    def _background(self, rng: Generator) -> Floats:
        """A few recordings are soon learnt by heart, so they are transposed, layered and joined by others."""
        layers = [self._layer(rng) for _ in range(1 + (rng.random() < _SECOND_LAYER))]
        return np.asarray(sum(each * (10 ** rng.uniform(-0.5, 0) / (each.std() + 1e-3)) for each in layers))

    def _layer(self, rng: Generator) -> Floats:
        if rng.random() < _MADE_UP:
            return tune(self._length, rng)
        clip, speed = _any(self._backgrounds, rng), np.exp(rng.uniform(-0.4, 0.6))
        frames = int(self._length * speed) // HOP + 2
        start = clip.start + int(rng.integers(max(clip.end - clip.start - frames, 0) + 1))
        samples = np.resize(self._bank.audio(Clip(start, min(clip.end, start + frames))), frames * HOP)
        return _played(samples[:: -1 if rng.random() < 0.15 else 1], speed, self._length)


def under(clips: Sequence[Floats], backgrounds: Sequence[Floats], rng: Generator) -> list[Floats]:
    """Each clip with a stretch of some background that is as loud as itself."""
    mixed = []
    for clip in clips:
        background = _any(backgrounds, rng)
        stretch = background.take(rng.integers(len(background)) + np.arange(len(clip)), mode="wrap")
        mixed.append(clip + stretch * (clip.std() / (stretch.std() + 1e-9)))
    return mixed


def _any(items: Sequence[_Item], rng: Generator) -> _Item:
    return items[int(rng.integers(len(items)))]


def _played(samples: Floats, speed: float, length: int) -> Floats:
    places = np.arange(length, dtype=np.float32) * np.float32(speed)
    below = places.astype(np.int32)
    before = samples[below]
    return np.asarray(before + (samples[below + 1] - before) * (places - below.astype(np.float32)))


def _coloured(rows: Floats, decibels: float, rng: Generator) -> spectra.Amplitudes:
    """Their spectra at unit power, each through an equaliser of its own."""
    pitch = np.log(np.arange(spectra.BINS) + 6)
    knots = np.linspace(pitch[0], pitch[-1], 7)
    gains = [np.interp(pitch, knots, rng.normal(0, rng.uniform(0, decibels), len(knots))) for _ in rows]
    amplitudes = (
        spectra.analyse(rows.astype(np.float32)) * (10 ** (np.array(gains, np.float32) / 20))[:, None]
    )
    return np.asarray(amplitudes / np.sqrt(spectra.power(amplitudes).mean((1, 2), keepdims=True) + 1e-12))
