"""The text that a model makes of one clip."""

from collections.abc import Sequence
from typing import NamedTuple

from jiboo.hokkien import join_roman
from jiboo.languages import Language
from jiboo.pack import Pack
from jiboo.recogniser import MANDARIN, SAMPLES_PER_MS, Floats, GuideCue, Recogniser, Span
from jiboo.recognisers import gathered
from jiboo.speech import SpeechDetector
from jiboo.whisper import text
from jiboo.whisper.inventions import without_runaways
from jiboo.whisper.recogniser import WhisperRecogniser
from jiboo.whisper.unaligned import UnalignedRecogniser
from jiboo.whisper.writer import WINDOW_MS

_LONGEST = WINDOW_MS * SAMPLES_PER_MS  # of a clip that is heard whole


class Heard(NamedTuple):
    text: str
    roman: str = ""


def takes_guide(recogniser: Recogniser) -> bool:
    """For a model that writes Mandarin, the guide would be the answer."""
    return recogniser.takes_guide and recogniser.language != MANDARIN


def as_guide(span: Span, guide: str) -> list[GuideCue]:
    return [GuideCue(span.start_ms, span.end_ms, guide)] if guide else []


def spans_of(clip: Floats, detector: SpeechDetector) -> list[Span]:
    return [Span(0, clip)] if len(clip) <= _LONGEST else list(detector.spans([clip]))


class Listener:
    """As the pack subtitles or, if `bare`, as its Whisper writes with no help from the aligner."""

    def __init__(self, recogniser: Recogniser, pack: Pack, bare: bool = False) -> None:
        self._recogniser, self._bare = recogniser, bare
        self._detector, self._language = SpeechDetector(pack.path("speech_detector")), Language.of(pack)
        self._expected: dict[int, Span] = {}  # by the clip's identity

    def expect(self, clips: Sequence[Floats]) -> None:
        """So that a recogniser which hears several clips at once can."""
        whole = [Span(0, clip) for clip in clips if len(clip) <= _LONGEST]
        self._expected = {id(span.samples): span for span in gathered(self._recogniser, whole)}

    def __call__(self, clip: Floats, guide: str) -> Heard:
        """The guide may be empty."""
        recogniser, expected = self._recogniser, self._expected.pop(id(clip), None)
        is_mandarin = self._language.is_hokkien and recogniser.language == MANDARIN
        spans, gap = [expected] if expected else spans_of(clip, self._detector), " " * self._language.spaced
        if self._bare and isinstance(recogniser, WhisperRecogniser | UnalignedRecogniser):
            written = gap.join(
                without_runaways(recogniser.writer.write(span.samples, guide).text) for span in spans
            )
            return Heard(text.mandarin(written) if is_mandarin else written)  # which may be Simplified
        hypotheses = recogniser.recognise(spans, [as_guide(Span(0, clip), guide)] * len(spans))
        words = [word for hypothesis in hypotheses for word in hypothesis.words]
        if is_mandarin:
            return Heard("".join(line.text for line in dict.fromkeys(w.mandarin for w in words) if line))
        return Heard(gap.join(word.text for word in words), join_roman(w.roman for w in words if w.roman))
