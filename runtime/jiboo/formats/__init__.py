"""The subtitle formats.

Each is a module with `render(document, view)`, which gives the file's text. Those that can be read have
`parse(text)` too, and what `reading` needs to change a cue in place: `MARKUP`, `LINE_BREAK`, `PRECISION_MS`
and `retimed(times, cue, start_ms, end_ms)`.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jiboo.captions import View
    from jiboo.document import Document

# By name, each format's file extension.
FORMATS = {"srt": "srt", "vtt": "vtt", "ass": "ass", "imsc": "ttml", "txt": "txt", "csv": "csv"}
# Records of all that was said, whichever lines a view shows. `jiboo.annotations` reads and writes them.
ARCHIVAL = {"eaf": "eaf", "textgrid": "TextGrid"}
FORMATS |= ARCHIVAL
DEFAULT_FORMATS = ("srt", "vtt")
EDITABLE = ("srt", "vtt", "ass")  # those whose edits can be taken into the document
APPENDABLE = ("srt", "vtt")  # their `render` takes the number of the first cue, and goes on from there


def module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")


def render(name: str, document: "Document", view: "View", **how: int) -> bytes:
    if name in ARCHIVAL:
        from jiboo.annotations.writing import written

        return written(document, name).content
    text: str = module(name).render(document, view, **how)
    return text.encode(errors="replace")
