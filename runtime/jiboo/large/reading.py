"""A span's words, from the head's emissions and, where those leave doubt, from Whisper's own Mandarin."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from jiboo.ctc.decoder import Decoder
from jiboo.ctc.emissions import Emissions, clarity
from jiboo.glossary import Glossary
from jiboo.large.merging import PAUSE, merged
from jiboo.recogniser import GuideCue, Span, Word
from jiboo.translator import Translator
from jiboo.whisper.cutting import Stretch, stretches
from jiboo.whisper.interpreting import plausible
from jiboo.whisper.writer import WINDOW_MS
from jiboo.wording import in_mandarin, running_text

_OWN = 0.25  # a span's share in its clarity; one line says less about a scene than half a minute does


class Reader:
    def __init__(self, decoder: Decoder, translator: Translator, glossary: Glossary | None) -> None:
        self.decoder, self._translator, self._glossary = decoder, translator, glossary

    def words(
        self,
        span: Span,
        emissions: Emissions,
        company: Sequence[Emissions],
        guide: Sequence[GuideCue],
        written: Callable[[], Sequence[GuideCue]],
    ) -> Sequence[Word]:
        """`company` is its whole window. `written` gives Whisper's lines for the span, at a cost."""
        is_clear = _OWN * clarity(emissions) + (1 - _OWN) * clarity(*company) >= self.decoder.weights.clear
        heard = self.decoder.decode(emissions, span.start_ms, guide).words
        asked = [
            (stretch, line)
            for stretch in stretches(span, heard, guide, WINDOW_MS, at_pauses=False)
            if not stretch.guide and (not is_clear or any(word.language for word in stretch.heard))
            if (line := _line(stretch, written()))
        ]
        if not asked:
            return heard
        again = self.decoder.decode(emissions, span.start_ms, [*guide, *(line for _, line in asked)]).words
        edges = [ms for stretch, _ in asked for ms in (stretch.start_ms, stretch.end_ms)]
        words = list[Word]()
        for place, run in groupby(again, lambda word: sum(ms <= word.start_ms for ms in edges)):
            own = list(run)
            words += self._under(own, asked[place // 2][1].text) if place % 2 else own
        return words

    def _under(self, words: Sequence[Word], text: str) -> Iterator[Word]:
        if not all(word.language for word in words):  # Mandarin itself, Whisper knows far better
            ours = in_mandarin(words, lambda text: self._translator.translate(text, self._glossary))
            found = self._glossary.mandarin(running_text(words)) if self._glossary else ()
            terms = "".join(term for *_, term in found)
            text = merged(ours, _confidences(words), text, terms, self._translator) or ours
        mandarin = GuideCue(words[0].start_ms, words[-1].end_ms, text)
        return (replace(word, mandarin=mandarin) for word in words)


def _confidences(words: Sequence[Word]) -> list[float]:
    return [character.confidence for word in words for character in word.characters]


def _line(stretch: Stretch, written: Sequence[GuideCue]) -> GuideCue | None:
    own = [
        each for each in written if 2 * stretch.start_ms <= each.start_ms + each.end_ms < 2 * stretch.end_ms
    ]
    text = plausible(PAUSE.join(each.text for each in own), stretch) if own else ""
    return GuideCue(stretch.heard[0].start_ms, stretch.heard[-1].end_ms, text) if text else None
