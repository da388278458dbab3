"""What is particular to Hokkien: its syllables, sound units, tones and romanisation (Tâi-lô)."""

import unicodedata
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher
from enum import Enum
from functools import cache
from itertools import zip_longest
from typing import NamedTuple

import regex

INITIALS = ("", "p", "ph", "b", "m", "t", "th", "n", "l", "k", "kh", "g", "ng", "h", "ts", "tsh", "s", "j")
_FINALS = """
    a ah ai aih ainn ainnh ak am an ang ann annh ap at au auh aunn aunnh e eh enn ennh i ia iah iak iam ian
    iang iann iannh iap iat iau iauh iaunn ih ik im in ing inn innh io ioh iok iong ionn ip it iu iuh iunn
    m mh ng ngh o oh ok om ong onn onnh oo ooh op u ua uah uai uainn uainnh uan uang uann uat ue ueh uh ui
    uih uinn un ut
"""
FINALS = tuple(_FINALS.split())

# Initials that are made in the same place, and so are taken for each other.
_GROUPS = ("-h", "p-ph-b-m", "t-th", "n-l-j", "k-kh-g-ng", "ts-tsh-s")
_PLACES = {initial: group for group in _GROUPS for initial in group.split("-")}

# A syllable is always two units, an initial (perhaps the empty one) and a final. Unit 0 is CTC's blank.
FIRST_FINAL = 1 + len(INITIALS)
UNITS = FIRST_FINAL + len(FINALS)

# Tones keep their usual numbers. 0 is the neutral tone; 6 has merged with 2 and 7 in Taiwan.
NEUTRAL = 0
TONES = 9

_MARKS = {2: "\u0301", 3: "\u0300", 5: "\u0302", 7: "\u0304", 8: "\u030d"}
_TONE_OF_MARK = {mark: tone for tone, mark in _MARKS.items()}
_POJ = {"ch": "ts", "o\u0358": "oo", "hⁿ": "nnh", "ⁿ": "nn", "oa": "ua", "oe": "ue", "eng": "ing", "ek": "ik"}
_SPELLINGS = {initial + final: (initial, final) for initial in INITIALS for final in FINALS}
_SYLLABLE = regex.compile(r"([^\p{Latin}\p{M}]*)([\p{Latin}\p{M}]+)(\d?)")
_MARK_CARRIER = regex.compile(r".*?a|.*?[eo]|[iu]+|m|n")
# POJ marks the o of an open oa or oe and the u of ui, where Tâi-lô marks the second vowel.
_POJ_MARK_CARRIER = regex.compile(r"o(?=[ae]ⁿ?$)|.*?a|.*?e|.*?o|i?u|i|m|n")
_LETTERS = regex.compile(r"(?<![\p{Latin}\p{M}\d])[\p{Latin}\p{M}]++(?!\d)")
HAN = regex.compile(r"\p{Han}(?<=\p{L})")

# Common in Mandarin and all but absent from written Hokkien, so they would only ever come from a guide.
MANDARIN_ONLY = frozenset("們嗎麼沒很她妳吧")

PRONOUNS = frozenset("我你伊阮恁咱𪜶")

# Every syllable but the last of a phrase changes tone. Tone 5 becomes 7 in the south and 3 in the north.
_SANDHI = {1: (7,), 2: (1,), 3: (2,), 4: (8,), 5: (7, 3), 7: (3,), 8: (4,)}
_SANDHI_OF_GLOTTAL = {4: 2, 8: 3}
_BEFORE_SUFFIX_A = {2: 1, 3: 7}  # 仔 changes the changed tone once more


class Sound(NamedTuple):
    """A syllable as it is heard: its two units, and the tones that it may have."""

    initial: int
    final: int
    tones: tuple[int, ...]


class Syllable(NamedTuple):
    """A syllable as it is written, with the tone that it has alone."""

    initial: str
    final: str
    tone: int
    foreign: str = ""  # the spelling of another language's syllable, which takes these units and never varies

    @property
    def marked(self) -> str:
        """The usual spelling, with the tone's mark on the most open vowel."""
        if self.foreign:
            return self.foreign
        carrier = _MARK_CARRIER.match(self.final)
        at = carrier.end() if carrier else 1
        spelling = self.initial + self.final[:at] + _MARKS.get(self.tone, "") + self.final[at:]
        return unicodedata.normalize("NFC", spelling)

    def alone(self) -> Sound:
        return self._sound(self.final, (self.tone,))

    def neutral(self) -> Sound:
        return self.alone() if self.foreign else self._sound(self.final.removesuffix("h"), (NEUTRAL,))

    def in_sandhi(self, before_a: bool = False) -> Sound:
        if self.foreign:
            return self.alone()
        glottal = self.final.endswith("h")
        tones = (_SANDHI_OF_GLOTTAL[self.tone],) if glottal else _SANDHI[self.tone]
        if before_a:
            tones = tuple(sorted({_BEFORE_SUFFIX_A.get(tone, tone) for tone in tones}))
        return self._sound(self.final.removesuffix("h"), tones)

    def _sound(self, final: str, tones: tuple[int, ...]) -> Sound:
        return Sound(1 + INITIALS.index(self.initial), FIRST_FINAL + FINALS.index(final), tones)


