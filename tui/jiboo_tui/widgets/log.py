"""Cues as they are made, with remarks among them. It follows the newest unless the user has scrolled back."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text

from jiboo_tui.news import Line
from jiboo_tui.widgets.cells import REST, Cell, Tone
from jiboo_tui.widgets.rows import Rows
from jiboo_tui.words import clock, plain

_ROOM_FOR_ROMAN = 110


class Note(NamedTuple):
    text: str
    tone: Tone = ""


class Log(Rows):
    def __init__(self, title: str, *, follows: bool = True, id: str) -> None:
        super().__init__(id=id)
        self.border_title, self._may_follow = title, follows
        self._items: Sequence[Line | Note] = ()
        self._rows: list[Line | Note] = []
        self._taken = self._width = 0
        self._follows = True
        self._has_roman = self._has_translation = False

    def show(self, items: Sequence[Line | Note]) -> None:
        """Call it again with the same list when that has grown."""
        width = self.size.width - 2 - self.styles.scrollbar_size_vertical
        if items is not self._items or width != self._width:
            self._follows |= items is not self._items
            self._items, self._rows, self._taken, self._width = items, [], 0, width
            self._has_roman = self._has_translation = False
        elif self._taken == len(items):
            return
        for item in items[self._taken :]:
            if isinstance(item, Note):
                wrapped = Text(plain(item.text)).wrap(self.app.console, max(10, width))
                self._rows += [Note(line.plain.rstrip(), item.tone) for line in wrapped]
            else:
                self._rows.append(item)
                self._has_roman |= bool(item.roman)
                self._has_translation |= bool(item.translation)
        self._taken, follows = len(items), self._follows
        self.changed()
        if follows:
            self._follow()

    def _follow(self) -> None:
        if self._may_follow:
            self.scroll_end(animate=False, immediate=True, force=True, x_axis=False)
        self._follows = True

    def on_resize(self) -> None:
        self.show(self._items)
        if self._follows:
            self._follow()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._follows = new_value >= self.max_scroll_y

    def count(self) -> int:
        return len(self._rows)

    def cells(self, row: int, width: int) -> Sequence[Cell]:
        item = self._rows[row]
        if isinstance(item, Note):
            return [Cell(item.text, item.tone)]
        shows_roman = self._has_roman and (width >= _ROOM_FOR_ROMAN or not self._has_translation)
        return [
            Cell(clock(item.start_ms), "quiet", 7, "right"),
            Cell("?" if item.needs_review else " ", "warning"),
            Cell(item.text, "strong", REST),
            *([Cell(item.roman, "quiet", width * 2 // 5)] if shows_roman else []),
            *([Cell(item.translation, "", REST)] if self._has_translation else []),
        ]
