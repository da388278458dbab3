"""Lists that draw only the rows in view, so that their length never slows a key."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from rich.segment import Segment
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size, Spacing
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from jiboo_tui.translation import later
from jiboo_tui.widgets.cells import Cell, Painter


class Rows(ScrollView, Painter, can_focus=True):
    """Subclasses say how many rows there are and what is in each, and call `changed`."""

    COMPONENT_CLASSES = Painter.COMPONENT_CLASSES  # Textual inherits these from the first base alone
    HEADED: ClassVar = False

    def count(self) -> int:
        raise NotImplementedError

    def cells(self, row: int, width: int) -> Sequence[Cell]:
        raise NotImplementedError

    def heading(self, width: int) -> Sequence[Cell]:
        return ()

    def when_empty(self) -> str:
        return ""

    def changed(self) -> None:
        self.virtual_size = Size(0, max(1, self.count()) + self.HEADED)
        self.refresh()

    def on_mount(self) -> None:
        self.changed()

    def render_line(self, y: int) -> Strip:
        width, row = self.scrollable_content_region.width, y + self.scroll_offset.y - self.HEADED
        if self.HEADED and not y:
            return self.paint([cell._replace(tone="quiet") for cell in self.heading(width)], width)
        if row >= self.count():
            return self.paint([] if row else [Cell(self.when_empty(), "quiet")], width)
        return self.render_row(row, width)

    def render_row(self, row: int, width: int) -> Strip:
        return self.paint(self.cells(row, width), width)


class Menu(Rows):
    """Rows with a cursor. Enter or a double click runs the action `choose`."""

    KEYS_TITLE = later("Lists")
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", "Up", show=False),
        Binding("down,j", "move(1)", "Down", show=False),
        Binding("pageup", "page(-1)", "Page up", show=False),
        Binding("pagedown", "page(1)", "Page down", show=False),
        Binding("home", "end(-1)", "First", show=False),
        Binding("end", "end(1)", "Last", show=False),
    ]
    CLICKS: ClassVar = 2

    @dataclass
    class Moved(Message):
        menu: "Menu"

    cursor = 0

    def move_to(self, row: int) -> None:
        before, self.cursor = self.cursor, max(0, min(row, self.count() - 1))
        self.refresh_row(before)
        self.refresh_row(self.cursor)
        self._show_cursor()
        self.post_message(self.Moved(self))

    def refresh_row(self, row: int) -> None:
        self.refresh_line(row + self.HEADED)

    def action_move(self, rows: int) -> None:
        self.move_to(self.cursor + rows)

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self.size.height - 1 - self.HEADED))

    def action_end(self, direction: int) -> None:
        self.action_move(direction * self.count())

    async def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        if at and at.y >= self.HEADED and (row := at.y + self.scroll_offset.y - self.HEADED) < self.count():
            self.move_to(row)
            if event.chain == self.CLICKS:
                await self.run_action("choose")

    def on_resize(self) -> None:
        self._show_cursor()

    def render_row(self, row: int, width: int) -> Strip:
        if row != self.cursor:
            return super().render_row(row, width)
        # Marked as well as coloured, for terminals without colour.
        style = self.get_component_rich_style("tone--cursor")
        line = self.paint(self.cells(row, width), width, style if self.has_focus else style.background_style)
        return Strip.join([Strip([Segment("›" if self.has_focus else " ", style)]), line.crop(1)])

    def _show_cursor(self) -> None:
        row, heading = Region(0, self.cursor + self.HEADED, 1, 1), Spacing(top=int(self.HEADED))
        if self.size.height:
            self.scroll_to_region(row, spacing=heading, animate=False, immediate=True, force=True)
