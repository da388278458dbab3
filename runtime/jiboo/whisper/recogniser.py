"""Any writer as a recogniser. The pack's aligner says where to cut, what was really said, and when."""

from collections.abc import Iterator, Sequence
from functools import partial

from jiboo.ctc import CtcRecogniser
from jiboo.ctc.emissions import STEP_MS, Emissions
from jiboo.ctc.speller import Speller
from jiboo.features import FRAME_MS
from jiboo.glossary import Glossary
from jiboo.pack import Pack
from jiboo.pieces import pieces
from jiboo.recogniser import MANDARIN, GuideCue, Hypothesis, Span, Word
from jiboo.whisper import text
from jiboo.whisper.cutting import Stretch, stretches, syllables
from jiboo.whisper.interpreting import interpreted, under
from jiboo.whisper.inventions import without_credits, without_loops
from jiboo.whisper.mending import Timed, with_missed, with_terms
from jiboo.whisper.placing import Placer
from jiboo.whisper.writer import Writer

FASTEST_MS = 100  # for each character; nobody keeps that up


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
        if not self._placer:
            lines = interpreted(self.writer, span, heard, guide)
            yield from under(decode([*guide, *lines]).words, lines) if lines else heard
            return
        for stretch in stretches(
            span, heard, guide, self.writer.longest_ms, at_pauses=not self.writer.padded
        ):
            yield from self._hokkien(self._placer, span, emissions, stretch)

    def _hokkien(self, placer: Placer, span: Span, emissions: Emissions, stretch: Stretch) -> list[Word]:
        first, last = ((ms - span.start_ms) // STEP_MS for ms in (stretch.start_ms, stretch.end_ms))
        part = emissions.part(first, last)
        place = partial(placer.place, part, span.start_ms + first * STEP_MS)

        writing = self.writer.write(stretch.samples(span), stretch.guide)
        legible = text.hokkien(writing.text, self.aligner.decoder.lexicon.entries_of)
        written = pieces(without_credits(legible, stretch.evidence))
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
