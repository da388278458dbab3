"""Error rates, their intervals, and paired tests. Punctuation, spaces, case and width do not count."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from jiboo.pieces import folded

RESAMPLES = 2000
FEWEST_SAMPLES = 5  # with fewer, a bootstrap interval is far too narrow to show
_DRAWS_AT_ONCE = 1_000_000
_NOT_A_LETTER = regex.compile(r"[^\p{L}\p{M}\p{N}]")

# Pairs of what was said and what was heard. An empty string is a token that was dropped or added.
Alignment = list[tuple[str, str]]


class Tally(NamedTuple):
    errors: int
    length: int  # of the reference


class Rate(NamedTuple):
    percent: float
    interval: tuple[float, float] | None  # 95%


class Change(NamedTuple):
    points: float
    interval: tuple[float, float] | None
    p: float  # two-sided

    @property
    def is_significant(self) -> bool:
        return self.p < 0.05


class SignedRanks(NamedTuple):
    statistic: float  # the smaller of the two sums of ranks
    p: float  # two-sided


def letters(text: str) -> str:
    return _NOT_A_LETTER.sub("", folded(text))


def align(said: Sequence[str], heard: Sequence[str]) -> Alignment:
    """With the fewest substitutions, deletions and insertions."""
    pairs: Alignment = []
    for kind, start, end, heard_start, heard_end in Levenshtein.opcodes(said, heard).as_list():
        upper = [""] * (heard_end - heard_start) if kind == "insert" else said[start:end]
        lower = [""] * (end - start) if kind == "delete" else heard[heard_start:heard_end]
        pairs += zip(upper, lower, strict=True)
    return pairs


def nearest_reading(said: Sequence[Sequence[str]], heard: Sequence[str]) -> list[str]:
    """Of the ways to read each token, those that leave the fewest errors, and otherwise the first."""
    if all(len(readings) == 1 for readings in said):
        return [readings[0] for readings in said]
    row: list[tuple[int, Any]] = [(added, None) for added in range(len(heard) + 1)]  # paths are linked lists
    for readings in said:
        above, row = row, [(row[0][0] + 1, (row[0][1], readings[0]))]
        for at, token in enumerate(heard):
            fits = token in readings
            paired = above[at][0] + (not fits), (above[at][1], token if fits else readings[0])
            dropped = above[at + 1][0] + 1, (above[at + 1][1], readings[0])
            row.append(min(paired, dropped, (row[at][0] + 1, row[at][1]), key=itemgetter(0)))
    chosen, path = [], row[-1][1]
    while path:
        path, reading = path
        chosen.append(reading)
    return chosen[::-1]


def tally(alignment: Alignment) -> Tally:
    return Tally(sum(said != heard for said, heard in alignment), sum(bool(said) for said, _ in alignment))


def character_tally(said: str, heard: str) -> Tally:
    return tally(align(letters(said), letters(heard)))


def character_error_rate(pairs: Iterable[tuple[str, str]]) -> float:
    """The percentage over all (reference, hypothesis) pairs together."""
    return total_percent([character_tally(*pair) for pair in pairs])


def total_percent(tallies: Sequence[Tally]) -> float:
    return float(_percent(_samples(tallies).sum(0)))


def error_rate(tallies: Sequence[Tally], groups: Sequence[Hashable] | None = None) -> Rate:
    """With a bootstrap interval. Tallies of one group, such as a speaker, are resampled together."""
    return _bootstrapped(_samples(tallies, groups))


def paired_change(
    before: Sequence[Tally], after: Sequence[Tally], groups: Sequence[Hashable] | None = None
) -> Change:
    """On the same utterances. `p` is from swapping the two sides of each utterance or group at random."""
    samples = _samples(
        [Tally(new.errors - old.errors, old.length) for old, new in zip(before, after, strict=True)], groups
    )
    changes = samples[:, 0]
    as_large = sum(
        int((abs((2 * swaps - 1) @ changes) >= abs(changes.sum())).sum()) for swaps in _draws(2, len(changes))
    )
    return Change(*_bootstrapped(samples), (as_large + 1) / (RESAMPLES + 1))


def signed_ranks(differences: Sequence[float]) -> SignedRanks:
    """Wilcoxon's test, exact even with ties. A difference of zero is left out."""
    signed = np.array([each for each in np.round(differences, 9) if each])
    _, places, ties = np.unique(abs(signed), return_inverse=True, return_counts=True)
    ranks = (2 * np.cumsum(ties) - ties + 1)[places]  # doubled, so that the mean of tied ones is whole
    chances = np.ones(1)
    for rank in ranks:
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    smaller = int(min(ranks[signed > 0].sum(), ranks[signed < 0].sum()))
    return SignedRanks(smaller / 2, min(2 * float(chances[: smaller + 1].sum()), 1.0))


def _samples(tallies: Sequence[Tally], groups: Sequence[Hashable] | None = None) -> NDArray[np.int64]:
    """[samples, 2] the errors and length of each thing that is drawn on its own."""
    counts = np.array(tallies, np.int64).reshape(-1, 2)
    if groups is None:
        return counts
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    sums = np.zeros((len(numbers), 2), np.int64)
    np.add.at(sums, [numbers[group] for group in groups], counts)
    return sums


def _percent(sums: NDArray[np.int64]) -> NDArray[np.float64]:
    percent: NDArray[np.float64] = 100 * sums[0] / np.maximum(sums[1], 1)
    return percent


def _bootstrapped(samples: NDArray[np.int64]) -> Rate:
    percent, count = float(_percent(samples.sum(0))), len(samples)
    if count < FEWEST_SAMPLES:
        return Rate(percent, None)
    rates = np.concatenate([_percent(samples.T.take(drawn, 1).sum(2)) for drawn in _draws(count, count)])
    low, high = np.percentile(rates, [2.5, 97.5]).tolist()
    return Rate(percent, (low, high))


def _draws(choices: int, count: int) -> Iterator[NDArray[np.int64]]:
    """RESAMPLES rows of `count` draws, some rows at a time. The seed is fixed, so figures repeat."""
    random, rows = np.random.default_rng(0), max(_DRAWS_AT_ONCE // max(count, 1), 1)
    for done in range(0, RESAMPLES, rows):
        yield random.integers(choices, size=(min(rows, RESAMPLES - done), count))
