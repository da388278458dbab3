"""Trying each model on the chosen utterances under each condition."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from jiboo import devices
from jiboo.errors import UsageError
from jiboo.languages import Language
from jiboo.letters.recogniser import LetterRecogniser
from jiboo.orthography import Orthography
from jiboo.pack import Pack
from jiboo.recogniser import Recogniser, Span
from jiboo.recognisers import LETTERS, open_recogniser
from jiboo.speech import SpeechDetector
from jiboo.whisper.recogniser import WhisperRecogniser
from jiboo_trainer.corpora import MANDARIN, read_audio
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.evaluation.conditions import CONDITIONS, OWN_DECODING, Condition
from jiboo_trainer.evaluation.decoding import Decoded, decode
from jiboo_trainer.evaluation.letter_settings import Decodings, decode_each
from jiboo_trainer.evaluation.listeners import Heard, Listener, as_guide, takes_guide
from jiboo_trainer.evaluation.measures import Segmenter, alignments, segmenter
from jiboo_trainer.evaluation.phonemes import phoneme_alignment
from jiboo_trainer.evaluation.results import Attention, Evaluation, Model, Outcome, Trial
from jiboo_trainer.evaluation.selection import Selection, reference, scored_as
from jiboo_trainer.evaluation.spelt import text_alignments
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
    decodings: Decodings = field(default_factory=Decodings)  # for letter models
    orthography: Orthography | None = None  # in place of each pack's own
    _notes: list[str] = field(default_factory=list, init=False)

    def evaluate(self) -> Evaluation:
        selection = self.selection
        for condition in self.conditions:
            if not selection.allows(condition):
                raise TrainingError(f"{selection.name}: has too little Mandarin for --guide {condition}")
        has_letters = any(pack.component("recogniser").kind == LETTERS for pack in self.packs.values())
        if (self.decodings.wanted or self.decodings.text) and not has_letters:
            raise UsageError("--decoding and --text are for letter models, and none of these is one")
        if self.orthography and all(Language.of(pack).is_hokkien for pack in self.packs.values()):
            raise UsageError("--orthography is for models of other languages than Hokkien")
        for name in self.packs:
            if not self._scored(name):
                raise TrainingError(f"{selection.name}: no chosen utterance can score {name}; raise --limit")
        chosen = {name: devices.choose(self.device, pack) for name, pack in self.packs.items()}
        trials = [trial for name, device in chosen.items() for trial in self._try(name, device)]
        notes = [*selection.notes, *selection.guide_notes({trial.guide for trial in trials}), *self._notes]
        notes += self.decodings.notes
        return Evaluation(selection.name, selection.utterances, trials, list(dict.fromkeys(notes)))

    def _scored(self, name: str) -> list[int]:
        language = scored_as(self.packs[name])
        return [number for number, each in enumerate(self.selection.utterances) if reference(each, language)]

    def _try(self, name: str, device: devices.Device) -> Iterable[Trial]:
        pack = self.packs[name]
        self.reporter.say(f"Decoding with {name}" + f" on {device.note}" * bool(device.note))
        recogniser = open_recogniser(pack, device=device)
        model = Model(name, pack.sha256, pack.language, str(device))
        if lacking := len(self.selection.utterances) - len(self._scored(name)):
            self._notes.append(f"{name} has nothing to be scored against in {counted(lacking, 'utterance')}.")
        if Language.of(pack).is_hokkien:
            return self._hokkien(model, recogniser)
        if isinstance(recogniser, LetterRecogniser):
            return self._letters(model, recogniser)
        results = self._decoded(name, recogniser)
        return [self._spelt(Trial(model, guide, results[guide], {}), OWN_DECODING) for guide in results]

    def _guides(self, name: str, condition: Condition) -> list[str]:
        return [self.selection.guides[condition][number] for number in self._scored(name)]

    def _decoded(self, name: str, recogniser: Recogniser) -> dict[Condition, Decoded[Heard]]:
        guides = {condition: self._guides(name, condition) for condition in self._taken(name, recogniser)}
        clips = read_audio(self.selection.utterances[number] for number in self._scored(name))
        return decode(Listener(recogniser, self.packs[name], self.bare), clips, guides, self.reporter)

    def _hokkien(self, model: Model, recogniser: Recogniser) -> Iterator[Trial]:
        name, is_mandarin = model.name, model.language == MANDARIN
        results, is_whisper = self._decoded(name, recogniser), isinstance(recogniser, WhisperRecogniser)
        self._notes += self._model_notes(name, is_whisper)
        is_spelt = not (is_mandarin or (is_whisper and self.bare))
        words = None if is_mandarin else self._words
        for condition, decoded in results.items():
            trial = Trial(model, condition, decoded, {})
            for number, guide, heard in self._heard(trial):
                said = self.selection.utterances[number]
                aligned = alignments(reference(said, model.language), said.roman * is_spelt, heard, words)
                trial.outcomes[number] = Outcome(guide, heard, aligned)
            if condition == "own":
                self._explain(trial, recogniser)
            yield trial

    def _letters(self, model: Model, recogniser: LetterRecogniser) -> list[Trial]:
        numbers = self._scored(model.name)
        utterances = [self.selection.utterances[number] for number in numbers]
        results, fits = decode_each(
            recogniser,
            SpeechDetector(self.packs[model.name].path("speech_detector")),
            self.decodings.decoders(model.name, recogniser.decoder),
            read_audio(utterances),
            [each.text for each in utterances],
            self.reporter,
        )
        trials = [self._spelt(Trial(model, "none", results[setting], {}), setting) for setting in results]
        trials[0].fits = {number: fit for number, fit in zip(numbers, fits, strict=True) if fit}
        return trials

    def _spelt(self, trial: Trial, decoding: str) -> Trial:
        """Scored under an orthography."""
        trial.orthography, trial.decoding = self._orthography(trial.model.name), decoding
        for number, guide, heard in self._heard(trial):
            texts = trial.orthography, self.selection.utterances[number].text, heard.text
            aligned = text_alignments(*texts) | {"phonemes": phoneme_alignment(*texts)}
            trial.outcomes[number] = Outcome(guide, heard, aligned)
        return trial

    def _heard(self, trial: Trial) -> Iterator[tuple[int, str, Heard]]:
        name = trial.model.name
        return zip(self._scored(name), self._guides(name, trial.guide), trial.decoded.heard, strict=True)

    def _orthography(self, name: str) -> Orthography:
        """One for all the models of a language, or their errors would not be the same things."""
        if self.orthography:
            return self.orthography
        first = next(
            each for each, pack in self.packs.items() if scored_as(pack) == scored_as(self.packs[name])
        )
        if (orthography := Orthography.of(self.packs[first])) != Orthography.of(self.packs[name]):
            self._notes.append(f"{name} is scored under the orthography of {first}, which is not its own.")
        return orthography

    def _taken(self, name: str, recogniser: Recogniser) -> list[Condition]:
        wanted = list(filter(self.selection.allows, self.conditions or CONDITIONS))
        if takes_guide(recogniser) or wanted == ["none"]:
            return wanted
        self._notes.append(f"{name} takes no guide.")
        return ["none"]

    @cached_property
    def _words(self) -> Segmenter:
        """One lexicon for all the models, or their words would not be the same things."""
        hokkien = (each for each in self.packs.items() if Language.of(each[1]).is_hokkien)
        name, pack = next(each for each in hokkien if each[1].language != MANDARIN)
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
        if self.packs[name].language == MANDARIN:
            yield f"{name} writes Mandarin and is scored against the Mandarin, so other wording is an error."
        if is_whisper and self.bare:
            yield "Whisper's own text is scored, with no help from the aligner."
        elif is_whisper:
            yield "A Whisper's aligner mends loops and inventions, as in subtitling; --bare scores it alone."
