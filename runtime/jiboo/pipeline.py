"""From a stream of audio to finished cues. Every stage takes and yields a stream, so memory is flat."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING

from jiboo.cue import Cue
from jiboo.layout import Layout
from jiboo.pack import Pack
from jiboo.pairing import Pairing
from jiboo.profile import Profile
from jiboo.recogniser import SAMPLES_PER_MS, Floats, GuideCue, Recogniser, Span, Word
from jiboo.speech import SpeechDetector
from jiboo.timing import Timing
from jiboo.workers import in_order

if TYPE_CHECKING:
    from jiboo.translator import Translator


class Pipeline:
    """One pipeline serves any number of files. Each model is loaded when it is first needed."""

    def __init__(self, pack: Pack, profile: Profile | None = None) -> None:
        self.pack = pack
        self.profile = profile or Profile.read()

    def cues(
        self, audio: Iterable[Floats], guide: Sequence[GuideCue] = (), frame_rate: Fraction | None = None
    ) -> Generator[Cue, None, None]:
        """`audio` is consecutive blocks of mono 16 kHz samples, of any size, starting at time 0."""
        measured, pairing = _Measured(audio), Pairing(guide)
        spans = self.detector.spans(measured)
        jobs = ((self.recogniser, span, pairing.during(span)) for span in spans)
        with closing(in_order(_recognise, jobs)) as heard:
            words = (word for span_words in heard for word in span_words)
            spoken = Layout(self.profile, lambda text: self.translator.translate(text)).cues(words, pairing)
            yield from Timing(self.profile, frame_rate).cues(spoken, measured.length_ms)

    @cached_property
    def detector(self) -> SpeechDetector:
        return SpeechDetector(self.pack.path("speech_detector"))

    @cached_property
    def recogniser(self) -> Recogniser:
        from jiboo.ctc import CtcRecogniser

        return CtcRecogniser(self.pack)

    @cached_property
    def translator(self) -> "Translator":
        from jiboo.translator import Translator

        return Translator(self.pack.path("translator"))


def _recognise(recogniser: Recogniser, span: Span, guide: Sequence[GuideCue]) -> tuple[Word, ...]:
    return recogniser.recognise([span], [guide if recogniser.takes_guide else ()])[0].words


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
