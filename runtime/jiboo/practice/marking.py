"""From the evidence for a syllable to what was said. The learner has the benefit of the doubt."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jiboo.hokkien import FINALS, FIRST_FINAL, INITIALS, Joint, Sound
from jiboo.practice.evidence import Evidence, Scores
from jiboo.practice.sentence import Target, Way
from jiboo.recogniser import Floats

# The closure that an initial lends to the syllable before it.
_CLOSURES = {"p ph b": "p m", "m": "m", "t th ts tsh s j l": "t n", "n": "n", "k kh g": "k ng", "ng": "ng"}
_LENT = {initial: codas.split() for initials, codas in _CLOSURES.items() for initial in initials.split()}
_GLIDES = str.maketrans("eo", "iu")


class Margins(NamedTuple):
    """How much likelier a mistake must be than the right sound, as natural logarithms.

    They were chosen on the even rows of the dev sentences, with `benchmarks/practise.py`.
    """

    sound: float = 4.0
    blended: float = 9.0  # for what running speech makes of two syllables that touch
    skipped: float = 6.0
    tone: float = 4.5


class Said(NamedTuple):
    way: Way  # the right one that is nearest
    sound: Sound | None  # without tones; None if nothing was heard in its place
    is_unclear: bool = False  # and yet it may have been said


def spelling(sound: Sound) -> tuple[str, str]:
    return INITIALS[sound.initial - 1], FINALS[sound.final - FIRST_FINAL]


def decide(evidence: Evidence, ways: Sequence[Way], touching: tuple[str, str], margins: Margins) -> Said:
    """`touching` is what `neighbours` gives."""
    choices = []
    for way in ways:
        scores = evidence.said - _margins(way.sound, *touching, margins)
        initial, final = divmod(int(scores.argmax()), len(FINALS))
        choices.append((scores.max(), Said(way, Sound(1 + initial, FIRST_FINAL + final, ()))))
    score, said = max(choices, key=lambda choice: choice[0])
    right = max(evidence.said[way.sound.initial - 1, way.sound.final - FIRST_FINAL] for way in ways)
    if evidence.skipped <= 0 or (score == right and evidence.skipped - right < margins.skipped):
        return said
    runs_on = any(touching) and not ways[0].reading.initial  # no consonant marks where it starts
    return Said(ways[0], None, is_unclear=runs_on or evidence.skipped - right < margins.skipped)


def neighbours(targets: Sequence[Target], at: int) -> tuple[str, str]:
    """The final before a syllable, and the first sound after it. Each is empty at a pause."""
    before = targets[at - 1].readings if at and targets[at].joint is not Joint.CLAUSE else ()
    after = [t.readings[0] for t in targets[at + 1 : at + 2] if t.readings and t.joint is not Joint.CLAUSE]
    return before[0].final if before else "", after[0].initial or f"-{after[0].final}" if after else ""


def _margins(right: Sound, before: str, after: str, margins: Margins) -> Scores:
    initial, final = spelling(right)
    initials, finals = np.full(len(INITIALS), margins.sound), np.full(len(FINALS), margins.sound)
    initials[[INITIALS.index(each) for each in _blended_initials(initial, before)]] = margins.blended
    finals[[FINALS.index(each) for each in _blended_finals(final, after) if each in FINALS]] = margins.blended
    initials[INITIALS.index(initial)] = finals[FINALS.index(final)] = 0
    return np.asarray(initials[:, None] + finals)


def _blended_initials(initial: str, before: str) -> list[str]:
    """A consonant that ends one syllable may be shared with the next, as in án-ne and a̍p-á."""
    carried = {"p": "b", "t": "l", "k": "g", "m": "m", "n": "n", "g": "ng"}.get(before[-1:], "")
    if initial == "g":  # which is often a mere breath
        return ["h"]
    if initial and initial == carried:
        return [""]
    return [carried] if carried and not initial else []


def _blended_finals(final: str, after: str) -> list[str]:
    vowel = final.removesuffix("h")
    if after.startswith("-"):  # the next vowel runs into this one
        start = after[1:3] if after.startswith("-ng") else after[1]
        run_on = vowel + start, vowel + start.translate(_GLIDES), vowel.translate(_GLIDES) + start
        return [vowel, *run_on, vowel[:-1] + start, start]
    return [vowel, *(vowel + coda for coda in _LENT.get(after, ()))]


def heard_tone(tones: Floats, allowed: Sequence[int], margins: Margins) -> int:
    """`tones` is one step of the emissions."""
    best = max(allowed, key=lambda tone: tones[tone])
    return int(tones.argmax()) if tones.max() - tones[best] > margins.tone else best
