"""Decides how much of the speech to listen to, and whether to move the guide, keep it or refuse it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from jiboo.errors import GuideError
from jiboo.hokkien import HAN
from jiboo.recogniser import GuideCue, Recogniser
from jiboo.retiming.evidence import Evidence, Piece, Rhythm, Vocabulary, Wording
from jiboo.retiming.fit import LONG_PIECE, RATES, Fit, are_titles, fit
from jiboo.retiming.survey import Listen, Survey

MOST_CUES = 50_000  # two days of dialogue
# With less than this, nothing can be told from chance.
FEWEST_CUES = 5
LEAST_SPEECH_MS = 10_000
# Nor, with less than this, can a wrong guide be told from a right one under poor recognition.
FEWEST_CUES_TO_REFUSE = 20
FEWEST_CHARACTERS_TO_REFUSE = 150

LEAST_SHARE = 1 / 3  # episodes of a series have their songs and a recap in common, but no more
CONFIRMED = 12.0  # by the words, as a score
CONTRADICTED = -6.0
PLAUSIBLE = 2.0
WEAK_TRUST = 0.4  # in a rhythm that fitted nothing by itself

EDGE_MS = 15_000  # how much speech is recognised on each side of a break
TRIAL_MS = 600_000  # and at most before a guide is refused


class WrongGuideError(GuideError):
    """The guide is sound, but belongs to some other recording."""


@dataclass(frozen=True)
class Retimed:
    cues: tuple[GuideCue, ...]
    moved_ms: int = 0  # the first cue
    rate: Fraction = Fraction(1)  # by which the guide's times were multiplied
    breaks: int = 0
    left_out: int = 0  # cues for parts that the video lacks

    @property
    def description(self) -> str:
        """What was done, for the user. Empty if the guide is as it was."""
        rates = " or ".join(f"{float(a):.5g} to {float(b):.5g}" for a, b in RATES.get(self.rate, ()))
        direction = "later" if self.moved_ms > 0 else "earlier"
        parts = (
            abs(self.moved_ms) >= 50 and f"moved {_duration(abs(self.moved_ms))} {direction}",
            rates and f"{rates} fps",
            self.breaks and _counted(self.breaks, "break"),
            self.left_out and f"{_counted(self.left_out, 'cue')} left out, for parts that the video lacks",
        )
        return "; ".join(part for part in parts if part)


def retime(cues: Sequence[GuideCue], name: str, listen: Listen, recogniser: Recogniser) -> Retimed:
    """The guide called `name` on the video's clock. Raises WrongGuideError if it is for another recording.

    `listen` is called once, and once or twice more only if there are breaks or doubts.
    """
    unchanged = Retimed(tuple(cues))
    refuse_if_huge(cues, name)
    if len(cues) < FEWEST_CUES:
        return unchanged
    survey = Survey(listen, recogniser)
    speech_ms = int(np.diff(survey.spans).sum())
    if speech_ms < LEAST_SPEECH_MS:
        return unchanged
    cues = sorted(cues, key=attrgetter("start_ms"))
    rhythm, vocabulary = Rhythm(survey.activity), Vocabulary(cues)
    fitted = fit(lambda rate: Evidence(cues, rate, rhythm))
    in_rhythm = fitted.share >= LEAST_SHARE

    def wording() -> Wording:
        return Wording(vocabulary, survey.heard, rhythm.steps)

    def refit() -> Fit:
        corrected, words = Rhythm(survey.corrected_activity()), wording()
        return fit(lambda rate: Evidence(cues, rate, corrected, words, 1.0 if in_rhythm else WEAK_TRUST))

    def is_confirmed() -> bool:
        return bool(fitted.evidence.agreement(wording(), fitted.found).sum() >= CONFIRMED)

    every_span = range(len(survey.spans))
    if not (in_rhythm and survey.hear_sample(is_confirmed)):
        survey.hear_again(every_span, TRIAL_MS)
        fitted = refit()
        if fitted.may_be_chance:
            fitted = replace(fitted, found=[], pieces=[])
        if objection := _objection(fitted, wording()):
            if _may_be_right(cues, fitted, wording(), survey):
                return unchanged
            raise WrongGuideError(f"{name}: seems to be for another episode: {objection}")
    # Without a rhythm, only the words can place a guide that has to move.
    wanted = every_span if not in_rhythm and applied(fitted, cues) else _doubtful(fitted, survey.spans)
    if survey.hear_again(wanted, speech_ms):
        fitted = refit()
    return applied(fitted, cues) or unchanged


def refuse_if_huge(cues: Sequence[GuideCue], name: str) -> None:
    if len(cues) > MOST_CUES:
        raise GuideError(f"{name}: has {len(cues):,} cues; a guide may have {MOST_CUES:,} at most")


def _objection(fitted: Fit, wording: Wording) -> str | None:
    agreement = fitted.evidence.agreement(wording, fitted.found)
    longest = max((len(piece.cues) for piece in fitted.found), default=0)
    keeps_time = longest >= min(LONG_PIECE, max(LONG_PIECE / 2, 0.8 * len(fitted.evidence.starts)))
    if not keeps_time and not _broadly_agrees(agreement):
        return "it does not match the speech at any offset or frame rate"
    if agreement.sum() <= CONTRADICTED:
        return "its cues keep time with the speech, but their words are not what is said"
    if fitted.share < LEAST_SHARE:
        return f"only {fitted.share:.0%} of it matches the speech"
    return None


def _may_be_right(cues: Sequence[GuideCue], fitted: Fit, wording: Wording, survey: Survey) -> bool:
    characters = sum(bool(HAN.match(character.text)) for character in survey.heard)
    if len(cues) < FEWEST_CUES_TO_REFUSE or characters < FEWEST_CHARACTERS_TO_REFUSE:
        return True
    rest_in_place = [Piece(unfound.start, unfound.stop, 0) for unfound in fitted.unfound()]
    return _broadly_agrees(Evidence(cues, 1, fitted.evidence.rhythm).agreement(wording, rest_in_place))


def _broadly_agrees(agreement: NDArray[np.float32]) -> bool:
    """Many cues have to agree a little: a few that agree fully may be a song that every episode has."""
    return bool(agreement.clip(max=1.5).sum() > PLAUSIBLE)


def _doubtful(fitted: Fit, spans: NDArray[np.int64]) -> list[int]:
    """The spans around each break, and those to which cues that were not found may belong."""
    evidence, count = fitted.evidence, len(fitted.evidence.starts)
    edges_ms = np.concatenate([[0], fitted.extents_ms().ravel(), [evidence.rhythm.length_ms]]).reshape(-1, 2)
    doubtful = np.zeros(len(spans), bool)
    for number, (unfound, (from_ms, to_ms)) in enumerate(zip(fitted.unfound(), edges_ms, strict=True)):
        if number in (0, len(fitted.found)) and (
            len(unfound) <= 2 or are_titles(unfound, fitted.found, count) or to_ms - from_ms < 1000
        ):
            continue
        around = (spans[:, 1] > from_ms - EDGE_MS) & (spans[:, 0] < to_ms + EDGE_MS)
        if len(unfound) <= 2:
            around &= (spans[:, 0] < from_ms + EDGE_MS) | (spans[:, 1] > to_ms - EDGE_MS)
        doubtful |= around
    numbers: list[int] = np.flatnonzero(doubtful).tolist()
    return numbers


def applied(fitted: Fit, cues: Sequence[GuideCue]) -> Retimed | None:
    """None if that changes nothing."""
    if not fitted.pieces or (fitted.rate == 1 and fitted.pieces == [Piece(0, len(cues), 0)]):
        return None
    starts, ends = fitted.evidence.starts_ms.tolist(), fitted.evidence.ends_ms.tolist()
    next_starts_ms = [starts[piece.first] + piece.offset_ms for piece in fitted.pieces[1:]]
    moved = []
    for piece, limit_ms in zip(fitted.pieces, [*next_starts_ms, None], strict=True):
        for cue in piece.cues:
            start_ms, end_ms = max(0, starts[cue] + piece.offset_ms), ends[cue] + piece.offset_ms
            end_ms = end_ms if limit_ms is None else min(end_ms, limit_ms)
            moved.append(GuideCue(start_ms, max(start_ms + 1, end_ms), cues[cue].text))
    first = fitted.pieces[0]
    return Retimed(
        tuple(sorted(moved, key=attrgetter("start_ms"))),
        starts[first.first] + first.offset_ms - cues[first.first].start_ms,
        fitted.rate,
        breaks=len(fitted.pieces) - 1,
        left_out=len(cues) - len(moved),
    )


def _duration(ms: int) -> str:
    minutes, tenths = divmod(round(ms / 100), 600)
    units = ((minutes // 60, "h"), (minutes % 60, "min"), (tenths / 10, "s"))
    return " ".join(f"{amount:g} {unit}" for amount, unit in units if amount)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
