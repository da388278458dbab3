"""What can be listened to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.message import Message

from jiboo_tui.translation import later, tr
from jiboo_tui.widgets.cells import REST, Cell
from jiboo_tui.widgets.rows import Menu

STREAM, FILE = "stream", "file"


class Sources(Menu):
    KEYS_TITLE = later("Live")
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "choose", "Listen", tooltip="Listen to this source")
    ]

    @dataclass
    class Chosen(Message):
        source: str  # as a session takes it, or STREAM or FILE

    def __init__(self) -> None:
        super().__init__()
        self.border_title = tr("Listen to")
        self._microphones: list[str] | None = None

    def offer(self, microphones: list[str]) -> None:
        """The cursor stays on what it was on."""
        before = self._rows()[self.cursor][0]
        self._microphones = microphones
        self.changed()
        self.move_to(next((at for at, (source, _) in enumerate(self._rows()) if source == before), 0))

    def _rows(self) -> list[tuple[str, Cell]]:
        absent = self._microphones == []
        default = (
            Cell(tr("There is no microphone"), "quiet") if absent else Cell(tr("The default microphone"))
        )
        named = [(f"mic:{number}", Cell(name)) for number, name in enumerate(self._microphones or (), 1)]
        return [("mic", default), *named, (STREAM, Cell(tr("A stream…"))), (FILE, Cell(tr("A file…")))]

    def count(self) -> int:
        return len(self._rows())

    def cells(self, row: int, width: int) -> Sequence[Cell]:
        return [self._rows()[row][1]._replace(width=REST)]

    def action_choose(self) -> None:
        self.post_message(self.Chosen(self._rows()[self.cursor][0]))
