"""A PGCA pack behind the interface that all recognisers share."""

from collections.abc import Sequence

from jiboo.devices import CPU, Device
from jiboo.glossary import Glossary
from jiboo.pack import Pack
from jiboo.pgca.explanation import Explanation
from jiboo.pgca.networks import Networks
from jiboo.pgca.writer import PgcaWriter
from jiboo.recogniser import SAMPLES_PER_MS, GuideCue, Span
from jiboo.whisper.recogniser import WhisperRecogniser


class PgcaRecogniser(WhisperRecogniser):
    writer: PgcaWriter

    def __init__(
        self,
        pack: Pack,
        glossary: Glossary | None = None,
        device: Device = CPU,
        networks: Networks | None = None,
    ) -> None:
        """`networks` stand in for the pack's own."""
        super().__init__(PgcaWriter(pack, networks or Networks.open(pack, device)), pack, glossary)

    def explain(self, span: Span, guide: Sequence[GuideCue]) -> Explanation:
        """Of as much of the span as the model hears at once."""
        samples = span.samples[: self.writer.longest_ms * SAMPLES_PER_MS]
        end_ms = Span(span.start_ms, samples).end_ms
        over = (cue.text for cue in guide if cue.start_ms < end_ms and span.start_ms < cue.end_ms)
        return self.writer.explain(samples, " ".join(over))
