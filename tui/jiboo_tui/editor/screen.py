"""The editor's screen."""

from pathlib import Path
from typing import ClassVar

from textual.binding import Binding, BindingType

from jiboo_tui.translation import TranslatedScreen


class EditorScreen(TranslatedScreen[None]):
    """`path` is a result's JSON, a video or a subtitle file. Push it; it dismisses itself when closed."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("q", "dismiss", "Close")]

    def __init__(self, path: Path, video: Path | None = None) -> None:
        super().__init__()
        self.path, self.video = path, video