@cache
def _final_likeness(a: str, b: str) -> float:
    a, b = a.removesuffix("h"), b.removesuffix("h")  # which is not heard inside a phrase
    return 1.0 if a == b else 0.7 * SequenceMatcher(None, a, b).ratio()


def likeness(a: Syllable, b: Syllable) -> float:
    """From 0 to 1, whatever their tones."""
    initial = 1.0 if a.initial == b.initial else 0.5 * (_PLACES[a.initial] == _PLACES[b.initial])
    return 0.45 * initial + 0.55 * _final_likeness(a.final, b.final)


class Joint(Enum):
    """What ties a written syllable to the one before."""

    CLAUSE = ","
    WORD = " "
    HYPHEN = "-"
    NEUTRAL = "--"


class Written(NamedTuple):
    joint: Joint
    syllable: Syllable | None  # None for a loan word or a misspelling
    neutral: bool


@cache
def parse_syllable(letters: str, digit: str = "") -> Syllable | None:
    """Read Tâi-lô or POJ, with a tone mark or a tone number."""
    letters = unicodedata.normalize("NFD", letters.lower())
    marks = [_TONE_OF_MARK[letter] for letter in letters if letter in _TONE_OF_MARK]
    letters = "".join(letter for letter in letters if letter not in _TONE_OF_MARK)
    for poj, tailo in _POJ.items():
        letters = letters.replace(poj, tailo)
    if letters not in _SPELLINGS:
        return None
    initial, final = _SPELLINGS[letters]
    checked = final[-1] in "ptkh"
    tone = int(digit) if digit else marks[0] if marks else 4 if checked else 1
    return Syllable(initial, final, tone) if tone in _SANDHI and checked == (tone in (4, 8)) else None


class Romanisation(NamedTuple):
    pattern: "regex.Pattern[str]"  # what stands before a syllable, its letters, and any tone after them
    syllable: Callable[[str, str], Syllable | None]  # from the last two


TAILO = Romanisation(_SYLLABLE, parse_syllable)


def parse_roman(roman: str, romanisation: Romanisation = TAILO) -> list[Written]:
    written: list[Written] = []
    for between, letters, digit in romanisation.pattern.findall(roman):
        if "--" in between:
            joint = Joint.NEUTRAL
        elif not written or between.strip(" -"):
            joint = Joint.CLAUSE
        else:
            joint = Joint.HYPHEN if "-" in between else Joint.WORD
        neutral = joint is Joint.NEUTRAL or (joint is Joint.HYPHEN and written[-1].neutral)
        written.append(Written(joint, romanisation.syllable(letters, digit), neutral))
    return written


def pronounce(roman: str, romanisation: Romanisation = TAILO) -> list[Sound] | None:
    """How the first reading of `roman` sounds, or None if part of it is not of the language."""
    written = parse_roman(roman.split("/")[0], romanisation)
    sounds = []
    for (_, syllable, neutral), after in zip_longest(written, written[1:]):
        if syllable is None:
            return None
        if neutral:
            sounds.append(syllable.neutral())
        elif after is None or after.joint in (Joint.CLAUSE, Joint.NEUTRAL):
            sounds.append(syllable.alone())
        elif after.joint is Joint.HYPHEN:
            sounds.append(syllable.in_sandhi(before_a=after.syllable == Syllable("", "a", 2)))
        else:  # whether a phrase ends with this word depends on the grammar
            alone = syllable.alone()
            sounds.append(alone._replace(tones=alone.tones + syllable.in_sandhi().tones))
    return sounds


def to_poj(roman: str) -> str:
    """A line of Tâi-lô in Pe̍h-ōe-jī. What is not a Hokkien syllable stays as it is."""
    return _LETTERS.sub(_in_poj, roman)


def _in_poj(word: regex.Match[str]) -> str:
    letters = word[0]
    syllable = parse_syllable(letters)
    if syllable is None or letters[1:] != letters[1:].lower():  # capitals are an abbreviation
        return letters
    initial, final = syllable.initial.replace("ts", "ch"), syllable.final
    for poj, tailo in _POJ.items():
        final = final.replace(tailo, poj)
    carrier = _POJ_MARK_CARRIER.match(final)
    assert carrier
    spelling = initial + final[: carrier.end()] + _MARKS.get(syllable.tone, "") + final[carrier.end() :]
    return unicodedata.normalize("NFC", spelling if letters.islower() else spelling.capitalize())


def join_roman(romans: Iterable[str]) -> str:
    """A line of Tâi-lô from its words."""
    line = " ".join(romans).replace(" --", "--")
    return line[:1].upper() + line[1:]
