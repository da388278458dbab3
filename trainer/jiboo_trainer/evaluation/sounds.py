"""What an evaluation shows of another language: its sounds, and the recordings to doubt."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import NamedTuple

from jiboo.letters.matching import Fit, least_agreement, mismatched
from jiboo.scoring import Rate, SignedRanks, error_rate, signed_ranks
from jiboo_trainer.evaluation.phonemes import PhonemeErrors, by_class, by_phoneme
from jiboo_trainer.evaluation.results import Evaluation, Trial

FEWEST_MODELS = 6  # with fewer, no result has a p under 0.05


class ClassTest(NamedTuple):
    """Whether one class has more or fewer errors than all the other phonemes, model after model."""

    decoding: str
    kind: str
    models: int
    lower_in: int  # so many of them
    points: float  # the median of its rate less theirs
    test: SignedRanks


class Doubt(NamedTuple):
    model: str
    utterance: int
    fit: Fit
    heard: str


@dataclass
class Sounds:
    evaluation: Evaluation

    @cached_property
    def phonemes(self) -> dict[Trial, list[PhonemeErrors]]:
        return {
            trial: by_phoneme(trial.alignments("phonemes"), trial.orthography)
            for trial in self.evaluation.trials
            if trial.orthography
        }

    @cached_property
    def class_rates(self) -> dict[Trial, dict[str, Rate]]:
        return {
            trial: {
                kind: error_rate(tallies, self.evaluation.groups(trial.outcomes))
                for kind, tallies in by_class(trial.alignments("phonemes"), trial.orthography).items()
            }
            for trial in self.evaluation.trials
            if trial.orthography
        }

    @cached_property
    def classes(self) -> dict[str, int]:
        """With how often each was said."""
        counts: dict[str, int] = {}
        for trial, rates in self.class_rates.items():
            for kind in rates:
                counts.setdefault(kind, sum(each.said for each in self.phonemes[trial] if each.kind == kind))
        return counts

    @cached_property
    def tests(self) -> list[ClassTest]:
        """For each way of decoding that several models share. A pack counts once, under any name."""
        differences: defaultdict[tuple[str, str], dict[str, float]] = defaultdict(dict)
        for trial, phonemes in self.phonemes.items():
            for kind, rate in self.class_rates[trial].items():
                rest = [each for each in phonemes if each.kind != kind]
                if trial.guide == "none" and (said := sum(each.said for each in rest)):
                    others = 100 * sum(each.mistaken.total() for each in rest) / said
                    differences[trial.decoding, kind][trial.model.sha256] = rate.percent - others
        return [
            ClassTest(
                *key, len(points), sum(each < 0 for each in points), median(points), signed_ranks(points)
            )
            for key, by_model in differences.items()
            if len(points := list(by_model.values())) > 1
        ]

    @cached_property
    def doubts(self) -> list[Doubt]:
        return [
            Doubt(trial.model.name, number, trial.fits[number], trial.outcomes[number].heard.text)
            for trial in self.evaluation.trials
            for numbers in [list(trial.fits)]
            for number in map(numbers.__getitem__, mismatched(list(trial.fits.values())))
        ]

    def notes(self) -> Iterator[str]:
        if self.tests and max(each.models for each in self.tests) < FEWEST_MODELS:
            yield f"The Wilcoxon test needs {FEWEST_MODELS} models before its p can be under 0.05."
        doubting = {each.model for each in self.doubts}
        for trial in self.evaluation.trials:
            name, fits = trial.model.name, list(trial.fits.values())
            if fits and least_agreement(fits) is None:
                yield f"{name} hears too little, or too few recordings, to tell which have the wrong text."
            elif fits and name not in doubting:
                yield f"{name} finds no recording that does not match its transcript."
        if doubting:
            yield "Recordings that may not match their transcript are scored all the same."
