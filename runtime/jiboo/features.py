"""Whisper's log-mel features, for audio of any length and level.

The functions take the array module as `xp`, so that the trainer runs this same code on torch tensors.
"""

from functools import cache
from typing import Any, TypeVar

import numpy as np

from jiboo.recogniser import SAMPLE_RATE, Floats

FRAME_MS = 10
HOP = SAMPLE_RATE * FRAME_MS // 1000
WINDOW = 400
BINS = WINDOW // 2 + 1
_RANGE_BELS = 8
_PEAK = 1.3  # where Whisper's scale puts the loudest band of ordinary speech
SILENCE = _PEAK - _RANGE_BELS / 4
_HANN = np.hanning(WINDOW + 1)[:-1].astype(np.float32)

Array = TypeVar("Array", bound=Any)


@cache
def mel_filters(bands: int) -> Floats:
    """[BINS, bands] triangles of equal area on Slaney's scale: linear to 1 kHz (mel 15), then logarithmic."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2 / 1000) / step, bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(step * (mels - 15)))
    hertz = np.linspace(0, SAMPLE_RATE / 2, BINS)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    return np.stack([np.interp(hertz, c, [0, 2 / (c[2] - c[0]), 0]) for c in corners], 1).astype(np.float32)


def spectrum(windows: Array, xp: Any = np) -> Array:
    """[..., WINDOW] samples to [..., BINS] complex amplitudes."""
    result: Array = xp.fft.rfft(windows * xp.asarray(_HANN, device=windows.device))
    return result


def log_mel(amplitudes: Array, bands: int, xp: Any = np) -> Array:
    """[..., frames, BINS] amplitudes to [..., frames, bands], relative to each row's loudest band."""
    power = xp.abs(amplitudes) ** 2
    bels = xp.log10(power @ xp.asarray(mel_filters(bands), device=power.device) + 1e-16)
    result: Array = (bels - xp.amax(bels, axis=(-2, -1), keepdims=True)).clip(min=-_RANGE_BELS) / 4 + _PEAK
    return result


def squeeze(mel: Array) -> Array:
    """[..., frames, bands] to half as many frames. An encoder trained on these does half the work."""
    result: Array = (mel[..., 0::2, :] + mel[..., 1::2, :]) / 2
    return result


def windows(samples: Floats, frames: int) -> Floats:
    """[frames, WINDOW]: window n is centred on sample n * HOP, with silence beyond both ends."""
    padded = np.pad(samples, (WINDOW // 2, frames * HOP + WINDOW - len(samples)))
    return np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[::HOP][:frames]
