"""What the queue and the live screen have in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from textual.binding import Binding, BindingType

from jiboo_tui.translation import TranslatedScreen, later
from jiboo_tui.widgets.cells import Cell
from jiboo_tui.worker import Worker


@dataclass
class Place:
    """All that they share, and need of the application."""

    folder: Path  # the one that is open
    scout: Worker  # for quick questions
    edit: Callable[[Path, Path | None], None]  # subtitles, and their video if it is known
    status: Callable[[], Sequence[Cell]]
    refresh_status: Callable[[], None]
    media: Path | None = None  # the file under the browser's cursor


class Workplace(TranslatedScreen[None]):
    """A screen whose work goes on while another is shown."""

    KEYS_TITLE = later("Queue and live")
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("1,f3", "app.show('queue')", "Go to the queue", show=False),
        Binding("2,f4", "app.show('live')", "Go to live subtitles", show=False),
        Binding("q", "app.quit", "Quit"),
    ]
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (140, "-wide")]  # noqa: RUF012

    def __init__(self, place: Place) -> None:
        super().__init__()
        self.place = place

    def status(self) -> list[Cell]:
        """For the top line of every such screen."""
        raise NotImplementedError

    def at_stake(self) -> str:
        """What quitting now would do, if anything."""
        raise NotImplementedError

    async def close(self) -> None:
        """Ends its work in good order."""
        raise NotImplementedError
