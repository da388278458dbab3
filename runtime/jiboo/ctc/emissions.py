"""What the acoustic model hears, before any word is chosen."""

from pathlib import Path
from typing import NamedTuple

from jiboo import features
from jiboo.onnx import open_session
from jiboo.recogniser import Floats

FRAMES_PER_STEP = 4
STEP_MS = FRAMES_PER_STEP * features.FRAME_MS


class Emissions(NamedTuple):
    units: Floats  # [steps, UNITS] log probabilities
    tones: Floats  # [steps, TONES] log probabilities, of a final at that step
    speech: Floats  # [frames] log odds that someone is speaking


def frames_for(samples: int) -> int:
    """The number of feature frames, which fill whole steps."""
    return max(-(-samples // (features.HOP * FRAMES_PER_STEP)), 1) * FRAMES_PER_STEP


class AcousticModel:
    def __init__(self, path: Path) -> None:
        self._session = open_session(path)
        self._bands: int = self._session.get_inputs()[0].shape[-1]

    def listen(self, samples: Floats) -> Emissions:
        amplitudes = features.spectrum(features.windows(samples, frames_for(len(samples))))
        outputs = self._session.run(
            Emissions._fields, {"mel": features.log_mel(amplitudes, self._bands)[None]}
        )
        return Emissions(*(output[0] for output in outputs))
