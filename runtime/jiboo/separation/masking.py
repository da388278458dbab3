"""Separation by turning each band of each frame down to the share of it that is speech."""

from collections.abc import Callable
from pathlib import Path
from typing import Self

import numpy as np

from jiboo.recogniser import Floats
from jiboo.separation import spectra


class Masking:
    def __init__(self, shares: Callable[[spectra.Amplitudes], Floats]) -> None:
        """`shares` takes amplitudes [frames, BINS], and gives as many numbers from 0 to 1."""
        self._shares = shares

    @classmethod
    def open(cls, path: Path) -> Self:
        from jiboo.onnx import open_session

        session = open_session(path)  # so small that a GPU would gain nothing

        def shares(amplitudes: spectra.Amplitudes) -> Floats:
            parts = amplitudes[None, :, :, None].view(np.float32)
            return np.asarray(session.run(None, {"amplitudes": parts})[0][0])

        return cls(shares)

    def speech(self, samples: Floats) -> Floats:
        amplitudes = spectra.analyse(samples)
        kept = amplitudes * self._shares(amplitudes)
        return np.asarray(spectra.synthesise(kept, len(samples)), np.float32)
