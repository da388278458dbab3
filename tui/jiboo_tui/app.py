"""The application: it holds the screens together."""

from pathlib import Path
from typing import ClassVar

from textual.app import App
from textual.binding import Binding, BindingType


class JibooApp(App[None]):
    TITLE = "Jiboo"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+q", "quit", "Quit", priority=True)]

    def __init__(self, path: Path | None = None) -> None:
        super().__init__()
        self._path = path

    def on_mount(self) -> None:
        if self._path:
            from jiboo_tui.editor import EditorScreen

            self.push_screen(EditorScreen(self._path), lambda _: self.exit())
