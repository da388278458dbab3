"""The video's frame: a real picture where the terminal can show one, and otherwise coloured half cells."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from rich.color import Color
from rich.segment import Segment
from rich.style import Style
from textual.app import ComposeResult
from textual.strip import Strip
from textual.timer import Timer
from textual.widget import Widget

from jiboo.errors import JibooError
from jiboo_tui import graphics

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_SETTLE_S = 0.15  # so that a held key decodes nothing
_PIXELS = 640, 360


class Picture(Widget):
    ALLOW_SELECT = False

    def __init__(self, video: Path | None) -> None:
        super().__init__()
        self._video, self._image = video, graphics.image_widget()
        self._time_ms, self._is_busy = 0, False
        self._shown: tuple[int, int, int] | None = None
        self._timer: Timer | None = None
        self._lines: list[Strip] = []

    def compose(self) -> ComposeResult:
        if self._image:
            yield self._image

    def show(self, time_ms: int) -> None:
        self._time_ms = time_ms
        if self._timer:
            self._timer.stop()
        if self.display:
            self._timer = self.set_timer(_SETTLE_S, self._fetch)

    def on_resize(self) -> None:
        self.show(self._time_ms)

    def _fetch(self) -> None:
        wanted = self._time_ms, *(_PIXELS if self._image else (self.size.width, 2 * self.size.height))
        if self.display and self.size and not self._is_busy and wanted != self._shown:
            self._is_busy, self._shown = True, wanted
            self.run_worker(lambda: self._decode(*wanted), thread=True, exit_on_error=False)

    def _decode(self, time_ms: int, width: int, height: int) -> None:
        from jiboo.editing.stills import still

        rows = None
        try:
            with suppress(JibooError):  # the sound reports what is wrong with the file
                rows = still(self._video, time_ms, width, height) if self._video else None
        finally:
            self.call_later(self._draw, rows, [] if rows is None or self._image else _half_cells(rows))

    def _draw(self, rows: "NDArray[np.uint8] | None", lines: list[Strip]) -> None:
        is_same, self._is_busy, self._lines = lines == self._lines, False, lines
        if self._image:
            from PIL import Image

            self._image.image = None if rows is None else Image.fromarray(rows)
        if not is_same:
            self.refresh()
        self._fetch()

    def render_line(self, y: int) -> Strip:
        at, blank = y - (self.size.height - len(self._lines)) // 2, self.visual_style.rich_style
        line = self._lines[at] if 0 <= at < len(self._lines) else Strip([])
        margin = Strip.blank(max(0, self.size.width - line.cell_length) // 2, blank)
        return Strip.join([margin, line]).adjust_cell_length(self.size.width, blank)


def _half_cells(rows: "NDArray[np.uint8]") -> list[Strip]:
    colours = [[Color.from_rgb(*pixel) for pixel in row] for row in (rows & 0xF8).tolist()]
    return [
        Strip([Segment("▀", Style.from_color(*pair)) for pair in zip(upper, lower, strict=True)]).simplify()
        for upper, lower in zip(colours[::2], colours[1::2], strict=False)
    ]
