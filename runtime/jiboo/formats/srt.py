"""SubRip."""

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

# SRT has no escapes, so a joiner breaks up whatever a player would take for markup or for times.
_LIKE_MARKUP = re.compile(
    r"<(?=[ /]*[A-Za-z]|[\d:.]{9})|\{(?=\\|/?[biuBIU]\}|[A-Za-z]:)|\\(?=[Nnh])|&(?=#?\w+;)|-(?=>)"
)


def render(document: "Document", view: "View", first: int = 1) -> str:
    return blocks.blocks(document, view, ",", lambda text, _: _LIKE_MARKUP.sub(_broken_up, text), first)


def _broken_up(match: re.Match[str]) -> str:
    return match[0] + JOINER


def parse(text: str) -> Iterator[Shown]:
    return blocks.parse(text, _without_next_number)


def _without_next_number(rest: str, more: bool) -> str:
    """A number that a blank line parts from the next times, and none from the text, ends the text."""
    before, _, last = rest.rstrip().rpartition("\n")
    if more and last.strip().isdecimal():
        adjoins_times = rest[len(before) + len(last) + 1 :].count("\n") == 1
        if adjoins_times or (before.strip() and not before.rpartition("\n")[2].strip()):
            return before
    return rest
