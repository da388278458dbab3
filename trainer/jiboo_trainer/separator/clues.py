"""What tells a note from a voice in one band: a note keeps its level and its frequency.

A network could learn these from the spectrum, but only with many times the training.
"""

import torch
from torch import Tensor
from torch.nn import functional

CLUES = 7
_RANGE_BELS = 7


def levels(real: Tensor, imaginary: Tensor) -> tuple[Tensor, Tensor]:
    """[rows, bands, frames] in bels: against the row's mean power, and against the band's usual level."""
    power = real.square() + imaginary.square()
    # Clamped, since the exporter's optimiser takes the addition of a tiny number for that of 0.
    overall = torch.log10(power / power.mean((1, 2), keepdim=True).clamp(1e-20) + 10.0**-_RANGE_BELS) + 1
    return overall, overall - overall.mean(2, keepdim=True)


def clues(real: Tensor, imaginary: Tensor, overall: Tensor, unusual: Tensor) -> Tensor:
    """[rows, CLUES, bands, frames]"""
    steady = _steadiness(real, imaginary)
    around = functional.avg_pool1d(overall.transpose(1, 2), 9, 1, 4, count_include_pad=False).transpose(1, 2)
    lasting = 2 * functional.avg_pool1d(steady, 5, 1, 2)
    each = overall, unusual, _brief(overall, 5), _brief(overall, 13) - 0.7, steady, lasting, overall - around
    return torch.stack(each, 3).permute(0, 3, 1, 2)  # channels last, where convolutions are quickest


def _brief(level: Tensor, frames: int) -> Tensor:
    """How far the level stands above one that lasts for so many frames."""
    window = (1, frames), 1, (0, frames // 2)  # max_pool1d would fix an exported graph's length
    negated_floor = functional.max_pool2d(-level, *window)
    return level - functional.max_pool2d(-negated_floor, *window)


def _steadiness(real: Tensor, imaginary: Tensor) -> Tensor:
    """1 where the phase turns as far in the next frame as it did in the last."""
    size = (real.square() + imaginary.square()).sqrt().clamp(1e-12)
    x, y = (functional.pad(part / size, (1, 1)) for part in (real, imaginary))
    cosine = x[..., 1:] * x[..., :-1] + y[..., 1:] * y[..., :-1]
    sine = y[..., 1:] * x[..., :-1] - x[..., 1:] * y[..., :-1]
    return cosine[..., 1:] * cosine[..., :-1] + sine[..., 1:] * sine[..., :-1]
