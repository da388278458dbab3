"""Times, paths and other people's text, as they are shown."""

import io
import os
import unicodedata
from pathlib import Path

from jiboo.terminal import printable
from jiboo_tui.translation import tr

_UTF8 = io.StringIO()


def plain(text: object) -> str:
    """One line, in which no control code can reach the terminal."""
    return printable(str(text), _UTF8)


def fence(text: str) -> str:
    """What goes on both sides of a cell, so that a terminal turns no more than that cell round."""
    is_reversed = not text.isascii() and any(unicodedata.bidirectional(each) in ("R", "AL") for each in text)
    return "\u200e" * is_reversed


def clock(ms: float) -> str:
    minutes, seconds = divmod(int(ms) // 1000, 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"


def place(path: Path) -> str:
    home = os.path.expanduser("~")  # noqa: PTH111 (Path's would raise)
    return str(Path("~", path.relative_to(home)) if path.is_relative_to(home) else path)


def located(typed: str, folder: Path) -> Path:
    """A terminal puts quotes round a file that is dropped on it."""
    return Path(os.path.normpath(folder / os.path.expanduser(typed.strip("'\""))))  # noqa: PTH111


def within(folder: Path, message: object) -> str:
    """Without the folder's name before each file's, which would push the cause off the screen."""
    return str(message).replace(f"{folder}{os.sep}", "")


def tally(cues: int, needs_review: int) -> str:
    if not cues:
        return tr("no speech")
    return tr("1 cue, {doubts} to review" if cues == 1 else "{cues} cues, {doubts} to review").format(
        cues=cues, doubts=needs_review
    )
