"""The numbered blocks of times and lines that SRT and VTT share."""

import re
from collections.abc import Callable, Iterator
from itertools import chain, pairwise
from typing import TYPE_CHECKING

from jiboo.formats.shown import Shown, plain_lines
from jiboo.timecode import timestamp

if TYPE_CHECKING:
    from jiboo.captions import View
    from jiboo.document import Document

# Only tags that players know, so that x<y and <小心> stay text.
_TAG = r"</?(?:[biusvc]|bold|italic|underline|font|span|ruby|lang)(?:[ \t.][^<>\n]*)?>"
MARKUP = re.compile(
    rf"<rt>[^<]*(?:</rt>)?|{_TAG}|<[\d:.]{{9,}}>|\{{\\[^{{}}]*\}}|\{{/?[biu]\}}"
    r"|(?P<line>(?-i:\\N)|<br ?/?>)|(?P<entity>&#?\w{1,32};)",
    re.I,
)
# Looser than `_TIMES`, so that mistyped times are refused and not taken for text. 10:30 -> 11:00 is text.
TIMING = re.compile(r"^[ \t]*[^\s>]{0,12}[:：]\d[^\s>]{0,20}[ \t]*(?:--|(?<=[,.]\d{3} )-)-{0,9}>.*", re.M)
_TIME = r"(-?)(?:(\d{1,3}):)?(\d\d?):(\d\d?)[,.](\d{1,3})"
_TIMES = re.compile(rf"[ \t]*({_TIME}[ \t]*-+>[ \t]*{_TIME})(?=\s|$)(.*)")
_PLACED = re.compile(r"\{[^{}]*?\\(an[4-9]|pos\([^)]*\))")
_SETTING = re.compile(r"\b(?:line|vertical|region):\S+")


def blocks(
    document: "Document", view: "View", decimal_mark: str, body: Callable[[str, str], str], first: int
) -> str:
    """`body` is given a cue's text and its speaker, and writes them as the format does."""
    return "".join(
        f"{number}\n{_times(caption.start_ms, caption.end_ms, decimal_mark)}\n{text}\n\n"
        for number, caption in enumerate(view.captions(document), first)
        for text in [body("\n".join(map(view.directed, caption.lines)), caption.speaker)]
    )


def _times(start_ms: int, end_ms: int, decimal_mark: str) -> str:
    return f"{timestamp(start_ms, decimal_mark)} --> {timestamp(end_ms, decimal_mark)}"


def retimed(times: str, _: Shown, start_ms: int, end_ms: int) -> str:
    return _times(start_ms, end_ms, "," if "," in times else ".")


def parse(text: str, body_of: Callable[[str, bool], str]) -> Iterator[Shown]:
    """`body_of` is given all up to the next times, and whether there are any, and keeps the cue's part."""
    for line, following in pairwise(chain(TIMING.finditer(text), [None])):
        assert line
        if not (times := _TIMES.match(text, line.start(), line.end())):
            number = text.count("\n", 0, line.start()) + 1
            raise ValueError(f"line {number} has times that cannot be read: {line[0].strip()[:60]}")
        rest = text[line.end() : following.start() if following else None]
        body = body_of(rest, following is not None).rstrip()
        placed = _PLACED.search(body) if "{" in body else None
        yield Shown(
            _ms(*times.group(2, 3, 4, 5, 6)),
            _ms(*times.group(7, 8, 9, 10, 11)),
            plain_lines(body, MARKUP),
            placed[1] if placed else " ".join(_SETTING.findall(times[12])),
            slice(*times.span(1)),
            slice(line.end() + len(body) - len(body.lstrip()), line.end() + len(body)),
        )


def _ms(sign: str, hours: str | None, minutes: str, seconds: str, fraction: str) -> int:
    ms = ((int(hours or 0) * 60 + int(minutes)) * 60 + int(seconds)) * 1000 + int(fraction.ljust(3, "0"))
    return 0 if sign else ms
