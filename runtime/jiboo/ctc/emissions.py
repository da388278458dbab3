"""What the acoustic model hears, before any word is chosen."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from jiboo import features
from jiboo.devices import CPU, Device
from jiboo.onnx import open_session
from jiboo.recogniser import Floats

FRAMES_PER_STEP = 4
STEP_MS = FRAMES_PER_STEP * features.FRAME_MS
LONGEST_STEPS = 30_000 // STEP_MS  # Whisper's encoder has no positions beyond this


class Emissions(NamedTuple):
    units: Floats  # [steps, UNITS] log probabilities
    tones: Floats  # [steps, TONES] log probabilities, of a final at that step
    speech: Floats  # [frames] log odds that someone is speaking

    def part(self, first: int, last: int) -> "Emissions":
        frames = slice(first * FRAMES_PER_STEP, last * FRAMES_PER_STEP)
        return Emissions(self.units[first:last], self.tones[first:last], self.speech[frames])


def clarity(*heard: Emissions) -> float:
    """The mean probability of the likeliest unit, over the steps that mark one. It falls in acted speech."""
    units = np.concatenate([each.units for each in heard])
    marked = units[units.argmax(axis=1) > 0]
    return float(np.exp(marked.max(axis=1)).mean()) if len(marked) else 0.0


def frames_for(samples: int) -> int:
    """The number of feature frames, which fill whole steps."""
    return max(-(-samples // (features.HOP * FRAMES_PER_STEP)), 1) * FRAMES_PER_STEP


def model_input(samples: Floats, bands: int | None, frames: int) -> Floats:
    """So many log-mel frames, or as much audio for a model that takes samples and so has no bands."""
    if bands is None:
        return np.pad(samples, (0, frames * features.HOP - len(samples)))
    return features.log_mel(features.spectrum(features.windows(samples, frames)), bands)


class Listener(Protocol):
    def listen(self, samples: Floats) -> Emissions: ...


class AcousticModel:
    def __init__(self, path: Path, device: Device = CPU) -> None:
        steps = {"mel": FRAMES_PER_STEP, "samples": FRAMES_PER_STEP * features.HOP}  # whichever it takes
        lengths = {name: range(step, LONGEST_STEPS * step + 1, step) for name, step in steps.items()}
        self._session = open_session(path, device, lengths)
        (self._input,) = self._session.get_inputs()
        self.bands: int | None = self._input.shape[-1] if self._input.name == "mel" else None

    def listen(self, samples: Floats) -> Emissions:
        heard = model_input(samples, self.bands, frames_for(len(samples)))
        return Emissions(*self.run(heard, Emissions._fields))

    def run(self, heard: Floats, outputs: Sequence[str] | None) -> list[Floats]:
        """From what `model_input` gives to the outputs named, or to all."""
        return [output[0] for output in self._session.run(outputs, {self._input.name: heard[None]})]
