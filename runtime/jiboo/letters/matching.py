"""Whether a recording says what its transcript does.

A weak model scores every text badly, and a noisy recording does too. So a transcript's alignment score is
set against that of its own letters in the wrong places, and then against the rest of its corpus.
"""

import math
from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

from jiboo.letters.decoder import LetterDecoder
from jiboo.recogniser import Floats

SHARE_OF_USUAL = 0.5  # of the corpus's median agreement, under which a recording is doubted
LEAST_USUAL = 0.1  # with a lower median, the model hears too little to tell
FEWEST = 5  # recordings, for a median
SHORTEST = 6  # letters; fewer cannot be put out of place

_TURNS = (0.3, 0.5, 0.7)  # how much of a text moves from its start to its end


class Fit(NamedTuple):
    score: float  # as `LetterDecoder.align` gives it
    agreement: float | None  # 1 for the very text that is heard, and about 0 for another; None if too short


def fit(decoder: LetterDecoder, log_probs: Floats, text: str) -> Fit:
    scores, units = decoder.alphabet.written(log_probs), decoder.units(text)
    if (score := decoder.score(scores, units)) == -math.inf:
        return Fit(score, 0.0)
    turned = (units[cut:] + units[:cut] for cut in (int(share * len(units)) for share in _TURNS))
    wrong = [each for units in turned if (each := decoder.score(scores, units)) > -math.inf]
    if len(units) < SHORTEST or not any(wrong):
        return Fit(score, None)
    return Fit(score, 1 - score / fmean(wrong))


def least_agreement(fits: Sequence[Fit]) -> float | None:
    """What a recording of this corpus should reach, or None if there is no telling."""
    known = [each.agreement for each in fits if each.agreement is not None]
    return SHARE_OF_USUAL * median(known) if len(known) >= FEWEST and median(known) >= LEAST_USUAL else None


def mismatched(fits: Sequence[Fit]) -> list[int]:
    """The numbers of the recordings that should be listened to, worst first. Most must be right."""
    least = least_agreement(fits)
    doubted = {
        number: each.agreement or 0.0
        for number, each in enumerate(fits)
        if each.score == -math.inf or (least and each.agreement is not None and each.agreement < least)
    }
    return sorted(doubted, key=doubted.__getitem__)
