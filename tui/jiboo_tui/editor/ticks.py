"""A row of boxes to tick."""

from collections.abc import Collection, Iterator, Mapping
from typing import ClassVar

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from jiboo_tui.editor.dialog import run_binding

_BOX, _GAP = 4, 2  # columns


class Ticks(Widget, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "tick", "Tick"),
        Binding("right", "move(1)", "Next box"),
        Binding("left", "move(-1)", show=False),
    ]
    ALLOW_SELECT = False

    class Changed(Message):
        pass

    def __init__(self, labels: Mapping[str, str], ticked: Collection[str]) -> None:
        super().__init__()
        self._labels, self._ticked, self._at = dict(labels), set(ticked), 0

    @property
    def ticked(self) -> list[str]:
        return [name for name in self._labels if name in self._ticked]

    async def on_key(self, event: events.Key) -> None:
        await run_binding(self, event, lambda _: False)

    def action_move(self, step: int) -> None:
        self._at = (self._at + step) % len(self._labels)
        self.refresh()

    def action_tick(self) -> None:
        self._ticked ^= {list(self._labels)[self._at]}
        self.refresh()
        self.post_message(self.Changed())

    def on_click(self, event: events.Click) -> None:
        for at, (start, stop, y) in enumerate(self._places(self.size.width)):
            if start <= event.x < stop and y == event.y:
                self._at = at
                self.action_tick()

    def _places(self, width: int) -> Iterator[tuple[int, int, int]]:
        """Each box's columns and line."""
        x = y = 0
        for label in self._labels.values():
            size = _BOX + cell_len(label)
            if x and x + size > width:
                x, y = 0, y + 1
            yield x, x + size, y
            x += size + _GAP

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return max(y for *_, y in self._places(width)) + 1

    def render_line(self, y: int) -> Strip:
        style, width, segments = self.visual_style.rich_style, self.size.width, []
        for at, ((name, label), place) in enumerate(
            zip(self._labels.items(), self._places(width), strict=True)
        ):
            if place[-1] == y:
                is_ticked = name in self._ticked
                own = style + Style(bold=is_ticked, reverse=self.has_focus and at == self._at)
                segments += [
                    Segment(f"[{'✓' if is_ticked else ' '}] {label}", own),
                    Segment(" " * _GAP, style),
                ]
        return Strip(segments).adjust_cell_length(width, style)
