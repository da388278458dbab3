"""All that is found out about a target and its sources."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from jiboo import textfile
from jiboo.errors import UsageError
from jiboo.recogniser import Floats
from jiboo_trainer.ranking import acoustic
from jiboo_trainer.ranking.candidates import Candidate
from jiboo_trainer.ranking.correlation import FEWEST, Correlation
from jiboo_trainer.ranking.measures import Figure, Measure, overall
from jiboo_trainer.ranking.results import Results
from jiboo_trainer.ranking.shortlist import Guess, guess_for
from jiboo_trainer.ranking.speech import Clip
from jiboo_trainer.ranking.typology import FEWEST_FEATURES, JOINED, KINDS, Typology

SHORTLISTED = 10
_FEW_SPEAKERS, _FEW_CLIPS = 5, 20


@dataclass(frozen=True)
class Sound:
    """One encoder's similarities between all the languages that have speech, of which the target is first."""

    name: str
    model: str
    is_centred: bool
    labels: list[str]
    similarities: Floats  # [languages, languages, layers]

    def measure(self, layer: int | None = None) -> Measure:
        """Of one layer, or the mean of all."""
        values = self.similarities[0].mean(1) if layer is None else self.similarities[0, :, layer]
        figures = dict(zip(self.labels[1:], map(Figure, values[1:].tolist()), strict=True))
        return Measure(self.name if layer is None else f"{self.name}:{layer}", figures)

    @property
    def layers(self) -> list[Measure]:
        """None if it has only one, as ECAPA does."""
        count = self.similarities.shape[2]
        return [self.measure(layer) for layer in range(count if count > 1 else 0)]


@dataclass
class Ranking:
    target: Candidate
    sources: Sequence[Candidate]
    by: str = "overall"
    typology: Typology | None = None
    results: Results | None = None
    clips: dict[str, list[Clip]] = field(default_factory=dict)  # by label, the target's first
    embeddings: dict[str, dict[str, Floats]] = field(default_factory=dict)  # by model, then as the clips are
    identifier: str = ""
    guesses: list[Guess] = field(default_factory=list)

    @cached_property
    def sounds(self) -> list[Sound]:
        found = []
        for number, (model, each) in enumerate(self.embeddings.items(), 1):
            suffix = str(number) * (number > 1)
            found.append(Sound(f"acoustic{suffix}", model, False, [*each], acoustic.similarities(each)))
            if len(each) > 2:  # two languages lie on opposite sides of their centre, however alike they are
                centred = acoustic.similarities(acoustic.centred(each))
                found.append(Sound(f"centred{suffix}", model, True, [*each], centred))
        return found

    @cached_property
    def measures(self) -> dict[str, Measure]:
        """By name, those that have a figure for any source. Single layers are in `sounds`."""
        guessed = {each.label: guess_for(each.language, self.guesses) for each in self.sources}
        identified = Measure(
            "identifier", {key: Figure(each.posterior) for key, each in guessed.items() if each}
        )
        linguistic = {each.name: each for each in self._linguistic()}
        together = overall(
            (
                [identified],
                [each.measure() for each in self.sounds if each.is_centred],
                [linguistic[kind] for kind in KINDS],
            ),
            (each.label for each in self.sources),
        )
        every = together, identified, *(each.measure() for each in self.sounds), *linguistic.values()
        return {each.name: each for each in every if each.figures}

    def _linguistic(self) -> Iterator[Measure]:
        typology = self.typology
        compared = {each.label: typology.compare(each.language) for each in self.sources} if typology else {}
        for kind in (*KINDS, JOINED):
            found = {label: each[kind] for label, each in compared.items() if kind in each}
            yield Measure(kind, {label: Figure(each.cosine, each.features) for label, each in found.items()})
            distances = {label: Figure(each.hamming, each.features) for label, each in found.items()}
            yield Measure(f"{kind}-hamming", distances, is_distance=True)

    @cached_property
    def places(self) -> dict[Candidate, int | None]:
        """The closest first. Equals share a place, and a source with no sound figure has none."""
        if self.by not in self.measures and self.by != "overall":
            raise UsageError(f"cannot order by {self.by}: no source has such a figure")
        standings = self.measures[self.by].standings() if self.by in self.measures else {}
        return {
            each: 1 + sum(other > standings[each.label] for other in standings.values())
            if each.label in standings
            else None
            for each in sorted(self.sources, key=lambda each: -standings.get(each.label, -1))
        }

    @property
    def shortlist(self) -> dict[Guess, list[str]]:
        """With the labels of the sources that each stands for."""
        others = [each for each in self.guesses if not each.language.is_same(self.target.language)]
        return {
            guess: [each.label for each in self.sources if guess_for(each.language, self.guesses) == guess]
            for guess in others[:SHORTLISTED]
        }

    @cached_property
    def correlations(self) -> dict[str, Mapping[str, Correlation | None]]:
        """By measure, and then by column of the results."""
        if not self.results:
            return {}
        return {
            measure.name: {column: measure.correlation(each) for column, each in self.results.errors.items()}
            for measure in (
                *self.measures.values(),
                *(each for sound in self.sounds for each in sound.layers),
            )
        }

    def speakers(self, label: str) -> int | None:
        return len({clip.within.speaker for clip in self.clips[label]} - {""}) or None

    def seconds(self, label: str) -> float:
        return sum(clip.length_ms for clip in self.clips[label]) / 1000

    @property
    def notes(self) -> list[str]:
        """What the figures lack, and why."""
        notes = [*self._speech_notes(), *self._typology_notes()]
        if self.results:
            notes += self.results.notes
            if any(None in each.values() for each in self.correlations.values()):
                notes.append(f"A correlation needs {FEWEST} sources whose figures and errors differ.")
        return notes

    def _speech_notes(self) -> Iterator[str]:
        if not self.target.corpus:
            yield f"No speech was named for {self.target.label}, so nothing was listened to."
            return
        if silent := [each.label for each in self.sources if not each.corpus]:
            yield f"No speech was named for {textfile.some(silent)}."
        if few := [
            label
            for label, clips in self.clips.items()
            if len(clips) < _FEW_CLIPS or (self.speakers(label) or _FEW_SPEAKERS) < _FEW_SPEAKERS
        ]:
            yield (
                f"With under {_FEW_CLIPS} clips or {_FEW_SPEAKERS} speakers, the sound may be that of "
                f"a few voices more than of the language: {textfile.some(few)}."
            )
        if own := next((each for each in self.guesses if each.language.is_same(self.target.language)), None):
            yield f"The identifier knows {own.language.name} itself, and gives it {own.posterior:.1%}."

    def _typology_notes(self) -> Iterator[str]:
        if not (typology := self.typology):
            yield "The linguistic figures need the databases, named with --typology; see docs/ranking.md."
            return
        for kind in KINDS:
            if kind not in typology.databases:
                yield f"The folder of databases has none for {kind}."
            elif typology.lacks_target(kind):
                name = typology.databases[kind].name
                yield f"{name} has nothing on {self.target.language.name}, so {kind} is left out."
        if not all(figure.is_sound for each in self.measures.values() for figure in each.figures.values()):
            yield f"A figure in brackets rests on under {FEWEST_FEATURES} features, and is not used."
