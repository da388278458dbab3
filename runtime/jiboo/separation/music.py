"""Whether there is anything behind a span's speech, and how much of it is best left there."""

import numpy as np

from jiboo.recogniser import SAMPLES_PER_MS, Floats

_FRAME = 20 * SAMPLES_PER_MS
_QUIET = 10  # the percentile of frames that falls between words, or in a span's margins
CLEAR_DB = 26  # speech this far above those frames is not separated
HARMLESS_DB = 18  # nor is speech that the separator finds to be this far above its background
MIXED_BACK = 0.2  # of the background's amplitude, which hides the separator's own faults


def is_possible(samples: Floats) -> bool:
    """Music fills the gaps between words. This costs next to nothing, and errs towards yes."""
    if not (count := len(samples) // _FRAME):
        return False
    power = samples[: count * _FRAME].reshape(count, _FRAME).var(axis=1)
    return bool(power.mean() < np.percentile(power, _QUIET) * 10 ** (CLEAR_DB / 10))


def remixed(samples: Floats, speech: Floats, *, always: bool) -> Floats:
    background = samples - speech
    if not always and speech.var() > background.var() * 10 ** (HARMLESS_DB / 10):
        return samples
    return speech + np.float32(MIXED_BACK) * background


def si_sdr(heard: Floats, speech: Floats) -> float:
    """The scale-invariant ratio of signal to distortion, in decibels."""
    truth = speech.astype(np.float64)
    wanted = truth * (heard @ truth / (truth @ truth))
    return float(10 * np.log10(np.square(wanted).sum() / np.square(heard - wanted).sum()))
