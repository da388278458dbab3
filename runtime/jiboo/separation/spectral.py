"""The cheap baseline: a Wiener filter that takes each band's quieter moments for its background."""

import numpy as np

from jiboo.recogniser import Floats
from jiboo.separation import spectra

_QUIET = 30  # the percentile of a band's power
_EXCESS = 2  # the background's mean is higher than that


def shares(amplitudes: spectra.Amplitudes) -> Floats:
    """As `Masking` takes it."""
    power = np.pad(spectra.power(amplitudes).real + 1e-20, [(1, 1), (0, 0)], "edge")
    power = (power[:-2] + 2 * power[1:-1] + power[2:]) / 4
    return np.asarray((1 - _EXCESS * np.percentile(power, _QUIET, axis=0) / power).clip(min=0), np.float32)
