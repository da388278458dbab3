"""Questions. Escape leaves each of them with no answer."""

from collections.abc import Callable, Sequence
from typing import ClassVar, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.suggester import Suggester
from textual.widgets import Input, Static

from jiboo_tui.translation import TranslatedScreen
from jiboo_tui.widgets.bars import Hints
from jiboo_tui.widgets.cells import REST, Cell
from jiboo_tui.widgets.rows import Menu
from jiboo_tui.words import plain

T = TypeVar("T")


class Dialog(ModalScreen[T | None], TranslatedScreen[T | None]):
    DEFAULT_CLASSES = "question"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "leave", "Back")]

    def __init__(self, title: str, detail: str = "") -> None:
        super().__init__()
        self._heading, self._detail = title, detail

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as frame:
            frame.border_title = Content(plain(self._heading))
            if self._detail:
                yield Static(Content(plain(self._detail)), classes="detail")
            yield from self.body()
            yield Hints()

    def answer(self, value: T | None) -> None:
        if self.is_active:  # a second Enter may arrive before the screen has gone
            self.dismiss(value)

    def action_leave(self) -> None:
        self.answer(None)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.action_leave()


class Choices(Menu):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "choose", "Choose")]
    CLICKS: ClassVar = 1

    def __init__(self, rows: Callable[[], Sequence[Sequence[Cell]]], chosen: Callable[[int], object]) -> None:
        super().__init__()
        self._rows, self._chosen = rows, chosen

    def count(self) -> int:
        return len(self._rows())

    def cells(self, row: int, width: int) -> Sequence[Cell]:
        return self._rows()[row]

    def action_choose(self) -> None:
        self._chosen(self.cursor)


class Choice(Dialog[int]):
    """Gives the number of the answer."""

    def __init__(self, title: str, answers: Sequence[str], at: int = 0, detail: str = "") -> None:
        super().__init__(title, detail)
        self._rows, self._at = [[Cell(answer, width=REST)] for answer in answers], at

    def body(self) -> ComposeResult:
        choices = Choices(lambda: self._rows, self.answer)
        choices.cursor = self._at
        yield choices


class Ticks(Dialog[tuple[str, ...]]):
    """Gives the names that are ticked, in the order in which they were."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "tick", "Tick"),
        Binding("enter", "accept", "Accept", priority=True),
    ]

    def __init__(self, title: str, labels: dict[str, str], ticked: Sequence[str]) -> None:
        super().__init__(title)
        self._labels, self._ticked = labels, list(ticked)

    def body(self) -> ComposeResult:
        yield Choices(self._rows, lambda _: self.action_tick())

    def _rows(self) -> list[list[Cell]]:
        marks = {name: f"[{number}]" for number, name in enumerate(self._ticked, 1)}
        return [[Cell(marks.get(name, "[ ]")), Cell(label)] for name, label in self._labels.items()]

    def action_tick(self) -> None:
        choices = self.query_one(Choices)
        name = list(self._labels)[choices.cursor]
        (self._ticked.remove if name in self._ticked else self._ticked.append)(name)
        choices.refresh()

    def action_accept(self) -> None:
        self.answer(tuple(self._ticked))


class Prompt(Dialog[str]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "accept", "Accept", priority=True),
        Binding("tab", "complete", "Complete", priority=True),
    ]

    def __init__(self, title: str, detail: str, text: str = "", suggester: Suggester | None = None) -> None:
        super().__init__(title, detail)
        self._input = Input(text, suggester=suggester, compact=True)
        self._input.cursor_blink = False

    def body(self) -> ComposeResult:
        yield self._input

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "complete" or self._input.suggester is not None

    def action_complete(self) -> None:
        self._input.action_end()
        self._input.action_cursor_right()

    def action_accept(self) -> None:
        self.answer(self._input.value.replace("\0", "").strip())
