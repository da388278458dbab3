"""A speech translator's Mandarin in the place of a guide, for any recogniser of Hokkien."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from jiboo.pieces import Piece, pieces
from jiboo.recogniser import Floats, GuideCue, Hypothesis, Recogniser, Span, Word
from jiboo.recognisers import gathered, quickest
from jiboo.whisper import text
from jiboo.whisper.cutting import Stretch, stretches
from jiboo.whisper.inventions import repeats, without_credits, without_loops
from jiboo.whisper.writer import Writer

SURE_SCORE = -0.3  # a writer's mean log probability when it has understood


class Interpreted:
    """The recogniser writes the Hokkien, and the writer the Mandarin of whatever has no guide."""

    takes_guide = True

    def __init__(self, recogniser: Recogniser, writer: Writer) -> None:
        self._recogniser, self._writer, self.aligner = recogniser, writer, quickest(recogniser)
        self.language, self.unreadable_terms = recogniser.language, recogniser.unreadable_terms

    def gather(self, spans: Iterable[Span], clean: Callable[[Floats], Floats]) -> Iterable[Span]:
        return gathered(self._recogniser, spans, clean)

    def recognise(self, spans: Sequence[Span], guides: Sequence[Sequence[GuideCue]]) -> list[Hypothesis]:
        found = [
            interpreted(self._writer, span, heard.words, guide)
            for span, heard, guide in zip(spans, self.aligner.recognise(spans, guides), guides, strict=True)
        ]
        both = [
            [*guide, *lines] * self._recogniser.takes_guide
            for guide, lines in zip(guides, found, strict=True)
        ]
        return [
            Hypothesis(tuple(under(heard.words, lines)))
            for heard, lines in zip(self._recogniser.recognise(spans, both), found, strict=True)
        ]


def interpreted(
    writer: Writer, span: Span, heard: Sequence[Word], guide: Sequence[GuideCue]
) -> dict[GuideCue, float]:
    """A line for each stretch of `heard` that has no guide, with the writer's score."""
    lines = {}
    for stretch in stretches(span, heard, guide, writer.longest_ms, at_pauses=not writer.padded):
        if not stretch.guide:
            writing = writer.write(stretch.samples(span), "")
            if line := plausible(text.mandarin(writing.text), stretch):
                lines[GuideCue(stretch.heard[0].start_ms, stretch.heard[-1].end_ms, line)] = writing.score
    return lines


def plausible(line: str, stretch: Stretch) -> str:
    """Mandarin cannot be aligned, so it is held to the length of the speech."""
    heard = [character.text for word in stretch.heard for character in word.characters]
    most_copies = max((repeat.copies for repeat in repeats(heard)), default=1)

    def likelihood(written: list[Piece]) -> float:
        copies = max((r.copies for r in repeats([piece.said for piece in written])), default=1)
        return -max(copies - most_copies, 0) - max(len(written) - 1.3 * len(heard), 0)

    written = without_loops(pieces(without_credits(line, stretch.evidence)), likelihood)
    return "".join(piece.written for piece in written) if len(written) <= 2 * len(heard) + 2 else ""


def under(words: Iterable[Word], lines: Mapping[GuideCue, float]) -> Iterator[Word]:
    """A guide makes a recogniser surer of whatever fits it, which a doubtful line has not earned."""
    for word in words:
        over = [line for line in lines if line.start_ms < word.end_ms and word.start_ms < line.end_ms]
        if over:
            trust = math.exp(min(lines[over[0]] - SURE_SCORE, 0))
            sure = (replace(each, confidence=round(each.confidence * trust, 2)) for each in word.characters)
            word = replace(word, characters=tuple(sure), mandarin=over[0])
        yield word
