"""The sentence to be said, and every way of saying each of its syllables that is right."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, zip_longest
from typing import NamedTuple

import regex

from jiboo.ctc.speller import Speller
from jiboo.errors import UsageError
from jiboo.hokkien import HAN, NEUTRAL, Joint, Sound, Syllable, parse_roman, parse_syllable
from jiboo.practice.accents import Accents
from jiboo.recogniser import Character

MOST_SYLLABLES = 200
_OFTEN_NEUTRAL = 0.05  # of a character's uses

_PIECE = regex.compile(
    r"(?V1)([^\p{L}\p{N}]*)(?:([\p{Latin}][\p{Latin}\p{M}]*)(\d?)|(\p{N}+|\p{L}\p{M}*))",
)
_UNSEEN = regex.compile(r"[\p{Variation_Selector}\p{Cf}]")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
# As word processors and web pages spell Tâi-lô.
_TYPED = _FULL_WIDTH | str.maketrans({"ı": "i", "‐": "-", "‑": "-", "–": "--"})
_RAISED_TONES = str.maketrans("¹²³⁴⁵⁶⁷⁸", "12345678")
_POJ_DOT = regex.compile(r"(?<=o\p{M}*)[·•]", regex.I)
_CLAUSE_END = regex.compile(r"[\p{Term}…—\n]")
_SUFFIX_A = Syllable("", "a", 2)
# 去, 欲, 咧, 閣, 甲, 較, 遮 and 遐 may change their tone twice over, as any syllable does before 仔.
_CHANGED_TWICE = ("khì", "beh", "bueh", "teh", "leh", "koh", "kah", "khah", "tsiah", "hiah")


class Way(NamedTuple):
    reading: Syllable
    sound: Sound


@dataclass(frozen=True)
class Target:
    """One syllable, or something whose sound is not known and so has no readings."""

    text: str
    joint: Joint
    readings: tuple[Syllable, ...] = ()  # the expected one first
    is_neutral: bool = False
    may_be_neutral: bool = False
    has_tone: bool = True  # Tâi-lô may be typed without

    @property
    def is_han(self) -> bool:
        return HAN.match(self.text) is not None


class Sentence:
    def __init__(self, text: str, speller: Speller, accents: Accents) -> None:
        self._speller, self._accents = speller, accents
        self._written = _written(text)
        self.text = text
        if not any(target.readings or speller.syllables(target.text) for target in self._written):
            raise UsageError("the sentence has no Hokkien that this pack can read; write it in Han or Tâi-lô")

    def targets(
        self, hear: Callable[[list[Target]], Iterable[Syllable | None]] | None = None
    ) -> list[Target]:
        """A character's neighbours choose its sense. Where they allow several, what was heard chooses.

        `hear` is given the characters in all of their senses, and says what it finds in the place of each.
        """
        heard: list[Syllable | None] = [None] * len(self._written)
        if hear and any(each.is_han for each in self._written):
            senses = (each.readings or tuple(self._speller.syllables(each.text)) for each in self._written)
            heard = list(hear([replace(t, readings=r) for t, r in zip(self._written, senses, strict=True)]))
        targets: list[Target] = []
        for run in _runs(self._written):
            if run[0].is_han:
                targets += self._spelt(run, heard[len(targets) : len(targets) + len(run)])
            else:
                targets += [
                    replace(each, readings=tuple(self._accents.of_syllable(each.readings[0])))
                    if each.readings
                    else each
                    for each in run
                ]
        return targets

    def _spelt(self, run: Sequence[Target], heard: Sequence[Syllable | None]) -> Iterator[Target]:
        words = self._speller.words([Character(each.text, 0, 0, 1) for each in run], heard)
        at = 0
        for word in words:
            syllables = parse_roman(word.roman)
            for number in range(len(word.characters)):
                target, at = run[at], at + 1
                known = self._speller.syllables(target.text)
                if not known or not (usual := syllables[number].syllable):
                    yield target
                    continue
                is_neutral = target.joint is Joint.NEUTRAL
                yield Target(
                    target.text,
                    Joint.HYPHEN if number and not is_neutral else target.joint,
                    tuple(self._accents.of_character(target.text, usual)),
                    is_neutral,
                    syllables[number].neutral or self._is_often_neutral(target.text),
                )

    def _is_often_neutral(self, character: str) -> bool:
        lexicon = self._speller.lexicon
        tones = lexicon.entries.tones[list(lexicon.entries_of(character))]
        return bool((tones[:, NEUTRAL] > _OFTEN_NEUTRAL).any())


def ways(targets: Sequence[Target]) -> list[list[Way]]:
    """How each may sound where it stands."""
    return [
        [Way(reading, sound) for reading in target.readings for sound in _sounds(reading, target, after)]
        for target, after in zip_longest(targets, targets[1:])
    ]


def _sounds(reading: Syllable, target: Target, after: Target | None) -> list[Sound]:
    """The usual one first."""
    alone = reading.alone()
    if reading.tone == 8:  # which many speakers have merged with 4
        alone = alone._replace(tones=(8, 4))
    changed = [reading.in_sandhi()]
    if after and after.readings[:1] == (_SUFFIX_A,):
        changed.insert(0, reading.in_sandhi(before_a=True))

    if reading.marked in _CHANGED_TWICE:
        changed.append(reading.in_sandhi(before_a=True))

    if target.is_neutral:
        sounds = [reading.neutral()]
    elif after is None or after.joint in (Joint.CLAUSE, Joint.NEUTRAL):
        sounds = [alone]
    elif after.joint is Joint.HYPHEN and not after.may_be_neutral:
        sounds = changed
    else:  # whether a phrase ends with this word depends on the grammar
        sounds = [*changed, alone]
    if target.may_be_neutral:
        sounds.append(reading.neutral())
    # Careful speech keeps the glottal stop that running speech drops.
    return list(dict.fromkeys([*sounds, *(sound._replace(final=alone.final) for sound in sounds)]))


def _written(text: str) -> list[Target]:
    if len(text) > 20 * MOST_SYLLABLES or len(found := _PIECE.findall(_tidy(text))) > MOST_SYLLABLES:
        raise UsageError(f"the sentence has over {MOST_SYLLABLES} syllables; practise it in parts")
    targets: list[Target] = []
    is_toned = False
    for between, letters, digit, other in found:
        joint = _joint(between, is_first=not targets)
        syllable = parse_syllable(letters, digit) if letters else None
        is_toned |= bool(syllable and (digit or syllable.tone not in (1, 4)))
        is_neutral = joint is Joint.NEUTRAL or (joint is Joint.HYPHEN and targets[-1].is_neutral)
        targets.append(Target(letters + digit + other, joint, (syllable,) if syllable else (), is_neutral))
    return [replace(target, has_tone=is_toned or target.is_han) for target in targets]


def _tidy(text: str) -> str:
    typed = _UNSEEN.sub("", text).translate(_TYPED).translate(_RAISED_TONES)
    return unicodedata.normalize("NFC", _POJ_DOT.sub("\u0358", typed))


def _joint(between: str, is_first: bool) -> Joint:
    if "--" in between:
        return Joint.NEUTRAL
    if is_first or _CLAUSE_END.search(between):
        return Joint.CLAUSE
    return Joint.HYPHEN if between == "-" else Joint.WORD


def _runs(targets: Sequence[Target]) -> Iterator[list[Target]]:
    """Stretches in one script, within one clause."""
    clause = 0
    keys = [(clause := clause + (each.joint is Joint.CLAUSE), each.is_han) for each in targets]
    for _, run in groupby(zip(keys, targets, strict=True), lambda pair: pair[0]):
        yield [target for _, target in run]
