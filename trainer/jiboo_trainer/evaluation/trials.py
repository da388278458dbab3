"""Trying each model on the chosen utterances under each condition."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from jiboo import devices
from jiboo.pack import Pack
from jiboo.recogniser import Recogniser, Span
from jiboo.recognisers import open_recogniser
from jiboo.whisper.recogniser import WhisperRecogniser
from jiboo_trainer.corpora import MANDARIN, read_audio
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.evaluation.conditions import CONDITIONS, Condition
from jiboo_trainer.evaluation.decoding import decode
from jiboo_trainer.evaluation.listeners import as_guide, listener, takes_guide
from jiboo_trainer.evaluation.measures import Segmenter, alignments, segmenter
from jiboo_trainer.evaluation.results import Attention, Evaluation, Model, Outcome, Trial
from jiboo_trainer.evaluation.selection import Selection, reference
from jiboo_trainer.evaluation.wording import counted
from jiboo_trainer.progress import Reporter
from jiboo_trainer.sampling import spread

MOST_MAPS = 12
_LONGEST_MAPPED = 30  # characters


@dataclass
class Trials:
    selection: Selection
    packs: Mapping[str, Pack]  # by the name that the user gave
    reporter: Reporter
    conditions: Sequence[Condition] = ()  # none for all that the model and the corpus allow
    device: str = "auto"
    bare: bool = False
    _notes: list[str] = field(default_factory=list, init=False)

    def evaluate(self) -> Evaluation:
        selection = self.selection
        for condition in self.conditions:
            if not selection.allows(condition):
                raise TrainingError(f"{selection.name}: has too little Mandarin for --guide {condition}")
        for name in self.packs:
            if not self._scored(name):
                raise TrainingError(f"{selection.name}: no chosen utterance can score {name}; raise --limit")
        chosen = {name: devices.choose(self.device, pack) for name, pack in self.packs.items()}
        trials = [trial for name, device in chosen.items() for trial in self._try(name, device)]
        notes = [*selection.notes, *selection.guide_notes({trial.guide for trial in trials}), *self._notes]
        return Evaluation(selection.name, selection.utterances, trials, list(dict.fromkeys(notes)))

    def _scored(self, name: str) -> list[int]:
        language = self.packs[name].language
        return [number for number, each in enumerate(self.selection.utterances) if reference(each, language)]

    def _try(self, name: str, device: devices.Device) -> Iterator[Trial]:
        pack, utterances, numbers = self.packs[name], self.selection.utterances, self._scored(name)
        self.reporter.say(f"Decoding with {name}" + f" on {device.note}" * bool(device.note))
        recogniser = open_recogniser(pack, device=device)
        guides = {
            condition: [self.selection.guides[condition][number] for number in numbers]
            for condition in self._taken(name, recogniser)
        }
        clips = read_audio(utterances[number] for number in numbers)
        results = decode(listener(recogniser, pack, self.bare), clips, guides, self.reporter)

        is_whisper, is_mandarin = isinstance(recogniser, WhisperRecogniser), pack.language == MANDARIN
        self._notes += self._model_notes(name, is_whisper)
        is_spelt = not (is_mandarin or (is_whisper and self.bare))
        words = None if is_mandarin else self._words
        model = Model(name, pack.sha256, pack.language, str(device))
        for condition, decoded in results.items():
            trial = Trial(model, condition, decoded, {})
            for number, guide, heard in zip(numbers, guides[condition], decoded.heard, strict=True):
                said = utterances[number]
                aligned = alignments(reference(said, pack.language), said.roman * is_spelt, heard, words)
                trial.outcomes[number] = Outcome(guide, heard, aligned)
            if condition == "own":
                self._explain(trial, recogniser)
            yield trial

    def _taken(self, name: str, recogniser: Recogniser) -> list[Condition]:
        wanted = list(filter(self.selection.allows, self.conditions or CONDITIONS))
        if takes_guide(recogniser) or wanted == ["none"]:
            return wanted
        self._notes.append(f"{name} takes no guide.")
        return ["none"]

    @cached_property
    def _words(self) -> Segmenter:
        """One lexicon for all the models, or their words would not be the same things."""
        name, pack = next(each for each in self.packs.items() if each[1].language != MANDARIN)
        self._notes.append(f"Words are found by the lexicon of {name}, in the same way on both sides.")
        return segmenter(pack)

    def _explain(self, trial: Trial, recogniser: Recogniser) -> None:
        if explain := getattr(recogniser, "explain", None):
            utterances = self.selection.utterances
            guided = [number for number, outcome in trial.outcomes.items() if outcome.guide]
            short = [number for number in guided if len(utterances[number].text) <= _LONGEST_MAPPED]
            numbers = spread(short, MOST_MAPS) or guided[:1]
            for number, clip in zip(numbers, read_audio(utterances[n] for n in numbers), strict=True):
                span = Span(0, clip)
                found = explain(span, as_guide(span, trial.outcomes[number].guide))
                trial.gates = found.gates
                if found.characters:
                    trial.attention.append(Attention(number, found.characters, found.tokens, found.weights))

    def _model_notes(self, name: str, is_whisper: bool) -> Iterator[str]:
        if lacking := len(self.selection.utterances) - len(self._scored(name)):
            yield f"{name} has nothing to be scored against in {counted(lacking, 'utterance')}."
        if self.packs[name].language == MANDARIN:
            yield f"{name} writes Mandarin and is scored against the Mandarin, so other wording is an error."
        if is_whisper and self.bare:
            yield "Whisper's own text is scored, with no help from the aligner."
        elif is_whisper:
            yield "A Whisper's aligner mends loops and inventions, as in subtitling; --bare scores it alone."
