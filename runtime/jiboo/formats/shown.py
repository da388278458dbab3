"""A cue as a reader finds it in a file, whatever the format."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from jiboo.direction import undirected

JOINER = "\u2060"  # invisible; it breaks up what would be markup in a format that has no escapes


class Shown(NamedTuple):
    start_ms: int
    end_ms: int
    lines: tuple[str, ...]  # without markup
    lane: str  # where on the screen; cues in different lanes may be shown at once
    times: slice | None  # of the file's text; None where other times depend on them
    body: slice
    origin_ms: int = 0  # what the written times count from

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def tokens(body: str, markup: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    """Each piece of markup and each other character: as it is written, and as it is shown."""
    at = 0
    for match in markup.finditer(body):
        yield from ((character, character) for character in body[at : match.start()])
        yield match[0], _shown(match)
        at = match.end()
    yield from ((character, character) for character in body[at:])


def plain_lines(body: str, markup: re.Pattern[str]) -> tuple[str, ...]:
    lines = map(undirected, markup.sub(_shown, body).replace(JOINER, "").splitlines())
    return tuple(filter(None, lines))


def _shown(match: re.Match[str]) -> str:
    """Markup shows nothing, unless the group that matched it has one of these names."""
    match match.lastgroup:
        case "entity":
            return html.unescape(match[0])
        case "literal":
            return match["literal"]
        case "space":
            return " "
        case "line":
            return "\n"
    return ""
