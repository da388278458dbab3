"""Sound for spectra that splicing has left without phases, by the fast Griffin-Lim method.

So a model that takes samples hears the same voices, rooms and noises as one that takes log-mel frames.
"""

import torch
from torch import Tensor

from jiboo.features import HOP, WINDOW

_ROUNDS = 32
_MOMENTUM = 0.99


def waveform(amplitudes: Tensor) -> Tensor:
    """From [rows, frames, BINS] to [rows, frames * HOP] samples whose spectra have those magnitudes."""
    wanted, length = amplitudes.abs().transpose(1, 2), amplitudes.shape[1] * HOP
    window = torch.hann_window(WINDOW, device=wanted.device)

    def sound(phases: Tensor) -> Tensor:
        return torch.istft(wanted * phases.sgn(), WINDOW, HOP, window=window, length=length)

    phases = before = torch.randn_like(wanted, dtype=torch.complex64)
    for _ in range(_ROUNDS):
        made = torch.stft(sound(phases), WINDOW, HOP, window=window, pad_mode="constant", return_complex=True)
        phases, before = torch.lerp(before, made[..., :-1], 1 + _MOMENTUM), made[..., :-1]
    return sound(phases)
