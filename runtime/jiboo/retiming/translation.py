"""Fits a guide to speech that is not Hokkien. The two may have no word in common, but only a rhythm."""

from collections.abc import Sequence
from operator import attrgetter

import numpy as np

from jiboo.errors import GuideError
from jiboo.lines import has_han
from jiboo.pieces import folded
from jiboo.recogniser import GuideCue, Recogniser
from jiboo.retiming import retimer
from jiboo.retiming.evidence import Evidence, Rhythm
from jiboo.retiming.fit import fit
from jiboo.retiming.retimer import Retimed, WrongGuideError
from jiboo.retiming.survey import Listen, Survey

ENOUGH_LETTERS = 100  # to tell a transcript from a translation
# A length that a translation seldom shares with the speech, and the share of such runs that a transcript has.
HAN_RUNS, LETTER_RUNS = (4, 1 / 2), (7, 1 / 3)
FEWEST_RUNS = 8


def retime_translation(
    cues: Sequence[GuideCue],
    name: str,
    listen: Listen,
    recogniser: Recogniser,
    shares_words: bool,
    is_named: bool,
) -> Retimed:
    """As `retime`. Music can hide a rhythm, so a guide that the user named is kept even if none is found."""
    retimer.refuse_if_huge(cues, name)
    survey, unchanged = Survey(listen, recogniser), Retimed(tuple(cues))
    survey.hear_sample(lambda: len(_heard(survey)) >= ENOUGH_LETTERS)
    if is_transcript(_heard(survey), "".join(cue.text for cue in cues)):
        raise GuideError(
            f"{name}: has the very words that are spoken, as Jiboo's own output does, so it is no guide"
        )
    if shares_words:
        return retimer.retime(cues, name, listen, recogniser)
    if len(cues) < retimer.FEWEST_CUES or np.diff(survey.spans).sum() < retimer.LEAST_SPEECH_MS:
        return unchanged
    cues, rhythm = sorted(cues, key=attrgetter("start_ms")), Rhythm(survey.activity)
    fitted = fit(lambda rate: Evidence(cues, rate, rhythm))
    if fitted.share >= retimer.LEAST_SHARE and not fitted.may_be_chance:
        return retimer.applied(fitted, cues) or unchanged
    if is_named or len(cues) < retimer.FEWEST_CUES_TO_REFUSE:
        return unchanged
    raise WrongGuideError(
        f"{name}: does not keep time with the speech at any offset or frame rate; --guide takes it as it is"
    )


def is_transcript(heard: str, guide: str) -> bool:
    heard, guide = _letters(heard), _letters(guide)
    length, share = HAN_RUNS if has_han(heard) else LETTER_RUNS
    runs = {heard[at : at + length] for at in range(len(heard) - length + 1)}
    return len(runs) >= FEWEST_RUNS and sum(run in guide for run in runs) > share * len(runs)


def _heard(survey: Survey) -> str:
    return "".join(character.text for character in survey.heard)


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, folded(text)))
