"""What the editor's dialogs share, and the form that most of them are."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Static

from jiboo.errors import JibooError
from jiboo_tui.editor.words import LABEL, fitted, visible
from jiboo_tui.translation import tr


def explained(error: Exception) -> str:
    """A refusal is translated. What names a file is in English, as on the command line."""
    return visible(tr(str(error)) if isinstance(error, JibooError) else f"{type(error).__name__}: {error}")


async def run_binding(widget: Widget, event: events.Key, take: Callable[[events.Key], bool]) -> None:
    """Here and now, unless `take` wants the key. Left to bubble, it falls behind the rest of a burst."""
    screen = widget.screen
    if screen.focused is not widget or not screen.is_active:  # behind the key that left the widget
        widget.app.post_message(events.Key(event.key, event.character))
    elif not take(event):
        if not (found := screen.active_bindings.get(event.key)):
            return
        await widget.app.run_action(found.binding.action, found.node)
    event.stop()
    event.prevent_default()


class Dialog(Widget):
    """A box low on the desk, so that the cues stay in sight. A screen of its own would redraw them all."""

    DEFAULT_CLASSES = "editor-dialog"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "leave", "Cancel")]
    ALLOW_SELECT = False

    def __init__(self, title: str) -> None:
        super().__init__()
        self.border_title = Content(visible(title))
        self.left: Callable[[Any], None] | None = None  # is given the answer, or None; set while it is open

    @property
    def first(self) -> Widget:
        """What has the focus when it opens."""
        return self

    async def on_key(self, event: events.Key) -> None:
        if self is self.first:
            await run_binding(self, event, lambda _: False)

    def action_leave(self, answer: object = None) -> None:
        if left := self.left:
            self.left = None
            left(answer)


class Form(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "accept", "OK"),
        Binding("tab,down", "turn(1)", "Next line"),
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
        super().__init__(title)
        self._rows, self._submit, self._changed = rows, submit, changed
        self._hint = Static(visible(hint), markup=False, classes="offers") if isinstance(hint, str) else hint
        self._hint.display = hint != ""
        self._status = Static(markup=False, classes="status")

    @property
    def first(self) -> Widget:
        return self._rows[0][1]

    def compose(self) -> ComposeResult:
        yield from (widget for _, widget in self._rows)
        yield from (self._hint, self._status)

    def render_line(self, y: int) -> Strip:
        """Each row's name, beside its widget."""
        name = next((name for name, widget in self._rows if widget.virtual_region.y == y), "")
        style = self.visual_style.rich_style
        return Strip([Segment(fitted(name, LABEL - 1), style + Style(dim=True))]).adjust_cell_length(
            self.size.width, style
        )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "turn" or len(self._rows) > 1

    def action_turn(self, step: int) -> None:
        rows = [widget for _, widget in self._rows]
        at = next((at for at, row in enumerate(rows) if row is self.screen.focused), 0)
        self.screen.set_focus(rows[(at + step) % len(rows)], scroll_visible=False)

    def on_input_changed(self) -> None:
        if self._changed:
            self._status.remove_class("-error").update(visible(self._changed()))

    on_ticks_changed = on_input_changed

    def action_accept(self) -> None:
        try:
            if self.left:
                self._submit()
                self.action_leave()
        except JibooError as error:
            self._status.add_class("-error").update(explained(error))
