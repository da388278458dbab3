"""The subtitle formats. Each is a module with one function, from cues to the file's text."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from jiboo.formats import srt, vtt

if TYPE_CHECKING:
    from jiboo.cue import Cue

# By file extension.
FORMATS: dict[str, Callable[[Iterable["Cue"]], str]] = {"srt": srt.render, "vtt": vtt.render}
DEFAULT_FORMATS = ("srt", "vtt")
