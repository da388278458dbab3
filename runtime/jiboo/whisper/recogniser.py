"""Any writer as a recogniser. The pack's aligner says where to cut, what was really said, and when."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from jiboo.ctc import CtcRecogniser
from jiboo.ctc.emissions import FRAMES_PER_STEP, STEP_MS, Emissions
from jiboo.ctc.speller import Speller
from jiboo.features import FRAME_MS
from jiboo.glossary import Glossary
from jiboo.pack import Pack
from jiboo.pieces import Piece, pieces
from jiboo.recogniser import GuideCue, Hypothesis, Span, Word
from jiboo.whisper import text
from jiboo.whisper.cutting import Stretch, stretches, syllables
from jiboo.whisper.inventions import repeats, without_credits, without_loops
from jiboo.whisper.mending import Timed, with_missed, with_terms
from jiboo.whisper.placing import Placer
from jiboo.whisper.writer import Writer

MANDARIN = "zh"
FASTEST_MS = 100  # for each character; nobody keeps that up
SURE_SCORE = -0.3  # a writer's mean log probability when it has understood


class WhisperRecogniser:
    """Its words are Hokkien. If the pack's language is Mandarin, each also has the line that was written."""

    def __init__(self, writer: Writer, pack: Pack, glossary: Glossary | None = None) -> None:
        self.writer, self.language, self._glossary = writer, pack.language, glossary
        self.takes_guide = writer.takes_guide or self.language == MANDARIN
        as_recogniser = pack.components | {"recogniser": pack.component("aligner")}
        self.aligner = CtcRecogniser(Pack(pack.folder, pack.name, "nan", as_recogniser), glossary)
        self.unreadable_terms = self.aligner.unreadable_terms
        self._placer = None if self.language == MANDARIN else Placer(Speller(pack, glossary))

    def recognise(self, spans: Sequence[Span], guides: Sequence[Sequence[GuideCue]]) -> list[Hypothesis]:
        return [
            Hypothesis(tuple(self._words(span, guide if self.takes_guide else ())))
            for span, guide in zip(spans, guides, strict=True)
        ]

    def _words(self, span: Span, guide: Sequence[GuideCue]) -> Iterator[Word]:
        emissions = self.aligner.model.listen(span.samples)
        decode = partial(self.aligner.decoder.decode, emissions, span.start_ms)
        heard = decode(guide).words
        cut = stretches(span, heard, guide, self.writer.longest_ms, at_pauses=not self.writer.padded)
        if self._placer:
            for stretch in cut:
                yield from self._hokkien(self._placer, span, emissions, stretch)
            return
        lines = dict(filter(None, (self._mandarin(span, stretch) for stretch in cut if not stretch.guide)))
        for word in decode([*guide, *lines]).words if lines else heard:
            over = [line for line in lines if line.start_ms < word.end_ms and word.start_ms < line.end_ms]
            yield _under(word, over[0], lines[over[0]]) if over else word

    def _hokkien(self, placer: Placer, span: Span, emissions: Emissions, stretch: Stretch) -> list[Word]:
        first, last = ((ms - span.start_ms) // STEP_MS for ms in (stretch.start_ms, stretch.end_ms))
        frames = slice(first * FRAMES_PER_STEP, last * FRAMES_PER_STEP)
        part = Emissions(emissions.units[first:last], emissions.tones[first:last], emissions.speech[frames])
        place = partial(placer.place, part, span.start_ms + first * STEP_MS)

        writing = self.writer.write(stretch.samples(span), stretch.guide)
        legible = text.hokkien(writing.text, self.aligner.decoder.lexicon.entries_of)
        written = pieces(without_credits(legible, _evidence(stretch)))
        written = without_loops(written, partial(placer.likelihood, part))
        speech_ms = int((part.speech > 0).sum()) * FRAME_MS
        if not written or len(written) > max(speech_ms / FASTEST_MS, 1.5 * syllables(stretch.heard)) + 2:
            return list(stretch.heard)
        placed = place(written)
        if not placed:
            return list(stretch.heard)
        heard = [character for word in stretch.heard for character in word.characters]
        timed = [Timed(each.start_ms, each.piece) for each in placed]
        if len(placed) < len(pieces(legible)):
            timed = with_missed(timed, heard)
        if self._glossary:
            timed = with_terms(timed, heard, self._glossary)
        if (mended := [each.piece for each in timed]) != [each.piece for each in placed]:
            placed = place(mended)
        return list(placer.words(placed, writing.score, heard))

    def _mandarin(self, span: Span, stretch: Stretch) -> tuple[GuideCue, float] | None:
        """The line and its score. Mandarin cannot be aligned, so it is held to the length of the speech."""
        writing = self.writer.write(stretch.samples(span), "")
        legible = text.mandarin(writing.text)
        heard = [character.text for word in stretch.heard for character in word.characters]
        most_copies = max((repeat.copies for repeat in repeats(heard)), default=1)

        def likelihood(written: list[Piece]) -> float:
            copies = max((r.copies for r in repeats([piece.said for piece in written])), default=1)
            return -max(copies - most_copies, 0) - max(len(written) - 1.3 * len(heard), 0)

        written = without_loops(pieces(without_credits(legible, _evidence(stretch))), likelihood)
        if not written or len(written) > 2 * len(heard) + 2:
            return None
        line = "".join(piece.written for piece in written)
        return GuideCue(stretch.heard[0].start_ms, stretch.heard[-1].end_ms, line), writing.score


def _under(word: Word, line: GuideCue, score: float) -> Word:
    """A guide makes the aligner surer of whatever fits it, which a doubtful line has not earned."""
    trust = math.exp(min(score - SURE_SCORE, 0))
    characters = (replace(each, confidence=round(each.confidence * trust, 2)) for each in word.characters)
    return replace(word, characters=tuple(characters), mandarin=line)


def _evidence(stretch: Stretch) -> str:
    return "".join(word.text for word in stretch.heard) + stretch.guide
