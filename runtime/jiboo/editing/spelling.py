"""From Han characters to Tâi-lô, and from typed Tâi-lô to Han characters."""

import math
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import regex

from jiboo.ctc.speller import Speller
from jiboo.glossary import Glossary
from jiboo.hokkien import HAN, Syllable, parse_roman, parse_syllable
from jiboo.ngram import START
from jiboo.pack import Pack
from jiboo.recogniser import Character
from jiboo.revision import SYLLABLE

Sound = tuple[str, str]  # an initial and a final

_TYPED = regex.compile(r"([\p{Latin}\p{M}]+)(\d?)")
_MOST_SYLLABLES = 12
_LONGEST_SYLLABLE = 10  # letters and marks
_BEAM = 24
_WORD_GAIN, _OTHER_TONE, _UNMARKED_TONE = 4.0, -20.0, -3.0  # on the language model's scale


class Reading(NamedTuple):
    """One sense of a character, read in one way."""

    token: int
    character: str
    syllable: Syllable
    score: float  # the log of how often that sense is read so


class Candidate(NamedTuple):
    text: str
    roman: str  # one syllable for each character

    @property
    def readings(self) -> dict[str, str]:
        """For `Session.edit`."""
        return dict(zip(HAN.findall(self.text), (r for _, r in SYLLABLE.findall(self.roman)), strict=False))

    @classmethod
    def of(cls, path: Sequence[Reading]) -> "Candidate":
        return cls("".join(each.character for each in path), "-".join(each.syllable.marked for each in path))


class _Typed(NamedTuple):
    syllable: Syllable
    has_tone: bool


