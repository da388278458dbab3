"""What a pack can say of speech whose words are known: when each was said, and whether at all."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from jiboo.ctc import CtcRecogniser
from jiboo.language_codes import are_one
from jiboo.languages import UNKNOWN, Language
from jiboo.letters import matching
from jiboo.letters.matching import Fit
from jiboo.letters.recogniser import LetterRecogniser
from jiboo.pieces import pieces
from jiboo.pipeline import Pipeline
from jiboo.recogniser import Character, Span, Word
from jiboo.recognisers import quickest
from jiboo.scoring import letters
from jiboo.script import Script
from jiboo.script_timing import ScriptTiming
from jiboo.settings import project_settings
from jiboo.textfile import some
from jiboo.toolkit import Toolkit, Toolkits
from jiboo.whisper.placing import Placer
from jiboo.workers import in_order
from jiboo_trainer.recordings import line_search
from jiboo_trainer.recordings.segments import Segment, of_words

NO_MODEL = "none"
LONGEST_MS = 28_000  # that every encoder can hear at once, with a margin on each side


class Heard(NamedTuple):
    characters: tuple[Character, ...]  # the text's own, with their times
    fit: Fit


class Ear(ABC):
    can_time_lines = True
    least_score: float

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline

    @abstractmethod
    def hear(self, span: Span, text: str) -> Heard: ...

    def can_tell(self, fits: Sequence[Fit]) -> bool:
        return True

    def mismatched(self, fits: Sequence[Fit]) -> set[int]:
        """The numbers of those that do not say what their text does."""
        return {number for number, fit in enumerate(fits) if fit.score < self.least_score}

    def lines(self, spans: Iterable[Span], script: Script, notes: list[str]) -> Iterator[tuple[int, Segment]]:
        """Where an untimed transcript was said, with the number of each segment's line."""
        return iter(())


class _Syllables(Ear):
    least_score = -7.0  # for each syllable; one that is left unsaid costs 13

    def __init__(self, pipeline: Pipeline, recogniser: CtcRecogniser) -> None:
        super().__init__(pipeline)
        self._model, self._placer = recogniser.model, Placer(pipeline.speller)

    def hear(self, span: Span, text: str) -> Heard:
        emissions, written = self._model.listen(span.samples), pieces(" ".join(text.split()))
        placed = self._placer.place(emissions, span.start_ms, written) if written else []
        score = self._placer.likelihood(emissions, written) / max(len(written), 1)
        heard = tuple(Character(each.piece.said, each.start_ms, each.end_ms, 1.0) for each in placed)
        return Heard(heard, Fit(score, None))

    def lines(self, spans: Iterable[Span], script: Script, notes: list[str]) -> Iterator[tuple[int, Segment]]:
        timing = ScriptTiming(script, self.pipeline.speller)
        heard = in_order(lambda span: self.pipeline.words(span, quickly=True), ((span,) for span in spans))
        words, number = list[Word](), 0
        for word in timing.words((word for its in heard for word in its), notes.append):
            if words and (timing.line != number or words[-1].ends_line):
                yield from ((number, segment) for segment in of_words(words, is_transcript=True))
                words = []
            words.append(word)
            number = timing.line
        yield from ((number, segment) for segment in of_words(words, is_transcript=True))


class _Letters(Ear):
    def __init__(self, pipeline: Pipeline, recogniser: LetterRecogniser) -> None:
        super().__init__(pipeline)
        self._recogniser = recogniser

    def hear(self, span: Span, text: str) -> Heard:
        decoder, emissions = self._recogniser.decoder, self._recogniser.listen(span.samples)
        words = decoder.align(emissions, text, span.start_ms).words
        heard = (replace(each, confidence=1.0) for w in self.pipeline.written(words) for each in w.characters)
        return Heard(tuple(heard), matching.fit(decoder, emissions, text))

    def can_tell(self, fits: Sequence[Fit]) -> bool:
        return matching.least_agreement(fits) is not None

    def mismatched(self, fits: Sequence[Fit]) -> set[int]:
        return set(matching.mismatched(fits))

    def lines(self, spans: Iterable[Span], script: Script, notes: list[str]) -> Iterator[tuple[int, Segment]]:
        decoder, listen = self._recogniser.decoder, self._recogniser.listen
        heard = in_order(lambda span: (span.start_ms, listen(span.samples)), ((span,) for span in spans))
        parts = [(n, part) for n, line in enumerate(script.lines, 1) for part in line_search.parts(line)]
        spelt = [decoder.alphabet.spell(decoder.orthography.normalise(part)) for _, part in parts]
        emissions = [(start_ms, decoder.alphabet.written(scores)) for start_ms, scores in heard]
        placed = line_search.place(emissions, spelt, decoder.step_ms)
        for (number, part), times in zip(parts, placed, strict=True):
            if times:
                yield number, Segment(*times, part)
        if unheard := [str(number) for (number, _), times in zip(parts, placed, strict=True) if not times]:
            notes.append(f"{script.path}: text was not heard on line {some(list(dict.fromkeys(unheard)))}")


class _Writer(Ear):
    """A model that can only write, so the text is compared with what it writes."""

    can_time_lines, least_score = False, 0.35

    def hear(self, span: Span, text: str) -> Heard:
        words = self.pipeline.words(span)
        score = Levenshtein.normalized_similarity(letters(text), letters("".join(w.text for w in words)))
        return Heard((), Fit(score, None))


class Models:
    """The pack for each recording: the one that was named, or else that of its folder's jiboo.toml."""

    def __init__(self, named: str | None, writes: str | None) -> None:
        self.named, self._writes, self._toolkits = named, writes, Toolkits()
        self._ear: Ear | None = None

    def toolkit(self, folder: Path, spoken: Language | None) -> Toolkit | None:
        """None if it is for another language. The starter is not taken for one that has no name."""
        if self.named == NO_MODEL:
            return None
        settings = project_settings(folder).overridden({"model": self.named, "model_writes": self._writes})
        toolkit = self._toolkits.open(settings)
        heard, is_chosen = toolkit.languages.spoken, bool(self.named) or settings.model != "starter"
        if spoken is None or are_one(spoken.code, heard.code) or spoken.code == heard.code:
            return toolkit
        return (
            toolkit
            if is_chosen and spoken.han == heard.han and (spoken.code == UNKNOWN or self.named)
            else None
        )

    def ear(self, toolkit: Toolkit) -> Ear:
        pipeline = toolkit.models.pipeline
        if not self._ear or self._ear.pipeline is not pipeline:
            match quickest(pipeline.recogniser):
                case CtcRecogniser() as recogniser:
                    self._ear = _Syllables(pipeline, recogniser)
                case LetterRecogniser() as recogniser:
                    self._ear = _Letters(pipeline, recogniser)
                case _:
                    self._ear = _Writer(pipeline)
        return self._ear
