"""The sound around the cue, with the bounds of cues and the shot changes."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate, count, groupby, pairwise
from typing import TYPE_CHECKING, ClassVar

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from jiboo.document import Entry
from jiboo.editing import Session
from jiboo.editing.moving import Edge
from jiboo.timecode import Frames
from jiboo_tui.editor.words import fitted, label, visible

if TYPE_CHECKING:
    from jiboo.editing.sound import Sound

_ZOOMS = (10, 20, 30, 50, 70, 100, 200, 500, 1000)  # milliseconds in a column
_USUAL_MS = 7500  # across the whole width
_BARS = " ▁▂▃▄▅▆▇█"
_QUIETEST = 0.02  # of full scale; below it, noise is not blown up to look like speech
_LOOK_BACK = 20  # cues, for a long one that started before the window


class Waveform(Widget):
    COMPONENT_CLASSES: ClassVar[set[str]] = {
        *("wave--outside", "wave--cue", "wave--current", "wave--cut", "wave--playing")
    }
    ALLOW_SELECT = False

    class Picked(Message):
        def __init__(self, index: int) -> None:
            super().__init__()
            self.index = index

    class Dragged(Message):
        def __init__(self, edge: Edge, by_ms: int) -> None:
            super().__init__()
            self.edge, self.by_ms = edge, by_ms

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._zero = session.document.timecode
        self.sound: Sound | None = None
        self.cuts_ms: Sequence[int] = session.document.source.cuts_ms if session.document.source else ()
        self._entries: Sequence[Entry] = ()
        self._index = self._zoom = self._left_ms = 0
        self._column_ms = _ZOOMS[-1]
        self._playing_ms: int | None = None
        self._drag: tuple[Edge, int, int] | None = None  # with the columns where it began, and where it is
        self._lines: list[Strip] = []

    def show(self, entries: Sequence[Entry], index: int) -> None:
        """The window stays still for as long as it has the whole cue."""
        is_same = bool(entries and self._entries) and entries[index].id == self._entries[self._index].id
        self._entries, self._index = entries, index
        cue = entries[index].cue if entries else None
        if not (is_same and cue and self._x(cue.start_ms) > 0 and self._x(cue.end_ms) < self.size.width - 1):
            self._centre()
        self.redraw()

    def zoom(self, step: int) -> None:
        before, self._zoom = self._column_ms, self._zoom + step
        self._centre()
        if self._column_ms == before:
            self._zoom -= step
        self.redraw()

    def play(self, time_ms: int | None) -> None:
        was, self._playing_ms = self._playing_ms, time_ms
        if time_ms is not None and not 0 <= self._x(time_ms) < self.size.width:
            self._left_ms = time_ms - time_ms % self._column_ms
        elif time_ms is None and was is not None:
            self._centre()
        elif time_ms is None or (was is not None and self._x(was) == self._x(time_ms)):
            return
        self.redraw()

    def redraw(self) -> None:
        self._lines = []
        self.refresh()

    def on_resize(self) -> None:
        self._centre()
        self.redraw()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._lines = []

    def _centre(self) -> None:
        cue, width = self._entries[self._index].cue if self._entries else None, max(1, self.size.width)
        start_ms, end_ms = (cue.start_ms, cue.end_ms) if cue else (0, 0)
        level = bisect_left(_ZOOMS, max(_USUAL_MS, 1.2 * (end_ms - start_ms)) / width)
        self._column_ms = _ZOOMS[max(0, min(level - self._zoom, len(_ZOOMS) - 1))]
        middle = (start_ms + end_ms) // 2 // self._column_ms
        self._left_ms = self._column_ms * max(0, min(middle - width // 2, start_ms // self._column_ms - 2))

    def _x(self, ms: int) -> int:
        return (ms - self._left_ms) // self._column_ms

    def _bounds(self) -> list[tuple[int, int, int]]:
        """The index, first column and last column of each cue in sight. The current one comes last."""
        entries, width, found = self._entries, self.size.width, []
        first = bisect_left(entries, self._left_ms, key=lambda entry: entry.cue.start_ms)
        for index in range(max(0, first - _LOOK_BACK), len(entries)):
            start, last = self._x(entries[index].cue.start_ms), self._x(entries[index].cue.end_ms - 1)
            if start >= width:
                break
            if self._drag and index == self._index:
                edge, began, now = self._drag
                start, last = (
                    start + (now - began) * (edge != "end"),
                    last + (now - began) * (edge != "start"),
                )
            if last >= 0:
                found.append((index, start, max(start, last)))
        return sorted(found, key=lambda bounds: bounds[0] == self._index)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        for index, start, last in reversed(self._bounds()):
            if index == self._index and start - 1 <= event.x <= last + 1:
                from_start, from_end = abs(event.x - start), abs(event.x - last)
                edge: Edge = (
                    "both" if min(from_start, from_end) > 1 else "start" if from_start < from_end else "end"
                )
                self._drag = edge, event.x, event.x
                self.capture_mouse()
                return
            if start <= event.x <= last:
                self.post_message(self.Picked(index))
                return

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._drag:
            self._drag = *self._drag[:2], event.x
            self.redraw()

    def on_mouse_up(self, event: events.MouseUp) -> None:
        if self._drag:
            (edge, began, _), self._drag = self._drag, None
            self.release_mouse()
            self.redraw()
            if event.x != began:
                self.post_message(self.Dragged(edge, (event.x - began) * self._column_ms))

    def render_line(self, y: int) -> Strip:
        self._lines = self._lines or self._drawn()
        return (
            self._lines[y]
            if y < len(self._lines)
            else Strip.blank(self.size.width, self.visual_style.rich_style)
        )

    def _drawn(self) -> list[Strip]:
        width, rows = self.size.width, self.size.height - 2
        outside, inside, current, cut, playing = (
            self.get_component_rich_style(f"wave--{name}")
            for name in ("outside", "cue", "current", "cut", "playing")
        )
        styles, captions = [outside] * width, Strip.blank(width, outside)
        for index, start, last in self._bounds():
            style, cue = current if index == self._index else inside, self._entries[index].cue
            left, stop = max(0, start), min(width, last + 1)
            if left < stop:
                styles[left:stop] = [style] * (stop - left)
                opening, closing = "[" * (start >= 0), "]" * (start < last < width)
                words = fitted(visible(cue.text or cue.translation), stop - left - len(opening + closing))
                caption = Strip([Segment(opening + words + closing, style)])
                captions = Strip.join([captions.crop(0, left), caption, captions.crop(stop, width)])
        right_ms = self._left_ms + width * self._column_ms
        cuts = {self._x(ms) for ms in self.cuts_ms if self._left_ms <= ms < right_ms}
        for x in cuts:
            styles[x] += Style(color=cut.color)
        if self._playing_ms is not None and 0 <= (x := self._x(self._playing_ms)) < width:
            styles[x] = playing
        heights, runs = self._heights(width, rows), _runs(styles)
        ruler = "".join(self._ruler(width, cuts))
        lines = [_strip(ruler, _runs([cut if x in cuts else outside for x in range(width)]))]
        for row in reversed(range(rows)):
            bars = heights.translate(" " * 8 * row + _BARS + _BARS[-1] * 8 * rows)
            for x in cuts:
                bars = bars[:x] + bars[x].replace(" ", "┊") + bars[x + 1 :]
            lines.append(_strip(bars, runs))
        return [*lines, captions]

    def _heights(self, width: int, rows: int) -> str:
        """A character for each column, whose code is its height in eighths of a row."""
        if not self.sound or rows < 1:
            return "\0" * width
        peaks = self.sound.peaks(self._left_ms, self._column_ms, width)
        eighths = ((peaks / peaks.max(initial=_QUIETEST)) ** 0.7 * 8 * rows).round().astype(int)
        return "".join(map(chr, eighths.tolist()))

    def _ruler(self, width: int, cuts: set[int]) -> list[str]:
        cells = [" "] * width
        every_s = next(seconds for seconds in (1, 2, 5, 10, 30) if 1000 * seconds >= 12 * self._column_ms)
        zero, rate = self._zero, self._zero.rate if self._zero else Fraction(1000)
        # A second of timecode is a little longer than a real one, unless labels are dropped.
        step = every_s * (rate if zero and zero.drop_frame else math.ceil(rate))
        frames, first = Frames(rate), zero.frame if zero else 0
        for number in count(math.ceil((first + frames.ceil(self._left_ms)) / step)):
            ms = frames.ms(round(number * step) - first)
            text, x = f"╷{label(ms + 100, zero)[:8]}", self._x(ms)
            if x + len(text) > width:
                break
            cells[x : x + len(text)] = text
        return ["▼" if x in cuts else cell for x, cell in enumerate(cells)]


def _runs(styles: Sequence[Style]) -> list[tuple[int, int, Style]]:
    """Told apart by identity, since styles are slow to compare."""
    edges = list(accumulate((len(list(run)) for _, run in groupby(styles, id)), initial=0))
    return [(start, stop, styles[start]) for start, stop in pairwise(edges)]


def _strip(cells: str, runs: Sequence[tuple[int, int, Style]]) -> Strip:
    return Strip([Segment(cells[start:stop], style) for start, stop, style in runs], len(cells))
