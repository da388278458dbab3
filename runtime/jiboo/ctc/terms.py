"""A glossary as a tree of sounds, which the search may take in place of the language model.

Only whole terms are written: a path that leaves a term unfinished comes to nothing.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from jiboo import numerals
from jiboo.ctc.lexicon import Entries, Lexicon
from jiboo.glossary import Term
from jiboo.hokkien import NEUTRAL, TONES, UNITS, Syllable, parse_roman
from jiboo.recogniser import Floats, GuideCue

# Natural logarithms, on the language model's scale, where a syllable of ordinary text costs about 5.
FIRST_COST = 7.5
LATER_COST = 1.0  # for each further syllable
CROWD_COST = 0.5  # times the logarithm of the number of terms
GUIDE_GAIN = 2.0  # for each syllable, when the guide has the term's Mandarin

_MOST_WAYS = 16  # of saying the numbers in one term
_TONE_SLIP = 0.01


class Arcs(NamedTuple):
    """One for each entry whose token is negative: token -1 is the first."""

    source: NDArray[np.int32]  # the state that it needs, or 0 for any of the language model's
    target: NDArray[np.int32]  # negative inside a term
    score: Floats


class Said(NamedTuple):
    """One syllable of a term."""

    text: str  # empty for the later syllables of a number or a Latin word
    character: str  # the one that is looked for in the guide
    syllable: Syllable | None  # or any reading that the lexicon has for the character


NO_ARCS = Arcs(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32))


class Terms:
    def __init__(self, terms: Sequence[Term], lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self.unreadable: list[Term] = []  # without a reading, and with a part that the lexicon cannot say
        self._spelling: list[tuple[str, int, str]] = []  # of each arc: its text, a token and its Tâi-lô
        self._rows: list[tuple[int, int, Floats, int, int, float]] = []
        self._states: dict[tuple[Said, ...], int] = {(): 0}
        self._endings: dict[str, list[tuple[int, int]]] = {}  # by Mandarin: (last arc, syllables)
        for term in terms:
            ways = list(self._ways(term))
            self.unreadable += [term] * (not ways)
            for way in ways:
                self._add(way, term.mandarin, CROWD_COST * math.log(len(terms)))
        self.entries, self._arcs, self._unmerged = lexicon.entries, NO_ARCS, np.arange(len(lexicon.romans))
        if self._rows:
            self._merge()

    def spelling(self, entry: int) -> tuple[str, int, str]:
        """The text, the lexicon's token and the Tâi-lô of one of `entries`."""
        if (token := int(self.entries.token[entry])) < 0:
            return self._spelling[-1 - token]
        character = self._lexicon.characters[self.entries.character[entry]]
        return character, *self._lexicon.spelling(self._unmerged[entry])

    def arcs(self, guide: Sequence[GuideCue]) -> Arcs:
        shown, score = "\n".join(cue.text for cue in guide), self._arcs.score.copy()
        for mandarin, endings in self._endings.items() if shown else ():
            if mandarin in shown:
                for arc, syllables in endings:
                    score[arc] += GUIDE_GAIN * syllables
        return self._arcs._replace(score=score)

    def _ways(self, term: Term) -> Iterator[tuple[Said, ...]]:
        for reading in term.readings:
            yield sum(map(_read, term.parts, reading.syllables), ())
        if not term.readings:
            for parts in islice(product(*map(self._guessed, term.parts)), _MOST_WAYS):
                yield sum(parts, ())

    def _guessed(self, part: str) -> list[tuple[Said, ...]]:
        if self._lexicon.entries_of(part):
            return [(Said(part, part, None),)]
        if regex.fullmatch(r"\d+(-\d+)*", part):
            ways = map("".join, product(*(sorted(numerals.spoken(digits)) for digits in part.split("-"))))
            return [
                tuple(Said(part * (at == 0), character, None) for at, character in enumerate(way))
                for way in islice(ways, _MOST_WAYS)
                if all(map(self._lexicon.entries_of, way))
            ]
        written = parse_roman(part)
        syllables = [each.syllable for each in written if each.syllable]
        return [_read(part, syllables)] if syllables and len(syllables) == len(written) else []

    def _add(self, way: tuple[Said, ...], mandarin: str, crowd_cost: float) -> None:
        for length, said in enumerate(way, 1):
            last = length == len(way)
            if not last and way[:length] in self._states:
                continue
            source = self._states[way[: length - 1]]
            score = -(LATER_COST if source else FIRST_COST) - crowd_cost * last
            character = self._lexicon.index.get(said.character, len(self._lexicon.characters))
            for sound, tones, token, roman in self._sounds(said):
                if last:
                    self._endings.setdefault(mandarin, []).append((len(self._rows), length))
                # After the term, the language model remembers its last character if it knows that.
                target = (
                    token + bool(token) if last else self._states.setdefault(way[:length], -len(self._states))
                )
                self._rows.append((sound, character, tones, source, target, score))
                self._spelling.append((said.text, token, roman))

    def _sounds(self, said: Said) -> Iterator[tuple[int, Floats, int, str]]:
        """(initial * UNITS + final, the chance of each tone, the lexicon's token or 0, Tâi-lô)"""
        lexicon, known = self._lexicon, self._lexicon.entries_of(said.character)
        if said.syllable is None:
            for entry in known:
                yield lexicon.sound(entry), lexicon.entries.tones[entry], *lexicon.spelling(entry)
            return
        roman = said.syllable.marked
        token = next((token for token, usual in map(lexicon.spelling, known) if usual == roman), 0)
        chances: dict[int, Floats] = {}
        merged = said.syllable._replace(initial="l") if said.syllable.initial == "j" else said.syllable
        for syllable in dict.fromkeys([said.syllable, merged]):
            for initial, final, tones in syllable.alone(), syllable.in_sandhi(), syllable.in_sandhi(True):
                chance = chances.setdefault(initial * UNITS + final, np.full(TONES, _TONE_SLIP, np.float32))
                chance[list(tones)], chance[NEUTRAL] = 0.5, 0.05
        yield from ((sound, chance, token, roman) for sound, chance in chances.items())

    def _merge(self) -> None:
        """The lexicon's entries with one more for each arc, in the order that the search needs."""
        sound, character, tones, source, target, score = zip(*self._rows, strict=True)
        usual = self._lexicon.entries
        sounds = np.concatenate([np.repeat(np.arange(UNITS * UNITS), np.diff(usual.first)), sound])
        order = np.argsort(sounds, kind="stable")
        self.entries = Entries(
            np.searchsorted(sounds[order], np.arange(len(usual.first))).astype(np.int32),
            np.concatenate([usual.token, -1 - np.arange(len(sound))], dtype=np.int32)[order],
            np.concatenate([usual.character, character], dtype=np.int32)[order],
            np.concatenate([usual.tones, tones], dtype=np.float32)[order],
        )
        self._unmerged = order
        self._arcs = Arcs(np.array(source, np.int32), np.array(target, np.int32), np.array(score, np.float32))


def _read(part: str, syllables: Sequence[Syllable]) -> tuple[Said, ...]:
    return tuple(Said(part * (at == 0), part, syllable) for at, syllable in enumerate(syllables))
