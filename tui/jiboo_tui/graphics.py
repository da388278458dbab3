"""Whether the terminal can show real pictures. It must be asked before the application starts."""

import os
import sys
from typing import Any

VARIABLE = "JIBOO_PICTURES"  # 1 to ask any terminal, 0 to ask none

_PROGRAMS = ("kitty", "ghostty", "foot", "wezterm", "iterm", "mlterm", "contour")
_widget: Any = None


def detect() -> None:
    """Only a terminal that is known to answer at once is asked, since a late answer would arrive as keys."""
    global _widget
    names = f"{os.environ.get('TERM')} {os.environ.get('TERM_PROGRAM')}".lower()
    is_known = any(program in names for program in _PROGRAMS) or "KONSOLE_VERSION" in os.environ
    is_direct = not os.environ.keys() & {"SSH_TTY", "TMUX", "STY"}
    if sys.stdout.isatty() and os.environ.get(VARIABLE, str(int(is_known and is_direct))) == "1":
        from textual_image import renderable, widget

        if renderable.Image in (renderable.SixelImage, renderable.TGPImage):
            _widget = widget.Image


def image_widget() -> Any:
    """A widget with an `image`, or None if pictures must be made of coloured half cells."""
    return _widget and _widget()
