"""Advanced SubStation Alpha, with a style for each kind of line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from jiboo.captions import STYLES, Caption, View
from jiboo.formats.shown import JOINER, Shown, plain_lines
from jiboo.rendering import ROMAN
from jiboo.timecode import timestamp

if TYPE_CHECKING:
    from jiboo.document import Document

MARKUP = re.compile(r"\\(?P<literal>[{}])|(?P<line>\\N)|(?P<space>\\[hn])|\{[^{}]*\}")
LINE_BREAK, PRECISION_MS = r"\N", 10

ESCAPES = str.maketrans({"{": r"\{", "}": r"\}", "\\": "\\" + JOINER})
_STYLE_FIELDS = (
    "Name, Fontname, Fontsize, PrimaryColour, SecondaryColour, OutlineColour, BackColour, Bold, Italic, "
    "Underline, StrikeOut, ScaleX, ScaleY, Spacing, Angle, BorderStyle, Outline, Shadow, Alignment, "
    "MarginL, MarginR, MarginV, Encoding"
)
_EVENT_FIELDS = "Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text"
_RECORD = re.compile(r"^[ \t]*(?:\[([\w+ ]+)\]|(Format|Style|Dialogue):(.*))", re.M)
_TIME = re.compile(r"\s*(-?)(\d{1,3}):(\d\d?):(\d\d?)[.,](\d{1,3})\s*")
_DRAWING = re.compile(r"(?<!\\)\{[^{}]*\\p[1-9]")
_PLACED = re.compile(r"\\(?:an?\d+|pos\([^)]*\)|move\([^)]*\))")


@dataclass(frozen=True)
class Look:
    """Sizes are in the pixels of a picture of `width` by `height`, which players scale to the real one."""

    width: int = 1920
    height: int = 1080
    font: str = ""  # by default, one that suits each line
    encoding: int = 1
    size: float = 72
    margin: int = 54  # from the bottom, or from the top if `at_top`
    at_top: bool = False


def render(document: "Document", view: View, look: Look = Look()) -> str:
    return "\n".join(
        [
            "[Script Info]",
            "ScriptType: v4.00+",
            f"PlayResX: {look.width}",
            f"PlayResY: {look.height}",
            "WrapStyle: 0",
            "ScaledBorderAndShadow: yes",
            "YCbCr Matrix: None",
            "",
            "[V4+ Styles]",
            f"Format: {_STYLE_FIELDS}",
            *(_style(kind, view, look) for kind in view.lines),
            "",
            "[Events]",
            f"Format: {_EVENT_FIELDS}",
            *(_event(caption, view) for caption in view.captions(document)),
            "",
        ]
    )


def _style(kind: str, view: View, look: Look) -> str:
    is_chinese = view.written(kind).han or (kind == ROMAN and view.languages.spoken.han)
    font = look.font or ("Iansui" if is_chinese else "Arial")
    style, side = STYLES[kind], look.width // 40
    colour = bytes.fromhex(style.colour)[::-1].hex().upper()
    return (
        f"Style: {view.name(kind).title()},{font},{round(look.size * style.size)},&H00{colour},&H00{colour},"
        f"&H00000000,&H80000000,0,0,0,0,100,100,0,0,1,{look.size / 20:.1f},{look.size / 60:.1f},"
        f"{8 if look.at_top else 2},{side},{side},{look.margin},{look.encoding}"
    )


def _event(caption: Caption, view: View) -> str:
    first = current = caption.lines[0].kind
    lines = []
    for line in caption.lines:
        style = f"{{\\r{view.name(line.kind).title()}}}" if line.kind != current else ""
        lines.append(style + view.directed(line).translate(ESCAPES))
        current = line.kind
    times = retimed("", None, caption.start_ms, caption.end_ms)
    name = caption.speaker.replace(",", ";")  # a field has no escapes
    return f"Dialogue: 0,{times},{view.name(first).title()},{name},0,0,0,,{LINE_BREAK.join(lines)}"


def retimed(times: str, cue: Shown | None, start_ms: int, end_ms: int) -> str:
    """Rounded down to hundredths, which keeps a time on its frame."""
    return ",".join(timestamp(ms)[:-1].removeprefix("0") for ms in (start_ms, end_ms))


def parse(text: str) -> Iterator[Shown]:
    section, places = "", {}
    formats = {"Style": _names(_STYLE_FIELDS), "Dialogue": _names(_EVENT_FIELDS)}
    for record in _RECORD.finditer(text):
        heading, kind, content = record.groups()
        if heading:
            section = heading.lower()
        elif kind == "Format":
            formats["Dialogue" if section == "events" else "Style"] = _names(content)
        elif kind == "Style":
            style = dict(zip(formats[kind], map(str.strip, content.split(",")), strict=False))
            places[style.get("name")] = f"{style.get('alignment')} {style.get('marginv')}"
        else:
            try:
                if shown := _dialogue(record, formats[kind], places):
                    yield shown
            except (KeyError, ValueError) as error:
                number = text.count("\n", 0, record.start()) + 1
                raise ValueError(f"line {number} cannot be read: {record[0].strip()[:60]}") from error


def _names(fields: str) -> list[str]:
    return [name.strip().lower() for name in fields.split(",")]


def _dialogue(record: re.Match[str], names: list[str], places: dict[str | None, str]) -> Shown | None:
    values = record[3].split(",", len(names) - 1)
    event = dict(zip(names, values, strict=True))
    body, at = event["text"], names.index("start")
    if _DRAWING.search(body):
        return None
    first = record.start(3) + sum(map(len, values[:at])) + at
    times = slice(first, first + len(event["start"]) + 1 + len(event["end"]))
    place = places.get(event.get("style", "").strip())
    return Shown(
        _ms(event["start"]),
        _ms(event["end"]),
        plain_lines(body, MARKUP),
        f"{event.get('layer', '').strip()} {place} {event.get('marginv')} {''.join(_PLACED.findall(body))}",
        times if names.index("end") == at + 1 else None,
        slice(record.end() - len(body), record.end()),
    )


def _ms(time: str) -> int:
    if not (match := _TIME.fullmatch(time)):
        raise ValueError(time)
    hours, minutes, seconds = map(int, match.group(2, 3, 4))
    return 0 if match[1] else ((hours * 60 + minutes) * 60 + seconds) * 1000 + int(match[5].ljust(3, "0"))
