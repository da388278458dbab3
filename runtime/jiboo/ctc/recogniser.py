"""A pack's acoustic model and decoder, behind the interface that all recognisers share."""

from collections.abc import Mapping, Sequence
from typing import Any

from jiboo.ctc.bilingual import MANDARIN_TABLES, TABLES, BilingualDecoder
from jiboo.ctc.decoder import Decoder
from jiboo.ctc.emissions import AcousticModel, Listener
from jiboo.ctc.search import Weights
from jiboo.devices import CPU, Device
from jiboo.glossary import Glossary
from jiboo.pack import Pack
from jiboo.recogniser import GuideCue, Hypothesis, Span
from jiboo.recognisers import too_new

KIND = "ctc-onnx"


def open_decoder(pack: Pack, settings: Mapping[str, Any], glossary: Glossary | None = None) -> Decoder:
    """`settings` are its weights."""
    if not set(settings) <= set(Weights._fields):
        raise too_new(pack)
    lexicon, language_model, guide_table = tables = list(map(pack.path, TABLES))
    if set(MANDARIN_TABLES) <= pack.components.keys():
        return BilingualDecoder(tables, list(map(pack.path, MANDARIN_TABLES)), Weights(**settings), glossary)
    return Decoder(lexicon, language_model, guide_table, Weights(**settings), glossary)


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
        if component.kind != KIND:
            raise too_new(pack)
        self.language, self.decoder = pack.language, open_decoder(pack, component.settings, glossary)
        self.model = model or AcousticModel(pack.path("recogniser"), device)
        self.unreadable_terms = [term.text for term in self.decoder.terms.unreadable]

    def recognise(self, spans: Sequence[Span], guides: Sequence[Sequence[GuideCue]]) -> list[Hypothesis]:
        return [
            self.decoder.decode(self.model.listen(span.samples), span.start_ms, guide)
            for span, guide in zip(spans, guides, strict=True)
        ]
