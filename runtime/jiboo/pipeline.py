"""From a stream of audio to finished cues. Every stage takes and yields a stream, so memory is flat."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from jiboo import numerals
from jiboo.cue import Cue
from jiboo.devices import CPU, Device
from jiboo.disfluency import Cleaning
from jiboo.glossary import Glossary
from jiboo.languages import Languages
from jiboo.layout import Layout
from jiboo.lines import tidy
from jiboo.once import loaded_once
from jiboo.pack import Pack
from jiboo.pairing import Pairing
from jiboo.profile import Profile
from jiboo.recogniser import SAMPLE_RATE, SAMPLES_PER_MS, Floats, GuideCue, Recogniser, Span, Word
from jiboo.recognisers import gathered, open_recogniser, quickest
from jiboo.script import Script
from jiboo.separation.stage import Separation
from jiboo.speech import SpeechDetector
from jiboo.textfile import some
from jiboo.timing import Timing
from jiboo.voices.prints import Printer
from jiboo.voices.turns import Turns, carried
from jiboo.wording import written
from jiboo.workers import in_order

if TYPE_CHECKING:
    from jiboo.cache.recall import Ears, Recall
    from jiboo.ctc.speller import Speller
    from jiboo.translator import Translator
    from jiboo.voices.cast import Cast


class Pipeline:
    """One pipeline serves any number of files. Each model is loaded when it is first needed."""

    def __init__(
        self,
        pack: Pack,
        profile: Profile | None = None,
        glossary: Glossary | None = None,
        device: Device = CPU,
        separation: Separation | None = None,
    ) -> None:
        self.pack = pack
        self.languages = Languages.of(pack)
        self.profile = profile or Profile.read(script=self.languages.spoken.script)
        self.glossary = glossary
        self.device = device
        self.separation = separation or Separation()

    def cues(
        self,
        audio: Iterable[Floats],
        guide: Sequence[GuideCue] = (),
        frame_rate: Fraction | None = None,
        script: Script | None = None,
        note: Callable[[str], None] = lambda _: None,
        spans: Callable[[Iterable[Floats]], Iterable[Span]] | None = None,
        recall: Callable[[Span, Callable[[], tuple[Word, ...]]], tuple[Word, ...]] = lambda _, hear: hear(),
        cache: "Recall | None" = None,
        cast: "Cast | None" = None,
    ) -> Generator[Cue, None, None]:
        """`audio` is consecutive blocks of mono 16 kHz samples, of any size, starting at time 0.

        `note` is given each line that the user should see, such as which lines of the script were not
        spoken. A script for another recording raises `ScriptError` once all the audio has been heard.
        `spans` takes the detector's place, for audio in which speech has been found already.
        `recall` is given each span and the way to recognise it, and may know its words from an earlier run.
        `cache` knows speech that has been heard before, in this recording or another.
        `cast` hears the voice of every word, and can then say who speaks in each cue.
        """
        measured, pairing = _Measured(audio), Pairing(guide)
        found = self.gathered((spans or self.detector.spans)(measured))
        waiting = deque[Span]()  # for their words
        guided = ((span, pairing.during(span)) for span in _queued(found, waiting))
        jobs = ((span, partial(self._recognise, self.recogniser, span, over)) for span, over in guided)
        with closing(cache.words(guided, recall) if cache else in_order(recall, jobs)) as heard:
            turns, said = Turns(), ((waiting.popleft(), self.written(each)) for each in heard)
            words = (word for span, own in said for word in self.in_turns(span, own, turns, cast))
            spoken = self._scripted(words, pairing, script, note) if script else self.cleaned(words, pairing)
            yield from Timing(self.profile, frame_rate).cues(spoken, measured.length_ms)
        self.note_unreadable(note)

    def gathered(self, spans: Iterable[Span]) -> Iterator[Span]:
        """The same spans, for a recogniser that hears several at a time. Without any, it is not loaded."""
        if first := next(spans := iter(spans), None):
            yield from gathered(self.recogniser, chain([first], spans), self.separation.clean)

    def warm_up(self, *, quickly: bool = False) -> None:
        """Load the models that all speech needs, and their compiled code. `quickly` runs no slow model."""
        if not (quickly and getattr(self.recogniser, "guesses_times", False)):
            self.words(Span(0, np.zeros(SAMPLE_RATE // 4, np.float32)), quickly=quickly)
        self.printer.steps(np.zeros(SAMPLE_RATE // 4, np.float32))
        if self.languages.translation:
            self._translate("好")

    def ears(self) -> "Ears":
        """How a span is recognised, for the speech cache, which takes the steps one at a time."""
        from jiboo.cache.recall import Ears

        hearing = (
            self.pack.component("recogniser").checksums,
            self.device.ctranslate2,
            self.separation.identity,
        )
        decoding = self.pack.sha256, self.glossary and self.glossary.sha256
        return Ears(self.recogniser, self.separation.clean, hearing, decoding)

    def note_unreadable(self, note: Callable[[str], None]) -> None:
        if self.glossary and (terms := self.recogniser.unreadable_terms):
            has_readings = self.languages.spoken.romanised
            cause = (
                "need a reading before they can be heard" if has_readings else "cannot be heard by this model"
            )
            note(f"{self.glossary.path}: these terms {cause}: {some(terms)}")

    def words(self, span: Span, guide: Sequence[GuideCue] = (), *, quickly: bool = False) -> tuple[Word, ...]:
        """What is said in one span. `quickly` asks a Whisper pack's aligner alone."""
        recogniser = quickest(self.recogniser) if quickly else self.recogniser
        return self.written(self._recognise(recogniser, span, guide))

    def _recognise(self, recogniser: Recogniser, span: Span, guide: Sequence[GuideCue]) -> tuple[Word, ...]:
        clean = replace(span, samples=self.separation.clean(span.samples))
        return recogniser.recognise([clean], [guide if recogniser.takes_guide else ()])[0].words

    def written(self, heard: Sequence[Word]) -> tuple[Word, ...]:
        """One span's words, from the recogniser's form to the layout's."""
        return written(heard, self.languages.spoken)

    def in_turns(
        self, span: Span, words: Sequence[Word], turns: Turns, cast: "Cast | None" = None
    ) -> Sequence[Word]:
        """One span's words, marked where the voice changes. It is heard with its music, cached or not."""
        is_timed = not getattr(self.recogniser, "guesses_times", False)
        if not (words and (is_timed or cast)):
            return words
        prints = self.printer.words(span, words)
        if cast:
            cast.hear(words, prints)
        return turns.marked(words, prints) if is_timed else words

    def layout(self, *, sparing: bool = False) -> Layout:
        return Layout(self.profile, self._translate if self.languages.translation else None, sparing=sparing)

    def cleaned(self, words: Iterable[Word], pairing: Pairing, layout: Layout | None = None) -> Iterator[Cue]:
        """Cues that start and end with their speech."""
        layout, spoken = layout or self.layout(), self.languages.spoken
        words = numerals.whole(words) if spoken.han else words
        if not spoken.is_hokkien:  # a word said twice may be a plural, and only its grammar could tell
            cues = layout.cues(words, pairing)
            return (replace(cue, text=tidy(cue.text, self.profile)) for cue in cues)
        cleaning = Cleaning()
        return map(cleaning.restored, layout.cues(cleaning.words(words), pairing))

    def _scripted(
        self, words: Iterable[Word], pairing: Pairing, script: Script, note: Callable[[str], None]
    ) -> Iterator[Cue]:
        from jiboo.script_timing import ScriptTiming

        timed = numerals.whole(carried(words, partial(ScriptTiming(script, self.speller).words, note=note)))
        layout = Layout(replace(self.profile, comma=""), self._translate)  # a script has its own commas
        for cue in layout.cues(timed, pairing):
            yield replace(cue, text=tidy(cue.text, self.profile), roman=cue.roman.rstrip(","))

    def _translate(self, text: str) -> str:
        return self.translator.translate(text, self.glossary)

    @loaded_once
    def detector(self) -> SpeechDetector:
        return SpeechDetector(self.pack.path("speech_detector"))

    @loaded_once
    def recogniser(self) -> Recogniser:
        return open_recogniser(self.pack, self.glossary, self.device)

    @loaded_once
    def printer(self) -> Printer:
        return Printer()

    @loaded_once
    def speller(self) -> "Speller":
        from jiboo.ctc.speller import Speller

        return Speller(self.pack, self.glossary)

    @loaded_once
    def translator(self) -> "Translator":
        from jiboo.translator import Translator

        return Translator(self.pack.path("translator"))


def _queued(spans: Iterable[Span], queue: deque[Span]) -> Iterator[Span]:
    for span in spans:
        queue.append(span)
        yield span


class _Measured:
    """Audio that knows how much of it has gone by."""

    def __init__(self, audio: Iterable[Floats]) -> None:
        self._audio, self._samples = audio, 0

    def __iter__(self) -> Iterator[Floats]:
        for block in self._audio:
            self._samples += len(block)
            yield block

    def length_ms(self) -> int:
        return self._samples // SAMPLES_PER_MS
