"""The head's Hokkien, guided by Whisper's own Mandarin wherever the programme has none."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from onnxruntime import InferenceSession

from jiboo.ctc.emissions import Emissions
from jiboo.ctc.recogniser import CtcRecogniser, open_decoder
from jiboo.devices import CPU, Device
from jiboo.glossary import Glossary
from jiboo.large.encoder import Encoder
from jiboo.large.opening import ENCODER, Headed, with_whisper
from jiboo.large.reading import Reader
from jiboo.large.scribe import Scribe
from jiboo.large.window import Networks, Seated, seated
from jiboo.once import loaded_once
from jiboo.onnx import open_session
from jiboo.pack import Pack
from jiboo.recogniser import Floats, GuideCue, Hypothesis, Span, Word
from jiboo.translator import Translator


class LargeRecogniser:
    takes_guide = True

    def __init__(
        self,
        pack: Pack,
        glossary: Glossary | None = None,
        device: Device = CPU,
        *,
        head: Callable[[Floats], Emissions] | None = None,
    ) -> None:
        """A `head` hears the encoder's states in place of the pack's own."""
        pack = self._pack = pack if isinstance(pack, Headed) else with_whisper(pack, may_download=False)
        self.language, self._glossary, self._device = pack.language, glossary, device
        weights = {name: value for name, value in pack.component("head").settings.items() if name != ENCODER}
        decoder = open_decoder(pack, weights, glossary)
        self._reader = Reader(decoder, Translator(pack.path("translator")), glossary)
        self.unreadable_terms = [term.text for term in decoder.terms.unreadable]
        self._head = head or partial(_emissions, open_session(pack.path("head")))

    @loaded_once
    def aligner(self) -> CtcRecogniser:
        """For a first look at a file, and for live drafts."""
        return CtcRecogniser(Pack.open(), self._glossary)

    @loaded_once
    def _networks(self) -> Networks:
        encoder = Encoder(self._pack.whisper, self._device)
        return Networks(encoder, self._head, Scribe(self._pack.whisper, encoder.whisper))

    def gather(self, spans: Iterable[Span], clean: Callable[[Floats], Floats]) -> Iterator[Seated]:
        return seated(spans, self._networks, clean)

    def recognise(self, spans: Sequence[Span], guides: Sequence[Sequence[GuideCue]]) -> list[Hypothesis]:
        alone = self.gather((span for span in spans if not isinstance(span, Seated)), lambda same: same)
        return [
            Hypothesis(tuple(self._words(span if isinstance(span, Seated) else next(alone), guide)))
            for span, guide in zip(spans, guides, strict=True)
        ]

    def _words(self, span: Seated, guide: Sequence[GuideCue]) -> Iterable[Word]:
        window, seat = span.window, span.seat
        return self._reader.words(
            span, window.emissions[seat], window.emissions, guide, lambda: window.lines[seat]
        )


def _emissions(session: InferenceSession, states: Floats) -> Emissions:
    return Emissions(*(output[0] for output in session.run(Emissions._fields, {"states": states[None]})))
