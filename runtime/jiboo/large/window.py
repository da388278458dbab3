"""Spans that are encoded together. Whichever is recognised first pays for them all."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ctranslate2 import StorageView

from jiboo.ctc.emissions import Emissions
from jiboo.large.encoder import Encoder, in_windows
from jiboo.large.scribe import Scribe
from jiboo.once import loaded_once
from jiboo.recogniser import Floats, GuideCue, Span


class Networks(NamedTuple):
    encoder: Encoder
    head: Callable[[Floats], Emissions]
    scribe: Scribe


class Window:
    def __init__(self, spans: Sequence[Span], networks: Networks, clean: Callable[[Floats], Floats]) -> None:
        self._spans, self._networks, self._clean = spans, networks, clean

    @loaded_once
    def _heard(self) -> tuple[StorageView, list[Emissions]]:
        encoder, head, _ = self._networks
        encoded, states = encoder.encode([encoder.mel(self._clean(span.samples)) for span in self._spans])
        return encoded, list(map(head, states))

    @property
    def emissions(self) -> list[Emissions]:
        return self._heard[1]

    @loaded_once
    def lines(self) -> list[list[GuideCue]]:
        """What Whisper writes for each span. Clear speech, and speech under a guide, never ask."""
        return self._networks.scribe.lines(self._heard[0], self._spans)


@dataclass(frozen=True, eq=False)
class Seated(Span):
    window: Window
    seat: int


def seated(spans: Iterable[Span], networks: Networks, clean: Callable[[Floats], Floats]) -> Iterator[Seated]:
    for together in in_windows(spans, lambda span: span.samples):
        window = Window(together, networks, clean)
        yield from (Seated(span.start_ms, span.samples, window, seat) for seat, span in enumerate(together))
