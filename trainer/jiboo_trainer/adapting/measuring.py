"""How well a pack does on held-out lines with no guide: to tune its weights, and to judge it."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from rapidfuzz.distance import LCSseq

from jiboo.ctc.bilingual import BilingualDecoder
from jiboo.ctc.decoder import Decoder
from jiboo.ctc.emissions import Emissions
from jiboo.ctc.search import Weights
from jiboo.recogniser import Word
from jiboo.scoring import Change, Rate, Tally, character_tally, error_rate, letters, paired_change
from jiboo.translator import Translator
from jiboo.wording import in_mandarin, running_text
from jiboo.workers import in_order
from jiboo_trainer.corpora import Utterance
from jiboo_trainer.evaluation.wording import rate_text, with_interval

HEADER = ("With no guide", "Before", "After", "Change (95% interval)")

_STRIDES = {"syllable": 1.0, "language": 0.2, "tone": 0.3}
_MANDARIN_STRIDE = {"mandarin": 1.0}
_MOST_STRIDES = 3
_FEWEST_TO_TUNE = 150  # lines
_LEAST_GAIN = 0.002  # of the cost; less is chance
_SCENES = 30  # neighbouring lines share their voices and their music, so they are resampled together

Outcome = Literal["better", "unproven", "worse"]


class Errors(NamedTuple):
    """A tally for each line that has the text to tell."""

    mandarin: list[Tally]
    missed: list[Tally]  # characters of the subtitle that the translation does not have in order
    hokkien: list[Tally]

    @property
    def cost(self) -> int:
        """Edit distance alone would reward a pack for saying nothing where speech is hard."""
        return sum(tally.errors for tallies in self for tally in tallies)


def heard_in(emissions: Sequence[Emissions], decoder: Decoder) -> list[tuple[Word, ...]]:
    return [each.words for each in in_order(decoder.decode, zip(emissions))]


def errors(lines: Sequence[Utterance], heard: Sequence[Sequence[Word]], translator: Translator) -> Errors:
    found = Errors([], [], [])
    for line, words in zip(lines, heard, strict=True):
        if line.text:
            found.hokkien.append(character_tally(line.text, running_text(words)))
        if subtitle := letters(line.translation):
            shown = in_mandarin(words, lambda text: translator.translate(text.removesuffix("，")))
            found.mandarin.append(character_tally(subtitle, shown))
            found.missed.append(
                Tally(len(subtitle) - LCSseq.similarity(subtitle, letters(shown)), len(subtitle))
            )
    return found


def tune(decoder: Decoder, measure: Callable[[], Errors]) -> Errors:
    """Move the decoder's weights, one at a time, for as long as that clearly helps."""
    if len((best := measure()).mandarin) < _FEWEST_TO_TUNE:
        return best
    for name, stride in (
        _STRIDES | (_MANDARIN_STRIDE if isinstance(decoder, BilingualDecoder) else {})
    ).items():
        start = decoder.weights
        for step in stride, -stride:
            for _ in range(_MOST_STRIDES):
                kept = decoder.weights
                if (value := round(getattr(kept, name) + step, 3)) <= 0:
                    break
                _set(decoder, kept._replace(**{name: value}))
                if (tried := measure()).cost >= (1 - _LEAST_GAIN) * best.cost:
                    _set(decoder, kept)
                    break
                best = tried
            if decoder.weights != start:
                break
    return best


def _set(decoder: Decoder, weights: Weights) -> None:
    decoder.weights = weights
    if isinstance(decoder, BilingualDecoder):
        decoder.mandarin.weights = weights


class Figure(NamedTuple):
    name: str
    before: Rate
    after: Rate
    change: Change

    @classmethod
    def of(cls, name: str, before: Sequence[Tally], after: Sequence[Tally]) -> "Figure":
        scenes = [at * _SCENES // len(before) for at in range(len(before))]
        return cls(name, error_rate(before), error_rate(after), paired_change(before, after, scenes))

    @property
    def surely_falls(self) -> bool:
        return self.change.points < 0 and self._is_sure

    @property
    def surely_rises(self) -> bool:
        return self.change.points > 0 and self._is_sure

    @property
    def _is_sure(self) -> bool:
        interval = self.change.interval
        return interval is not None and interval[0] * interval[1] > 0 and self.change.is_significant

    @property
    def cells(self) -> list[str]:
        return [self.name, rate_text(self.before), rate_text(self.after), with_interval(self.change)]


class Verdict(NamedTuple):
    outcome: Outcome
    rows: list[list[str]]  # under HEADER


def judge(before: Errors, after: Errors, frozen: Errors | None) -> Verdict:
    """`frozen` is the new pack with the old translator, if it has a new one."""
    mandarin = Figure.of("Mandarin CER", before.mandarin, after.mandarin)
    shown = [Figure.of("Mandarin CER, translator frozen", before.mandarin, frozen.mandarin)] if frozen else []
    guards = [Figure.of("Subtitle characters missed", before.missed, after.missed)]
    if before.hokkien:
        guards.append(Figure.of("Hokkien CER, reviewed cues", before.hokkien, after.hokkien))
    outcome: Outcome = "better" if mandarin.surely_falls else "unproven"
    if mandarin.change.points > 0 or any(figure.surely_rises for figure in guards):
        outcome = "worse"
    return Verdict(outcome, [figure.cells for figure in (mandarin, *shown, *guards)])
