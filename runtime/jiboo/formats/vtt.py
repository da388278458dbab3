"""WebVTT."""

import html
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from jiboo.formats import blocks
from jiboo.formats.shown import JOINER, Shown

if TYPE_CHECKING:
    from jiboo.captions import View
    from jiboo.document import Document

MARKUP, LINE_BREAK, PRECISION_MS = blocks.MARKUP, "\n", 1
retimed = blocks.retimed

_BLANK_LINE = re.compile(r"\n[ \t]*\n")
# No part of WebVTT, but the players and editors that share code with SRT obey these.
_LIKE_OVERRIDE = re.compile(r"\{(?=\\|/?[biuBIU]\})|\\(?=[Nnh])")


def render(document: "Document", view: "View", first: int = 1) -> str:
    return "WEBVTT\n\n" * (first == 1) + blocks.blocks(document, view, ".", _voiced, first)


def _voiced(text: str, speaker: str) -> str:
    return f"<v {_escaped(speaker)}>" * bool(speaker) + _escaped(text)


def _escaped(text: str) -> str:
    return _LIKE_OVERRIDE.sub(lambda match: match[0] + JOINER, html.escape(text, quote=False))


def parse(text: str) -> Iterator[Shown]:
    # After a blank line come notes, styles and the next cue's identifier.
    return blocks.parse(text, lambda rest, _: _BLANK_LINE.split(rest, maxsplit=1)[0])
