"""Two different stretches of one made-up voice, each in a mood, a room and music of its own.

All is done on the power in mel bands. That is cruder than `augmentation`, and costs less than the network.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from jiboo import features
from jiboo.features import BINS, FRAME_MS, HOP, WINDOW
from jiboo.recogniser import SAMPLE_RATE, Floats
from jiboo.voices.prints import BANDS, STRIDE

FRAMES = 56  # in a stretch
_WARPS, _WIDEST = 181, 0.9  # factors on frequency, evenly spaced in their logarithm
_ALIKE = 0.07  # one person's voices, with formants closer than this, are not told apart
_SPEECH_DB = 28
_PAUSE_FRAMES = 12  # that are kept on each side of speech


class Batch(NamedTuple):
    power: Tensor  # [2 * pairs, FRAMES, BANDS]: the first of each pair, and then the second
    alike: Tensor  # [pairs, pairs]


class Pairs:
    def __init__(self, people: Sequence[Sequence[Floats]], backgrounds: Sequence[Floats]) -> None:
        """`people` are the clips of each."""
        lag = torch.arange(WINDOW)
        lifter = torch.minimum(lag, WINDOW - lag) < SAMPLE_RATE // 550
        smoothing = torch.fft.rfft(torch.fft.irfft(torch.eye(BINS)) * lifter).real
        parts = []
        for clips in people:
            power = torch.cat([_spoken(_power(clip)) for clip in clips])
            envelope = ((power + 1e-8 * power.amax(1, keepdim=True) + 1e-12).log() @ smoothing).exp()
            parts.append(torch.stack([power / envelope, envelope]).bfloat16())
        self._harmonics, self._envelopes = torch.cat(parts, 1)
        self._lengths = torch.tensor([each.shape[1] for each in parts])
        self._starts = self._lengths.cumsum(0) - self._lengths
        self._backgrounds = torch.cat([_power(each, STRIDE).bfloat16() for each in backgrounds])
        self._filters = torch.stack([_warped(each) for each in np.linspace(-_WIDEST, _WIDEST, _WARPS)])

    def batch(self, pairs: int) -> Batch:
        """Each person has two voices in it, which their microphone alone cannot tell apart."""
        people = torch.multinomial(self._lengths.sqrt(), pairs // 2, replacement=True).repeat(2)
        size = torch.rand(pairs) * 2 - 1
        formants, pitch = 0.14 * size + 0.04 * torch.randn(pairs), 0.3 * size + 0.12 * torch.randn(pairs)
        alike = (people[:, None] == people) & ((formants[:, None] - formants).abs() < _ALIKE)
        frames, effort = self._frames(people), torch.randn(2 * pairs)
        glide = 0.12 * effort + 0.05 * torch.randn(2 * pairs)
        speech = self._bands(self._harmonics[frames], pitch.repeat(2) + glide)
        speech /= self._filters[_WARPS // 2].sum(0)
        speech *= self._bands(self._envelopes[frames], formants.repeat(2) + 0.008 * effort)
        tilt = 10 ** (0.15 * effort[:, None, None] * torch.linspace(-1, 1, BANDS))
        speech = _levelled(_in_a_room(speech * tilt * _curve(pairs // 2, 4).repeat(4, 1, 1)))
        heard = (speech + self._background(2 * pairs)) * _curve(2 * pairs, 4)
        return Batch(heard * _narrowed(pairs // 2).repeat(4, 1, 1), alike)

    def _frames(self, people: Tensor) -> Tensor:
        """Each person's speech is a ring, on which the two stretches overlap only if they must."""
        lengths, taken = self._lengths[people], FRAMES * STRIDE
        first = torch.rand(len(people)) * lengths
        apart = lengths / 2 + (torch.rand(len(people)) - 0.5) * (lengths - 2 * taken).clamp(min=0)
        pace = STRIDE * _uniform(2 * len(people), 0.8, 1.3)[:, 0]
        played = (torch.cat([first, first + apart])[:, None] + torch.arange(FRAMES) * pace).long()
        return self._starts[people].repeat(2)[:, None] + played % lengths.repeat(2)[:, None]

    def _bands(self, power: Tensor, warps: Tensor) -> Tensor:
        nearest = ((warps / _WIDEST + 1) / 2 * (_WARPS - 1)).round().clamp(0, _WARPS - 1)
        return (power @ self._filters[nearest.long()]).float()

    def _background(self, rows: int) -> Tensor:
        starts = torch.randint(len(self._backgrounds) - 2 * FRAMES, (rows, 1))
        frames = starts + (torch.arange(FRAMES) * _uniform(rows, 0.7, 1.4)[:, 0]).long()
        music = self._bands(self._backgrounds[frames], 1.5 * torch.rand(rows) - 0.7) * _curve(rows, 8)
        hiss = torch.rand(rows, FRAMES, BANDS) * _curve(rows, 12)
        loud = _levelled(music) * 10 ** -_uniform(rows, 0, 2) * (_uniform(rows, 0, 1) < 0.7)
        return loud + _levelled(hiss) * 10 ** -_uniform(rows, 2.2, 6.5)


def _power(samples: Floats, stride: int = 1) -> Tensor:
    windows = features.windows(samples, len(samples) // HOP)[::stride]
    return torch.tensor(np.abs(features.spectrum(windows)) ** 2)


def _spoken(power: Tensor) -> Tensor:
    level = power[:, 2:].mean(1)
    is_loud = level > level.max() * 10 ** (-_SPEECH_DB / 10)
    near = functional.max_pool1d(is_loud[None].float(), _PAUSE_FRAMES + 1, 1, _PAUSE_FRAMES // 2)[0]
    return power[near > 0] / level[is_loud].mean()


def _warped(logarithm: float) -> Tensor:
    """Mel filters for sound whose frequencies are multiplied. What would come from too high is mirrored."""
    source = (BINS - 1 - abs(BINS - 1 - np.arange(BINS) / math.exp(logarithm))).clip(0, BINS - 1)
    shares = (1 - abs(np.arange(BINS)[:, None] - source)).clip(min=0)
    return torch.tensor(shares @ features.mel_filters(BANDS)).bfloat16()


def _in_a_room(power: Tensor) -> Tensor:
    rows, later = len(power), torch.arange(FRAMES)[:, None] - torch.arange(FRAMES)
    fading = (-math.log(1e6) * later.abs() * (STRIDE * FRAME_MS / 1000) / _uniform(rows, 0.1, 0.7)).clamp(-30)
    echoes = fading.exp() * (later > 0)
    loudness = 10 ** _uniform(rows, -2, 0) * (_uniform(rows, 0, 1) < 0.4) / echoes[:, :, :1].sum(1, True)
    return power + loudness * (echoes @ power) * (0.3 + 1.4 * torch.rand_like(power))


def _narrowed(rows: int) -> Tensor:
    top = torch.where(_uniform(rows, 0, 1) < 0.15, _uniform(rows, 0.72, 1), 2)
    return torch.sigmoid((top - torch.linspace(0, 1, BANDS)) * 100) + 1e-6


def _levelled(power: Tensor) -> Tensor:
    return power / (power.mean((1, 2), keepdim=True) + 1e-12)


def _uniform(rows: int, low: float, high: float) -> Tensor:
    return low + (high - low) * torch.rand(rows, 1, 1)


def _curve(rows: int, decibels: float) -> Tensor:
    knots = torch.randn(rows, 1, 8) * _uniform(rows, 0, decibels)
    curve: Tensor = 10 ** (functional.interpolate(knots, BANDS, mode="linear", align_corners=True) / 10)
    return curve
