"""The tokens that the recogniser can write, how they sound, and the words that they form.

A token is a character in one of its senses: 行 as kiânn and 行 as hâng are two. Regional readings of
one sense (雞 as ke or kue) share a token, and so share its statistics.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jiboo.recogniser import Floats

LONGEST_WORD = 6


class Entries(NamedTuple):
    """Every way in which a token can sound, sorted by initial and then final."""

    first: NDArray[np.int32]  # indexed by initial * UNITS + final, and one longer
    token: NDArray[np.int32]
    character: NDArray[np.int32]  # an index into Lexicon.characters
    tones: Floats  # [entries, TONES] the chance of this sound with each tone, given the token


class Lexicon:
    def __init__(self, path: Path) -> None:
        with np.load(path) as arrays:
            self.entries = Entries(*(arrays[name] for name in Entries._fields))
            self.characters: list[str] = arrays["characters"].tolist()
            self.romans: NDArray[np.str_] = arrays["romans"]  # of each entry
            # A word is its tokens as code points. Its scores are indexed by [neutral, ends the clause].
            words = arrays["words"].tobytes().decode("utf-16-le").split("\0")
            self._word_scores: Floats = arrays["word_scores"].astype(np.float32)
        self._words = dict(zip(words, range(len(words)), strict=True))

    def words(self, clause: Sequence[int]) -> Iterator[tuple[int, int, str]]:
        """Divide a clause of entries into its likeliest words: (start, end, Tâi-lô) for each."""
        tokens = "".join(chr(self.entries.token[entry]) for entry in clause)
        best: list[tuple[float, int, bool]] = [(0.0, 0, False)]
        for end in range(1, len(tokens) + 1):
            choices = []
            for start in range(max(end - LONGEST_WORD, 0), end):
                if (word := self._words.get(tokens[start:end])) is not None:
                    plain, neutral = self._word_scores[word, :, int(end == len(tokens))].tolist()
                    is_neutral = start > 0 and neutral > plain
                    choices.append((best[start][0] + (neutral if is_neutral else plain), start, is_neutral))
            best.append(max(choices))
        ends = [len(tokens)]
        while ends[-1]:
            ends.append(best[ends[-1]][1])
        for end in reversed(ends[:-1]):
            _, start, is_neutral = best[end]
            yield start, end, "--" * is_neutral + "-".join(self.romans[entry] for entry in clause[start:end])
