"""The help screen: the keys of the screen beneath it."""

from collections.abc import Sequence
from typing import Any, ClassVar

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from jiboo_tui import keys
from jiboo_tui.translation import tr
from jiboo_tui.widgets.cells import REST, Cell
from jiboo_tui.widgets.dialogs import Dialog
from jiboo_tui.widgets.rows import Rows

_COLUMN = 70


class KeyList(Rows):
    def __init__(self, screen: Screen[Any]) -> None:
        super().__init__()
        sections: dict[str, list[keys.Command]] = {}
        for *_, command in keys.commands(screen):
            sections.setdefault(command.title, []).append(command)
        widest = max(cell_len("  ".join(command.keys)) for each in sections.values() for command in each)
        self._lines: list[tuple[Cell, Cell]] = []
        for title, commands in sections.items():
            self._lines += [(Cell("", width=widest), Cell("", width=REST))] * bool(self._lines)
            self._lines += [(Cell("", width=widest), Cell(f" {tr(title)}", "strong", REST))]
            self._lines += [
                (
                    Cell("  ".join(each.keys), "accent", widest, "right"),
                    Cell(f" {tr(each.description)}", width=REST),
                )
                for each in commands
            ]

    def count(self) -> int:
        return -(-len(self._lines) // self._columns())

    def cells(self, row: int, width: int) -> Sequence[Cell]:
        lines = self._lines[row :: self.count()]
        lines += [(self._lines[0][0], Cell("", width=REST))] * (self._columns() - len(lines))
        return [cell for line in lines for cell in line]

    def on_resize(self) -> None:
        self.changed()

    def _columns(self) -> int:
        return 1 + (self.app.size.width > 2 * _COLUMN)


class Help(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,f1,q", "leave", show=False)]

    def __init__(self, screen: Screen[Any]) -> None:
        super().__init__(tr("Keys"))
        self._keys = KeyList(screen)

    def body(self) -> ComposeResult:
        yield self._keys
