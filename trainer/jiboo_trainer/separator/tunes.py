"""Made-up music: melodies and chords on instruments that no recording in the recipe has."""

import numpy as np
from numpy.random import Generator

from jiboo.recogniser import SAMPLE_RATE, Floats

_TABLE = 512  # samples in one period of an instrument


def tune(length: int, rng: Generator) -> Floats:
    samples = np.zeros(length, np.float32)
    for _ in range(rng.integers(1, 5)):
        samples += _part(length, rng) * np.float32(10 ** rng.uniform(-0.6, 0))
    return samples


def _part(length: int, rng: Generator) -> Floats:
    """One instrument: a period of its own, played at one pitch after another, struck or held."""
    middle = np.exp(rng.uniform(np.log(70), np.log(1300)))
    harmonics = np.arange(1, min(int(SAMPLE_RATE / 2 / middle / 1.5), _TABLE // 4) + 1)
    strengths = harmonics ** -rng.uniform(0.4, 2.2) * np.exp(rng.normal(0, 0.7, len(harmonics)))
    period = np.fft.irfft(np.r_[0, strengths * np.exp(2j * np.pi * rng.random(len(harmonics)))], _TABLE)
    beat = np.exp(rng.uniform(np.log(0.12), np.log(1.5))) * SAMPLE_RATE
    lasts = (beat * rng.choice([1, 1, 2, 3], int(length / beat) + 5)).astype(int)
    kept = slice(first := int(rng.integers(lasts[0])), first + length)
    lasts = lasts[: np.searchsorted(lasts.cumsum(), kept.stop) + 1]
    hertz = np.float32(middle * 2 ** (rng.integers(-6, 7, len(lasts)) / 12)).repeat(lasts)[kept]
    age = (np.arange(kept.start, kept.stop) - (lasts.cumsum() - lasts).repeat(lasts)[kept]) / SAMPLE_RATE
    age = age.astype(np.float32)
    hertz *= 1 + max(rng.uniform(-0.015, 0.015), 0) * np.sin(age * (2 * np.pi * rng.uniform(4.5, 7)))
    places = (hertz.cumsum(dtype=np.float64) * (_TABLE / SAMPLE_RATE)).astype(np.int64) % _TABLE
    attack, decay = float(np.exp(rng.uniform(-5.5, -2))), max(rng.uniform(-4, 8), 0)
    loudness = np.minimum(age / attack, 1) * np.exp(-decay * age)
    return np.asarray((period / period.std()).astype(np.float32)[places] * loudness)