class Spelling:
    def __init__(self, pack: Pack, glossary: Glossary | None) -> None:
        self._speller, self._terms = Speller(pack, glossary), glossary.terms if glossary else ()
        self._word_scores = self._speller.lexicon.word_scores()
        self._words = sorted(self._word_scores)

    @cached_property
    def by_sound(self) -> Mapping[Sound, Sequence[Reading]]:
        found = defaultdict(list)
        for character in self._speller.lexicon.characters:
            for reading in self.readings(character):
                found[reading.syllable[:2]].append(reading)
        return dict(found)

    def readings(self, character: str) -> list[Reading]:
        return [
            Reading(token, character, syllable, math.log(chance))
            for (token, syllable), chance in self._speller.readings(character).items()
        ]

    def roman(self, text: str, known: str = "", chosen: Mapping[str, str] | None = None) -> str:
        """Tâi-lô for `text`. `known` has its syllables so far, with a Han character for each unknown one.

        Only words with an unknown syllable change. `chosen` has readings that the user picked for characters.
        """
        written, old = SYLLABLE.findall(text), SYLLABLE.findall(known)
        old = old if len(old) == len(written) else written
        new = [bool(HAN.match(reading)) for _, reading in old]
        picked = {at: chosen[s] for at, (_, s) in enumerate(written) if new[at] and chosen and s in chosen}
        # Beside a new character, a kept one may have become part of a word in which it is read otherwise.
        heard = [
            parse_syllable(picked.get(at) or ("" if any(new[max(0, at - 1) : at + 2]) else reading))
            for at, (_, reading) in enumerate(old)
        ]
        line: list[tuple[str, str]] = []
        for word in self._spelt(written, heard):
            at = len(line)
            if any(new[at : at + len(word)]):
                line += [(joint, _cased(picked.get(n), roman)) for n, (joint, roman) in enumerate(word, at)]
            else:
                joint = word[0][0] if at and new[at - 1] else old[at][0]
                line += [(joint, old[at][1]), *old[at + 1 : at + len(word)]]
        roman = "".join(joint + reading for joint, reading in line).lstrip(", -")
        return roman[:1].upper() + roman[1:]

    def name(self, text: str, chosen: Mapping[str, str] | None = None) -> str:
        """The Tâi-lô of a name in Han characters, as one word; or nothing."""
        syllables = [reading for _, reading in SYLLABLE.findall(self.roman(text, "", chosen))]
        return (
            "-".join(syllables)
            if len(HAN.findall(text)) == len(text) and all(map(parse_syllable, syllables))
            else ""
        )

    def _spelt(
        self, written: Sequence[tuple[str, str]], heard: Sequence[Syllable | None]
    ) -> Iterator[list[tuple[str, str]]]:
        """Each word, as the joint and the reading of each of its syllables."""
        starts = [at for at, (marks, _) in enumerate(written) if not at or marks.strip()]
        for start, stop in pairwise([*starts, len(written)]):
            clause = [Character(syllable, 0, 0, 1.0) for _, syllable in written[start:stop]]
            for number, word in enumerate(self._speller.words(clause, heard[start:stop])):
                parts = SYLLABLE.findall(word.roman)
                if len(parts) != len(word.characters):  # a glossary's reading of a number
                    parts = [("-", character.text) for character in word.characters]
                joint = ", " if not number else "--" if word.roman.startswith("--") else " "
                yield [(joint, parts[0][1]), *parts[1:]]

    def candidates(self, typed: str, before: str = "", most: int = 40) -> list[Candidate]:
        """Han words for Tâi-lô or POJ, with or without tones. `before` is the line so far."""
        state, scored = self.state(before), []
        for syllables in _readings_of(typed):
            sounds = [each.syllable[:2] for each in syllables]
            for term in self._terms:
                for reading in term.readings:
                    if [each.syllable[:2] for each in parse_roman(reading.roman) if each.syllable] == sounds:
                        scored.append((math.inf, Candidate(term.text, reading.roman)))
            # Someone who marks one tone has marked them all, and tones 1 and 4 have no mark.
            unmarked = _UNMARKED_TONE * any(each.has_tone for each in syllables)
            choices = [
                [
                    reading._replace(score=reading.score + cost * (reading.syllable != each.syllable))
                    for reading in self.by_sound.get(each.syllable[:2], ())
                ]
                for each in syllables
                for cost in [_OTHER_TONE if each.has_tone else unmarked]
            ]
            paths = [(_WORD_GAIN, path) for path in self.words(choices)]
            paths += [(0.0, path) for path in self._phrases(choices, state)[: 3 if paths else most]]
            scored += [(gain + self.score(path, state)[0], Candidate.of(path)) for gain, path in paths]
        unique: dict[str, Candidate] = {}
        for _, candidate in sorted(scored, key=lambda pair: -pair[0]):
            unique.setdefault(candidate.text, candidate)
        return list(unique.values())[:most]

    def words(self, choices: Sequence[Sequence[Reading]]) -> list[tuple[Reading, ...]]:
        """The lexicon's words that have one of the choices in each place. Any character is a word alone."""
        paths: list[tuple[str, tuple[Reading, ...]]] = [("", ())]
        for readings in choices:
            longer = ((key + chr(each.token), (*path, each)) for key, path in paths for each in readings)
            paths = [(key, path) for key, path in longer if len(choices) == 1 or self._begins_word(key)]
        return [path for key, path in paths if len(choices) == 1 or key in self._word_scores]

    def _begins_word(self, key: str) -> bool:
        at = bisect_left(self._words, key)
        return at < len(self._words) and self._words[at].startswith(key)

    def _phrases(self, choices: Sequence[Sequence[Reading]], state: int) -> list[tuple[Reading, ...]]:
        beam: list[tuple[float, int, tuple[Reading, ...]]] = [(0.0, state, ())]
        for readings in choices if len(choices) > 1 else [[]]:
            likely = sorted(readings, key=lambda each: -self.score([each], 0)[0])[:_BEAM]
            longer = [
                (total + score, after, (*path, each))
                for total, state, path in beam[: _BEAM // 4]
                for each in likely
                for score, after in [self.score([each], state)]
            ]
            beam = sorted(longer, key=lambda path: -path[0])[:_BEAM]
        return [path for _, _, path in beam]

    def score(self, path: Sequence[Reading], state: int) -> tuple[float, int]:
        """By the language model and the readings' own scores, with the model's state afterwards."""
        total = 0.0
        for reading in path:
            sense, state = self._speller.advance(state, reading.token)
            total += sense + reading.score
        return total, state

    def state(self, before: str) -> int:
        """The language model's, after the clause that ends this text."""
        state = START
        for character in before[-3:]:
            scores = [self.score([reading], state) for reading in self.readings(character)]
            state = max(scores)[1] if scores else START
        return state


def _cased(picked: str | None, roman: str) -> str:
    return roman if picked is None or picked.lower() == roman.lower() else picked


def _readings_of(typed: str) -> list[list[_Typed]]:
    """The ways to divide what was typed into the fewest syllables: taigi is tai-gi, and kana may be two."""
    ways: list[list[_Typed]] = [[]]
    for letters, digit in _TYPED.findall(unicodedata.normalize("NFD", typed)):
        ways = [way + rest for way in ways for rest in _divided(letters, digit)][:4]
    return [way for way in ways if 0 < len(way) <= _MOST_SYLLABLES]


def _divided(letters: str, digit: str) -> list[list[_Typed]]:
    best: dict[int, list[list[_Typed]]] = {0: [[]]}
    for stop in range(1, len(letters) + 1):
        tone = digit if stop == len(letters) else ""
        ways = [
            [*way, _Typed(syllable, bool(tone) or regex.search("[\u0300-\u030d]", part) is not None)]
            for start in range(max(0, stop - _LONGEST_SYLLABLE), stop)
            if (syllable := parse_syllable(part := letters[start:stop], tone))
            for way in best[start]
        ]
        best[stop] = [way for way in ways if len(way) == min(map(len, ways))][:4]
    return best[len(letters)]
