"""A pack's acoustic model and decoder, behind the interface that all recognisers share."""

from collections.abc import Sequence

from jiboo.ctc.decoder import Decoder
from jiboo.ctc.emissions import AcousticModel, Listener
from jiboo.ctc.search import Weights
from jiboo.devices import CPU, Device
from jiboo.errors import PackError
from jiboo.glossary import Glossary
from jiboo.pack import Pack
from jiboo.recogniser import GuideCue, Hypothesis, Span

KIND = "ctc-onnx"


class CtcRecogniser:
    takes_guide = True

    def __init__(
        self,
        pack: Pack,
        glossary: Glossary | None = None,
        device: Device = CPU,
        *,
        model: Listener | None = None,
    ) -> None:
        """A `model` listens in place of the pack's own."""
        component = pack.component("recogniser")
        if component.kind != KIND or not set(component.settings) <= set(Weights._fields):
            raise PackError(f"{pack.folder}: this release cannot run its recogniser; upgrade Jiboo to use it")
        self.language = pack.language
        self.model = model or AcousticModel(pack.path("recogniser"), device)
        tables = pack.path("lexicon"), pack.path("language_model"), pack.path("guide_table")
        self.decoder = Decoder(*tables, weights=Weights(**component.settings), glossary=glossary)
        self.unreadable_terms = [term.text for term in self.decoder.terms.unreadable]

    def recognise(self, spans: Sequence[Span], guides: Sequence[Sequence[GuideCue]]) -> list[Hypothesis]:
        return [
            self.decoder.decode(self.model.listen(span.samples), span.start_ms, guide)
            for span, guide in zip(spans, guides, strict=True)
        ]
