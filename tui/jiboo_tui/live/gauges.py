"""One line: the source, its level, the time, and the delay."""

from collections import deque
from statistics import median

from textual.strip import Strip

from jiboo_tui.news import Loudness
from jiboo_tui.translation import tr
from jiboo_tui.widgets.cells import REST, Cell, Painter, Tone, bar
from jiboo_tui.words import clock

_FLOOR_DB, _LOUD_DB, _CLIPPING_DB = -60, -6, -1
_RECENT = 20


class Gauges(Painter):
    def __init__(self) -> None:
        super().__init__()
        self.state = Cell("")
        self.loudness: Loudness | None = None
        self.delays_ms: deque[int] = deque(maxlen=_RECENT)

    def render_line(self, y: int) -> Strip:
        cells = [self.state._replace(width=REST)]
        if self.loudness:
            decibels = self.loudness.decibels
            tone: Tone = "bad" if decibels > _CLIPPING_DB else "warning" if decibels > _LOUD_DB else "good"
            cells += [
                Cell(clock(self.loudness.at_ms)),
                bar(1 - decibels / _FLOOR_DB, self.size.width // 6, tone),
                Cell(f"{decibels:.0f} dB", "quiet", 6, "right"),
            ]
        if self.delays_ms:
            last, usual = self.delays_ms[-1] / 1000, median(self.delays_ms) / 1000
            cells.append(Cell(" " + tr("delay {last:.1f} s, usually {usual:.1f}", last=last, usual=usual)))
        return self.paint(cells, self.size.width)
