"""Spectra that can be turned back into sound.

The trainer runs this same code on torch tensors, by giving its array module as `xp`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jiboo.features import Array
from jiboo.recogniser import Floats

WINDOW = 768  # 48 ms: long enough to tell notes from a voice's harmonics
HOP = WINDOW // 2
BINS = WINDOW // 2  # the one at 8 kHz is left out
_ROOT_HANN = np.sqrt(np.hanning(WINDOW + 1)[:-1]).astype(np.float32)

Amplitudes = NDArray[np.complex64]


def analyse(samples: Floats) -> Amplitudes:
    """[..., samples] to [..., frames, BINS] complex amplitudes."""
    beyond = HOP + -samples.shape[-1] % HOP
    padded = np.pad(samples, [(0, 0)] * (samples.ndim - 1) + [(HOP, beyond)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, WINDOW, -1)[..., ::HOP, :]
    return np.ascontiguousarray(np.fft.rfft(windows * _ROOT_HANN)[..., :BINS], np.complex64)


def synthesise(amplitudes: Array, length: int, xp: Any = np) -> Array:
    """The inverse of `analyse`."""
    windows = xp.fft.irfft(amplitudes, WINDOW) * xp.asarray(_ROOT_HANN, device=amplitudes.device)
    hops = windows[..., :-1, HOP:] + windows[..., 1:, :HOP]
    samples: Array = hops.reshape(*hops.shape[:-2], -1)[..., :length]
    return samples


def power(amplitudes: Array) -> Array:
    result: Array = amplitudes.real**2 + amplitudes.imag**2
    return result
