"""What the editor's dialogs share, and the form that most of them are."""

from collections.abc import Callable, Sequence
from typing import ClassVar, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Button, Label, Static

from jiboo.errors import JibooError
from jiboo_tui.editor.words import visible
from jiboo_tui.translation import TranslatedScreen, tr

T = TypeVar("T")


def explained(error: Exception) -> str:
    """A refusal is translated. What names a file is in English, as on the command line."""
    return visible(tr(str(error)) if isinstance(error, JibooError) else f"{type(error).__name__}: {error}")


class Dialog(ModalScreen[T | None], TranslatedScreen[T | None]):
    """A box low on the screen, so that the cues stay in sight."""

    CSS_PATH = "editor.tcss"
    DEFAULT_CLASSES = "editor-dialog"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "leave", "Cancel")]

    def __init__(self, title: str, keys: str) -> None:
        super().__init__()
        self._title, self._keys = title, keys

    def compose(self) -> ComposeResult:
        with Vertical(classes="box") as box:
            box.border_title, box.border_subtitle = Content(visible(self._title)), Content(self._keys)
            yield from self.contents()

    def contents(self) -> ComposeResult:
        yield from ()

    def on_mount(self) -> None:
        self.set_focus(next(iter(self.focus_chain), None))  # at once, since keys may be waiting

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.action_leave()

    def action_leave(self, result: T | None = None) -> None:
        if self.is_active:
            self.dismiss(result)


class Form(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "accept", "OK"),
        Binding("down,tab", "turn(1)", "Next line", show=False),
        Binding("up,shift+tab", "turn(-1)", "Previous line", show=False),
    ]

    def __init__(
        self,
        title: str,
        rows: Sequence[tuple[str, Widget]],
        submit: Callable[[], object],
        hint: Static | str = "",
        changed: Callable[[], str] | None = None,
    ) -> None:
        """If `submit` raises a `JibooError`, the form stays and says why. `changed` gives a line to show."""
        super().__init__(title, tr("enter OK · tab next · esc cancel"))
        self._rows, self._submit, self._changed = rows, submit, changed
        self._hint = Static(visible(hint), markup=False, classes="offers") if isinstance(hint, str) else hint
        self._status = Static(markup=False, classes="status")

    def contents(self) -> ComposeResult:
        for name, widget in self._rows:
            yield Horizontal(Label(name, markup=False), widget, classes="row")
        yield self._hint
        with Horizontal(classes="row"):
            yield self._status
            button = Button(tr("OK"), "primary", compact=True)
            button.can_focus = False
            yield button

    def action_turn(self, step: int) -> None:
        """To another row, which may have several boxes to tick."""
        rows = [widget for _, widget in self._rows]
        at = next(
            (at for at, row in enumerate(rows) if self.focused and row in self.focused.ancestors_with_self), 0
        )
        row = rows[(at + step) % len(rows)]
        self.set_focus(row if row.can_focus else row.children[0])

    def on_input_changed(self) -> None:
        if self._changed:
            self._status.remove_class("-error").update(visible(self._changed()))

    on_checkbox_changed = on_input_changed

    def on_button_pressed(self) -> None:
        self.action_accept()

    def action_accept(self) -> None:
        try:
            if self.is_active:
                self._submit()
                self.action_leave(True)
        except JibooError as error:
            self._status.add_class("-error").update(explained(error))
