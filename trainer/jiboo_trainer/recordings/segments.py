"""Stretches of speech that suit both a record and training: from spans of sound, or from timed words."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from jiboo.cue import Cue
from jiboo.hokkien import join_roman
from jiboo.recogniser import SAMPLES_PER_MS, Character, Span, Word
from jiboo.speech import LONGEST, PAD
from jiboo.wording import main_language

MARGIN_MS = 60  # on each side of the words, so that no consonant is clipped
_DRAFT_PAUSE_MS, _TRANSCRIPT_PAUSE_MS = 400, 1000


@dataclass(frozen=True)
class Segment:
    start_ms: int
    end_ms: int
    text: str = ""
    roman: str = ""
    characters: tuple[Character, ...] = ()
    is_draft: bool = False
    language: str = ""  # if most of it was spoken in another

    @property
    def cue(self) -> Cue:
        """Only what a person wrote is certain."""
        sure = sum(each.confidence for each in self.characters) / max(len(self.characters), 1)
        confidence = min(round(sure, 3), 0.999) if self.is_draft else 1.0
        cue = Cue(self.start_ms, self.end_ms, self.text, self.roman, "", confidence, self.characters, False)
        return replace(cue, spoken_language=self.language)


def of_spans(spans: Iterable[Span]) -> list[Segment]:
    """Without the detector's padding, except where it cut through speech."""
    edges = [(span.start_ms, span.end_ms) for span in spans]
    cuts = {0, *(end_ms for (_, end_ms), (start_ms, _) in pairwise(edges) if start_ms == end_ms)}
    pad_ms = PAD // SAMPLES_PER_MS - MARGIN_MS
    trimmed = (
        (start + pad_ms * (start not in cuts), end - pad_ms * (end not in cuts)) for start, end in edges
    )
    return [Segment(*times) for times in trimmed if times[0] < times[1]]


def of_words(words: Sequence[Word], *, is_transcript: bool = False) -> Iterator[Segment]:
    """Cut at pauses. Every word stays as it was heard or written."""
    if not words:
        return
    pause_ms, at = max(
        ((b.start_ms - a.end_ms, at) for at, (a, b) in enumerate(pairwise(words), 1)), default=(0, 0)
    )
    is_long = words[-1].end_ms - words[0].start_ms > LONGEST // SAMPLES_PER_MS
    if at and (is_long or pause_ms >= (_TRANSCRIPT_PAUSE_MS if is_transcript else _DRAFT_PAUSE_MS)):
        at = at if pause_ms > 0 else len(words) // 2
        for half in (words[:at], words[at:]):
            yield from of_words(half, is_transcript=is_transcript)
    else:
        yield joined(words, is_draft=not is_transcript)


def joined(words: Sequence[Word], *, is_draft: bool) -> Segment:
    text = "".join(word.text + word.gap for word in words).strip()
    roman = join_roman(w.roman for w in words if not w.language).strip(" -,")
    roman = roman if any(word.roman for word in words) else ""
    heard = tuple(each for word in words for each in word.characters)
    language = main_language(words) if is_draft and heard else ""
    roman = roman[:1].upper() + roman[1:]
    return Segment(words[0].start_ms, words[-1].end_ms, text, roman, heard, is_draft, language)


def widened(segments: Sequence[Segment], duration_ms: int) -> list[Segment]:
    """By the margin, as far as half of each gap allows."""
    middles = [(a.end_ms + b.start_ms) // 2 for a, b in pairwise(segments)]
    return [
        replace(each, start_ms=max(each.start_ms - MARGIN_MS, low), end_ms=min(each.end_ms + MARGIN_MS, high))
        for each, low, high in zip(segments, [0, *middles], [*middles, duration_ms], strict=False)
    ]
