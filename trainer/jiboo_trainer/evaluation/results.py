"""What an evaluation found, and the figures that follow from it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from jiboo.letters.matching import Fit
from jiboo.orthography import Orthography
from jiboo.scoring import Alignment, Change, Rate, Tally, error_rate, paired_change, tally
from jiboo_trainer.corpora import Utterance
from jiboo_trainer.evaluation.conditions import Condition
from jiboo_trainer.evaluation.decoding import Decoded
from jiboo_trainer.evaluation.listeners import Heard
from jiboo_trainer.evaluation.measures import MEASURES
from jiboo_trainer.evaluation.wording import counted

FEWEST_SPEAKERS = 20  # to resample; with fewer, their intervals are themselves unreliable
UNNAMED = "(unnamed)"


class Model(NamedTuple):
    name: str  # as the user gave it
    sha256: str
    language: str  # that it writes
    device: str


class Outcome(NamedTuple):
    guide: str
    heard: Heard
    alignments: dict[str, Alignment]  # by measure


class Attention(NamedTuple):
    utterance: int
    characters: list[str]
    tokens: dict[str, list[str]]  # of the guide, by language
    weights: dict[str, list[list[float]]]  # [characters, tokens], by language


@dataclass(eq=False)
class Trial:
    """One model under one condition."""

    model: Model
    guide: Condition
    decoded: Decoded[Heard]
    outcomes: dict[int, Outcome]  # by utterance
    gates: dict[str, list[float]] = field(default_factory=dict)  # of each branch, in each layer
    attention: list[Attention] = field(default_factory=list)
    # These are for a language other than Hokkien.
    orthography: Orthography | None = None
    decoding: str = ""
    fits: dict[int, Fit] = field(default_factory=dict)  # by utterance, in a letter model's first trial

    @property
    def setting(self) -> str:
        if self.decoding and self.guide != "none":
            return f"{self.guide} guide"
        return self.decoding or self.guide

    @property
    def label(self) -> str:
        guide = f"{'no' if self.guide == 'none' else self.guide} guide"
        return f"{self.model.name}, {self.setting if self.decoding else guide}"

    def alignments(self, measure: str) -> list[Alignment]:
        return [outcome.alignments.get(measure, []) for outcome in self.outcomes.values()]

    @cached_property
    def tallies(self) -> dict[str, dict[int, Tally]]:
        """By measure, and then by utterance."""
        found: dict[str, dict[int, Tally]] = {measure: {} for measure in MEASURES}
        for number, outcome in self.outcomes.items():
            for measure, alignment in outcome.alignments.items():
                found[measure][number] = tally(alignment)
        return {measure: tallies for measure, tallies in found.items() if tallies}

    def confusions(self, measure: str) -> Counter[tuple[str, str]]:
        pairs = (pair for alignment in self.alignments(measure) for pair in alignment)
        return Counter((said, heard) for said, heard in pairs if said != heard)


class Comparison(NamedTuple):
    before: Trial
    after: Trial
    changes: dict[str, Change]  # by measure

    @property
    def verdict(self) -> str:
        change = self.changes["characters"]
        return ("better" if change.points < 0 else "worse") if change.is_significant else "no clear change"


@dataclass
class Evaluation:
    corpus: str
    utterances: Sequence[Utterance]
    trials: list[Trial]
    notes: list[str]  # whatever a reader needs to take the figures rightly

    @cached_property
    def speakers(self) -> dict[str, list[int]]:
        """Each one's utterances. Empty if the corpus names no speaker."""
        found = defaultdict(list)
        for number, utterance in enumerate(self.utterances):
            found[utterance.speaker or UNNAMED].append(number)
        return {} if set(found) == {UNNAMED} else dict(sorted(found.items()))

    @property
    def extent(self) -> str:
        minutes = max(trial.decoded.audio_s for trial in self.trials) / 60
        speakers = f", {counted(len(self.speakers), 'speaker')}" if self.speakers else ""
        return f"{counted(len(self.utterances), 'utterance')}, {minutes:.1f} minutes{speakers}"

    @property
    def varied(self) -> str:
        """What tells one model's trials apart."""
        return "Decoding" if any(trial.decoding for trial in self.trials) else "Guide"

    @property
    def resampled(self) -> str:
        return "speakers" if len(self.speakers) >= FEWEST_SPEAKERS else "utterances"

    @cached_property
    def measures(self) -> list[str]:
        return [measure for measure in MEASURES if any(measure in trial.tallies for trial in self.trials)]

    @cached_property
    def rates(self) -> dict[Trial, dict[str, Rate]]:
        return {
            trial: {
                measure: error_rate(list(tallies.values()), self.groups(tallies))
                for measure, tallies in trial.tallies.items()
            }
            for trial in self.trials
        }

    @cached_property
    def speaker_rates(self) -> dict[Trial, dict[str, dict[str, Rate]]]:
        """By trial, speaker and measure."""
        return {
            trial: {
                speaker: {
                    measure: error_rate(own)
                    for measure, tallies in trial.tallies.items()
                    if (own := [tallies[number] for number in numbers if number in tallies])
                }
                for speaker, numbers in self.speakers.items()
            }
            for trial in self.trials
        }

    @cached_property
    def comparisons(self) -> list[Comparison]:
        return [self._compare(*pair) for pair in combinations(self.trials, 2) if self._comparable(*pair)]

    def _comparable(self, before: Trial, after: Trial) -> bool:
        """A model's first condition with each of its others, and two models under one condition."""
        if before.model == after.model:
            return self.is_first(before)
        alike = before.setting == after.setting or (self.is_first(before) and self.is_first(after))
        if before.orthography or after.orthography:
            return alike and before.orthography == after.orthography
        return alike and before.model.language == after.model.language

    def is_first(self, trial: Trial) -> bool:
        return trial is next(each for each in self.trials if each.model == trial.model)

    def _compare(self, before: Trial, after: Trial) -> Comparison:
        changes = {
            measure: paired_change(
                list(old.values()), list(after.tallies[measure].values()), self.groups(old)
            )
            for measure, old in before.tallies.items()
        }
        return Comparison(before, after, changes)

    def groups(self, numbers: Collection[int]) -> list[str | int] | None:
        """One speaker's errors go together, so an interval from single utterances would be too narrow."""
        if self.resampled == "utterances":
            return None
        return [self.utterances[number].speaker or number for number in numbers]
