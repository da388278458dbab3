"""Error by phoneme and by class of phoneme, from Needleman-Wunsch alignment."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from jiboo.orthography import Orthography
from jiboo.scoring import Alignment, Tally

_PAIRED, _DROPPED, _ADDED = range(3)


def needleman_wunsch(said: Sequence[str], heard: Sequence[str], class_of: Callable[[str], str]) -> Alignment:
    """With the fewest errors. Of such alignments, one that pairs a vowel with a vowel rather than a click."""
    error = 4 * (len(said) + len(heard))  # outweighs every preference together
    tokens, classes = np.array(heard, str), np.array([class_of(each) for each in heard], str)
    row = added = error * np.arange(len(heard) + 1)
    moves = np.full((len(said) + 1, len(heard) + 1), _ADDED, np.int8)
    for move, token in zip(moves[1:], said, strict=True):
        dropped = row + error
        unlike = error + 1 + 2 * (classes != class_of(token))
        paired = np.append(dropped[0] + 1, row[:-1] + (tokens != token) * unlike)
        row = np.minimum.accumulate(np.minimum(paired, dropped) - added) + added
        move[row == dropped], move[row == paired] = _DROPPED, _PAIRED
    pairs, upper, lower = [], len(said), len(heard)
    while upper or lower:
        has_upper, has_lower = (int(moves[upper, lower] != each) for each in (_ADDED, _DROPPED))
        upper, lower = upper - has_upper, lower - has_lower
        pairs.append((said[upper] if has_upper else "", heard[lower] if has_lower else ""))
    return pairs[::-1]


def phoneme_alignment(orthography: Orthography, said: str, heard: str) -> Alignment:
    phonemes = orthography.phonemes
    return needleman_wunsch(phonemes(said), phonemes(heard), cache(orthography.phoneme_class))


class PhonemeErrors(NamedTuple):
    phoneme: str
    kind: str  # its class
    said: int
    mistaken: Counter[str]  # for what; "" where it was dropped
    added: int  # times that it was heard where nothing was said

    @property
    def percent(self) -> float | None:
        return 100 * self.mistaken.total() / self.said if self.said else None


def by_phoneme(alignments: Collection[Alignment], orthography: Orthography) -> list[PhonemeErrors]:
    """Class by class, the commonest first."""
    heard_as: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for alignment in alignments:
        for said, heard in alignment:
            heard_as[said][heard] += 1
    added = heard_as.pop("", Counter())
    found = [
        PhonemeErrors(
            phoneme,
            orthography.phoneme_class(phoneme),
            heard_as[phoneme].total(),
            Counter({heard: count for heard, count in heard_as[phoneme].items() if heard != phoneme}),
            added[phoneme],
        )
        for phoneme in {*heard_as, *added}
    ]
    return sorted(found, key=lambda each: (each.kind, -each.said, each.phoneme))


def by_class(alignments: Collection[Alignment], orthography: Orthography) -> dict[str, list[Tally]]:
    """A tally for each utterance, of the phonemes that were said. An added one belongs to no class."""
    class_of = cache(orthography.phoneme_class)
    counts = [Counter((class_of(said), said != heard) for said, heard in each if said) for each in alignments]
    return {
        kind: [Tally(each[kind, True], each[kind, True] + each[kind, False]) for each in counts]
        for kind in sorted({kind for each in counts for kind, _ in each})
    }
