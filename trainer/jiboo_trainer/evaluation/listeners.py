"""The text that a model makes of one clip."""

from collections.abc import Callable
from typing import NamedTuple

from jiboo.hokkien import join_roman
from jiboo.languages import Language
from jiboo.pack import Pack
from jiboo.recogniser import SAMPLES_PER_MS, Floats, GuideCue, Recogniser, Span
from jiboo.speech import SpeechDetector
from jiboo.whisper import text
from jiboo.whisper.inventions import without_runaways
from jiboo.whisper.recogniser import MANDARIN, WhisperRecogniser
from jiboo.whisper.unaligned import UnalignedRecogniser
from jiboo.whisper.writer import WINDOW_MS


class Heard(NamedTuple):
    text: str
    roman: str = ""


Listener = Callable[[Floats, str], Heard]  # from a clip and its guide, which may be empty


def takes_guide(recogniser: Recogniser) -> bool:
    """For a model that writes Mandarin, the guide would be the answer."""
    return recogniser.takes_guide and recogniser.language != MANDARIN


def as_guide(span: Span, guide: str) -> list[GuideCue]:
    return [GuideCue(span.start_ms, span.end_ms, guide)] if guide else []


def spans_of(clip: Floats, detector: SpeechDetector) -> list[Span]:
    return [Span(0, clip)] if len(clip) <= WINDOW_MS * SAMPLES_PER_MS else list(detector.spans([clip]))


def listener(recogniser: Recogniser, pack: Pack, bare: bool = False) -> Listener:
    """As the pack subtitles or, if `bare`, as its Whisper writes with no help from the aligner."""
    detector, language = SpeechDetector(pack.path("speech_detector")), Language.of(pack)
    is_mandarin = language.is_hokkien and recogniser.language == MANDARIN

    def hear(clip: Floats, guide: str) -> Heard:
        whole, spans, gap = Span(0, clip), spans_of(clip, detector), " " * language.spaced
        if bare and isinstance(recogniser, WhisperRecogniser | UnalignedRecogniser):
            written = gap.join(
                without_runaways(recogniser.writer.write(span.samples, guide).text) for span in spans
            )
            return Heard(text.mandarin(written) if is_mandarin else written)  # which may be Simplified
        hypotheses = recogniser.recognise(spans, [as_guide(whole, guide)] * len(spans))
        words = [word for hypothesis in hypotheses for word in hypothesis.words]
        if is_mandarin:
            return Heard("".join(line.text for line in dict.fromkeys(w.mandarin for w in words) if line))
        return Heard(gap.join(word.text for word in words), join_roman(w.roman for w in words if w.roman))

    return hear
