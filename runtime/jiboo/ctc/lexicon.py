"""The tokens that the recogniser can write, how they sound, and the words that they form.

A token is a character in one of its senses: 行 as kiânn and 行 as hâng are two. Regional readings of
one sense (雞 as ke or kue) share a token, and so share its statistics.
"""

import json
import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jiboo import syllabary
from jiboo.glossary import Glossary
from jiboo.hokkien import TAILO
from jiboo.pieces import folded
from jiboo.recogniser import Character, Floats, Word

LONGEST_WORD = 6
_TERM_SCORE, _UNKNOWN_SCORE = -8.0, -40.0  # that of a common word, and less than any in the lexicon


class Entries(NamedTuple):
    """Every way in which a token can sound, sorted by initial and then final."""

    first: NDArray[np.int32]  # indexed by initial * UNITS + final, and one longer
    token: NDArray[np.int32]
    character: NDArray[np.int32]  # an index into Lexicon.characters
    tones: Floats  # [entries, TONES] the chance of this sound with each tone, given the token


class Spelt(NamedTuple):
    character: Character
    token: int  # 0 if the lexicon has none for it
    roman: str


class Lexicon:
    def __init__(self, path: Path) -> None:
        with np.load(path) as arrays:
            self.entries = Entries(*(arrays[name] for name in Entries._fields))
            self.characters: list[str] = arrays["characters"].tolist()
            self.romans: NDArray[np.str_] = arrays["romans"]  # of each entry
            # A word is its tokens as code points. Its scores are indexed by [neutral, ends the clause].
            words = arrays["words"].tobytes().decode("utf-16-le").split("\0")
            self._word_scores: Floats = arrays["word_scores"].astype(np.float32)
            own = json.loads(arrays["syllables"].item()) if "syllables" in arrays else None
        self.romanisation = syllabary.romanisation(own) if own else TAILO
        self._words = dict(zip(words, range(len(words)), strict=True))

    @cached_property
    def index(self) -> dict[str, int]:
        return {character: number for number, character in enumerate(self.characters)}

    @cached_property
    def _entries_of(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for entry, character in enumerate(self.entries.character.tolist()):
            found.setdefault(self.characters[character], []).append(entry)
        return found

    def entries_of(self, character: str) -> Sequence[int]:
        return self._entries_of.get(character) or self._entries_of.get(folded(character), ())

    def word_scores(self) -> dict[str, float]:
        """Each word, as its tokens' code points, with its best log probability."""
        return dict(zip(self._words, self._word_scores.max(axis=(1, 2)).tolist(), strict=False))

    def sound(self, entry: int) -> int:
        """initial * UNITS + final"""
        return int(self.entries.first.searchsorted(np.int32(entry), side="right")) - 1

    def spelling(self, entry: int) -> tuple[int, str]:
        """Its token and its Tâi-lô."""
        return int(self.entries.token[entry]), str(self.romans[entry])

    def words(self, clause: Sequence[Spelt], glossary: Glossary | None = None) -> list[Word]:
        """Divide a clause into its likeliest words, none of which ends inside a term of the glossary."""
        tokens = "".join(chr(each.token) for each in clause)
        found = glossary.find([each.character.text for each in clause]) if glossary else ()
        terms = {end: (start, term) for start, end, term in found}
        inside = {at for end, (start, _) in terms.items() for at in range(start + 1, end)}
        best: list[tuple[float, int, bool]] = [(0.0, 0, False)]
        for end in range(1, len(tokens) + 1):
            start = terms[end][0] if end in terms else end - 1
            choices = [(best[start][0] + (_TERM_SCORE if end in terms else _UNKNOWN_SCORE), start, False)]
            for start in range(max(end - LONGEST_WORD, 0), end):
                if (row := self._words.get(tokens[start:end])) is not None:
                    plain, neutral = self._word_scores[row, :, int(end == len(tokens))].tolist()
                    is_neutral = start > 0 and neutral > plain
                    choices.append((best[start][0] + (neutral if is_neutral else plain), start, is_neutral))
            best.append((-math.inf, 0, False) if end in inside else max(choices))
        words, end = list[Word](), len(tokens)
        while end:
            _, start, is_neutral = best[end]
            roman = "--" * is_neutral + "-".join(each.roman for each in clause[start:end])
            word = Word(tuple(each.character for each in clause[start:end]), roman, ends_clause=not words)
            words.append(terms[end][1].as_word(word) if end in terms and terms[end][0] == start else word)
            end = start
        return words[::-1]
