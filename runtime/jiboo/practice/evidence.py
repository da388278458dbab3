"""How well the recording fits the sentence with any one syllable said otherwise.

Each score sums over all alignments, so a wrong sound cannot hide by moving its neighbours' edges. The rest
of the sentence may have mistakes of its own. Scores are natural logarithms, and a row is a boundary
between steps.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jiboo.hokkien import FIRST_FINAL, INITIALS, UNITS, Sound
from jiboo.recogniser import Floats

Scores = NDArray[np.float64]

_WRONG_COST = 5.0  # for another unit in a neighbour
_SKIPPED_COST = 7.0  # for a neighbour that is not said
_SWALLOWED_COST = 3.0  # the same, if it has no initial and so may run into the one before
_EXTRA_COST = 5.0  # the most for a step of speech that the sentence lacks
_NEVER = -1e9
_NO_INITIAL = 1 + INITIALS.index("")
_INITIALS, _FINALS = slice(1, FIRST_FINAL), slice(FIRST_FINAL, UNITS)


class Evidence(NamedTuple):
    said: Scores  # [INITIALS, FINALS], against the best of them
    skipped: float


def weigh(units: Floats, sentence: Sequence[Sequence[Sound]]) -> Iterator[Evidence]:
    """A syllable without sounds may be anything."""
    scores = (units - units.max(axis=1, keepdims=True)).astype(np.float64)
    gap = np.maximum(scores[:, :1], -_EXTRA_COST)
    priors = np.full((len(sentence), UNITS), -_WRONG_COST)
    for prior, sounds in zip(priors, sentence, strict=True):
        prior[[unit for sound in sounds for unit in sound[:2]] or slice(None)] = 0
    befores = _sweep(scores, gap, priors, (_INITIALS, _FINALS))
    afters = _sweep(scores[::-1], gap[::-1], priors[::-1], (_FINALS, _INITIALS))[::-1]
    for before, after in zip(befores, afters, strict=True):
        initials = _stay(_say(before, scores[:, _INITIALS]), gap)
        finals = _say(after, scores[::-1, _FINALS])[::-1]
        said = _joined(initials, finals)
        yield Evidence(said - said.max(), float((before + after[::-1]).max() - said.max()))


def _sweep(scores: Scores, gap: Scores, priors: Scores, order: Sequence[slice]) -> list[Scores]:
    """For each syllable, the score of all that comes before it."""
    reached = [np.append(0, gap.cumsum())[:, None]]
    for prior in priors[:-1]:
        now = reached[-1]
        for part in order:
            now = _stay((_say(now, scores[:, part]) + prior[part]).max(axis=1, keepdims=True), gap)
        cost = _SKIPPED_COST if prior[_NO_INITIAL] else _SWALLOWED_COST
        reached.append(np.logaddexp(now, reached[-1] - cost))
    return reached


def _stay(entering: Scores, scores: Scores) -> Scores:
    """After any number of steps in each column's state, or none."""
    total = np.pad(scores.cumsum(axis=0), ((1, 0), (0, 0)))
    return np.asarray(total + np.logaddexp.accumulate(entering - total, axis=0))


def _say(entering: Scores, scores: Scores) -> Scores:
    """After one step or more."""
    return np.pad(_stay(entering, scores)[:-1] + scores, ((1, 0), (0, 0)), constant_values=_NEVER)


def _joined(initials: Scores, finals: Scores) -> Scores:
    """Each pair, summed over where the final starts."""
    first, second = initials.max(axis=1, keepdims=True), finals.max(axis=1, keepdims=True)
    best = (first + second).max()
    chances = np.exp(initials + second - best).T @ np.exp(finals - second)
    return np.asarray(np.log(chances + 1e-300) + best)
