"""From letters at their steps to timed words. CTC marks an instant in each letter, and not its edges."""

import unicodedata
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from jiboo.recogniser import Character, Word

LEAD_MS, TAIL_MS = 40, 120  # how long speech lasts before a word's first mark, and after its last
CLAUSE_PAUSE_MS = 200

_LEANS = regex.compile(r"[\p{M}\u200c\u200d]")


class Spelling(NamedTuple):
    """One word."""

    letters: Sequence[str]
    written: str = ""


def timed_words(
    spellings: Sequence[Spelling],
    marks_ms: NDArray[np.float64],
    chances: Sequence[float],
    within_ms: tuple[int, int],
) -> tuple[Word, ...]:
    """`marks_ms` [letters, 2] and `chances` are of all the words' letters, in order."""
    if not spellings:
        return ()
    bounds = list(accumulate((len(spelling.letters) for spelling in spellings), initial=0))
    starts, ends = marks_ms[bounds[:-1], 0], marks_ms[np.subtract(bounds[1:], 1), 1]
    starts = np.maximum(starts - LEAD_MS, [within_ms[0], *ends[:-1]])
    ends = np.minimum(ends + TAIL_MS, [*starts[1:], within_ms[1]])
    pauses = [*(starts[1:] - ends[:-1] >= CLAUSE_PAUSE_MS).tolist(), True]
    words = []
    for number, (spelling, first) in enumerate(zip(spellings, bounds, strict=False)):
        letters = spelling.letters
        bases = [at for at, letter in enumerate(letters) if not at or not _LEANS.match(letter)]
        edges = [starts[number], *(marks_ms[first + at, 0] for at in bases[1:]), ends[number]]
        characters = tuple(
            Character(
                unicodedata.normalize("NFC", "".join(letters[at:end])),
                round(start_ms),
                round(end_ms),
                round(float(min(chances[first + at : first + end])), 2),
            )
            for (at, end), (start_ms, end_ms) in zip(
                pairwise([*bases, len(letters)]), pairwise(edges), strict=True
            )
        )
        plain = "".join(character.text for character in characters)
        written = spelling.written if spelling.written != plain else ""
        words.append(Word(characters, "", ends_clause=pauses[number], written=written))
    return tuple(words)
