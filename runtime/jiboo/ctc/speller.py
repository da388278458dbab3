"""Words and Tâi-lô for text that is already written, as a script is."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from jiboo import ngram
from jiboo.ctc.lexicon import Lexicon, Spelt
from jiboo.glossary import Glossary
from jiboo.hokkien import HAN, TAILO, Syllable, likeness
from jiboo.ngram import BOUNDARY, START
from jiboo.pack import Pack
from jiboo.recogniser import Character, Word

_HEARD_GAIN = 7.0  # for the reading that was heard, on the language model's scale
_BEAM = 8


class Speller:
    def __init__(self, pack: Pack, glossary: Glossary | None = None) -> None:
        self.lexicon, self._glossary = Lexicon(pack.path("lexicon")), glossary
        with np.load(pack.path("language_model")) as arrays:
            self.advance = partial(ngram.advance, ngram.from_arrays(arrays))
        self.readings = lru_cache(maxsize=8192)(self._find_readings)

    def syllables(self, character: str) -> list[Syllable]:
        """The ways to read a character: none if the lexicon lacks it."""
        return [syllable for _, syllable in self.readings(character)]

    def words(self, clause: Sequence[Character], heard: Sequence[Syllable | None]) -> list[Word]:
        """Of a character's readings, each gets the one that best fits its neighbours and its sound."""
        paths: dict[int, tuple[float, tuple[Spelt, ...]]] = {START: (0.0, ())}
        for character, sound in zip(clause, heard, strict=True):
            extended: dict[int, tuple[float, tuple[Spelt, ...]]] = {}
            for state, (total, path) in sorted(paths.items(), key=lambda item: -item[1][0])[:_BEAM]:
                for score, spelt in self._choices(character, sound):
                    sense, after = self.advance(state, spelt.token) if spelt.token else (0.0, 0)
                    if after not in extended or total + score + sense > extended[after][0]:
                        extended[after] = total + score + sense, (*path, spelt)
            paths = extended
        totals = {state: total + self.advance(state, BOUNDARY)[0] for state, (total, _) in paths.items()}
        return self.lexicon.words(paths[max(totals, key=totals.__getitem__)][1], self._glossary)

    def _choices(self, character: Character, heard: Syllable | None) -> list[tuple[float, Spelt]]:
        choices = [
            (math.log(chance) + _fit(syllable, heard), Spelt(character, token, syllable.marked))
            for (token, syllable), chance in self.readings(character.text).items()
        ]
        is_spelt_by_ear = HAN.match(character.text) and self.lexicon.romanisation is TAILO
        unknown = heard.marked if heard and is_spelt_by_ear else character.text
        return choices or [(0.0, Spelt(character, 0, unknown))]

    def _find_readings(self, character: str) -> dict[tuple[int, Syllable], float]:
        chances: dict[tuple[int, Syllable], float] = {}
        for entry in self.lexicon.entries_of(character):
            token, roman = self.lexicon.spelling(entry)
            if syllable := self.lexicon.romanisation.syllable(roman, ""):
                chance = float(self.lexicon.entries.tones[entry].sum())
                chances[token, syllable] = chances.get((token, syllable), 0.0) + chance
        return chances


def _fit(reading: Syllable, heard: Syllable | None) -> float:
    return _HEARD_GAIN * likeness(reading, heard) + (reading == heard) if heard else 0.0
