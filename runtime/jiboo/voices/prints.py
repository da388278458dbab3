"""What a voice sounds like, as vectors that add up: the print of some speech is the sum of its steps'.

Two prints point the same way as far as their voices are alike. A step without speech adds next to nothing.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from jiboo import features
from jiboo.onnx import open_session
from jiboo.pack import STARTER, Pack
from jiboo.recogniser import SAMPLES_PER_MS, Floats, Span, Word

ROLE, KIND = "voice_printer", "voice-onnx"
BUILT_IN = STARTER.parent / "voices"
BANDS = 80
STRIDE = 2  # a voice changes slowly, so only one in this many of the recogniser's frames is taken
FRAMES_A_STEP = 2
STEP_MS = features.FRAME_MS * STRIDE * FRAMES_A_STEP
_AROUND_MS = 2 * STEP_MS  # that the network hears on each side of a step
NOISE_MS = 170  # a print of this much speech owes as much to what was said as to the voice


def bands(samples: Floats) -> Floats:
    """[frames, BANDS] of power, in whole steps."""
    steps = len(samples) // (features.HOP * STRIDE * FRAMES_A_STEP) + 1
    amplitudes = features.spectrum(features.windows(samples, steps * FRAMES_A_STEP * STRIDE)[::STRIDE])
    return np.asarray(np.abs(amplitudes) ** 2 @ features.mel_filters(BANDS))


class Printer:
    def __init__(self, pack: Pack | None = None) -> None:
        self._session = open_session((pack or Pack.open(BUILT_IN)).path(ROLE))

    def steps(self, samples: Floats) -> Floats:
        """A print for each STEP_MS."""
        prints: Floats = self._session.run(None, {"power": bands(samples)[None]})[0][0]
        return prints

    def words(self, span: Span, words: Sequence[Word]) -> Floats:
        """A print for each of these words of the span."""
        times = np.array([(word.start_ms, word.end_ms) for word in words]) - span.start_ms
        first_ms, last_ms = max(0, times.min() - _AROUND_MS), max(0, times.max() + _AROUND_MS)
        steps = self.steps(span.samples[first_ms * SAMPLES_PER_MS : last_ms * SAMPLES_PER_MS])
        sums = np.concatenate([np.zeros_like(steps[:1]), steps]).cumsum(0)
        starts, stops = ((times - first_ms + STEP_MS // 2) // STEP_MS).clip(0, len(steps)).T
        return np.asarray(sums[stops] - sums[starts])


def directions(prints: Floats, speech_ms: ArrayLike) -> Floats:
    """Vectors whose product is the likeness of two prints: nearly 1 for one voice, and 0 for any two.

    Short prints of one voice differ more than long ones, and are lengthened to allow for that.
    """
    lengths = np.sqrt(np.square(prints).sum(1) / (1 + NOISE_MS / np.maximum(speech_ms, NOISE_MS)))
    return np.asarray(prints / (lengths[:, None] + 1e-9), np.float32)
