"""Finds the paragraphs of a TTML document, with their times and their places in its text."""

import re
from dataclasses import dataclass
from fractions import Fraction
from xml.parsers import expat

from jiboo.direction import undirected
from jiboo.formats.shown import Shown
from jiboo.timecode import Timecode

MARKUP = re.compile(
    r"(?P<line><(?:\w+:)?br\b[^<>]*/>)|<!--.*?-->|<[^<>]*>|(?P<entity>&#?\w+;)|(?P<space>\s*\n\s*)", re.S
)
LINE_BREAK = "<br/>"

_START_TAG = re.compile(r"""<(?:[^>"']|"[^"]*"|'[^']*')*>""")
_CLOCK = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+)(?:\.(\d+))?")  # Apple leaves out hours and minutes
_FRAMES = re.compile(r"(\d+):(\d\d):(\d\d)[:;](\d+)(?:\.\d+)?")
_OFFSET = re.compile(r"(\d+(?:\.\d+)?)(h|m|s|ms|f|t)")
_SPACE = re.compile(r"[ \t\r\n]+")
_CONTENT = ("tt", "body", "div", "p", "span", "br")
_RUBY_NOTES = ("text", "textContainer", "delimiter")


@dataclass(slots=True)
class _Element:
    begin_ms: int = 0
    end_ms: int | None = None
    region: str = ""
    preserve: bool = False
    hidden: bool = False
    sequence: bool = False  # whether each child's times count from the end of the one before
    next_ms: int = 0  # what its next child's times count from
    timed: bool = False  # by attributes of its own


class Reader:
    def __init__(self, text: str) -> None:
        self.cues: list[Shown] = []
        self._text, self._bytes = text, text.encode()
        self._byte = self._offset = 0
        self._open = [_Element()]
        self._notes: set[str] = set()  # the styles that mark ruby annotations
        self._parts: list[str] | None = None  # of the paragraph that is open
        self._spans: list[_Element] = []
        self._tag = slice(0)
        self._parser = parser = expat.ParserCreate("utf-8")
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler, parser.EntityDeclHandler = self._characters, self._refuse_entities
        try:
            parser.Parse(self._bytes, True)
        except expat.ExpatError as error:
            raise ValueError(f"is not well-formed XML ({error})") from error
        except ValueError as error:
            raise ValueError(f"line {parser.CurrentLineNumber} {error}") from error

    @staticmethod
    def _refuse_entities(*_: object) -> None:
        raise ValueError("declares an XML entity, which TTML does not allow")

    def _position(self) -> int:
        byte = self._parser.CurrentByteIndex
        self._offset += len(self._bytes[self._byte : byte].decode())
        self._byte = byte
        return self._offset

    def _start(self, name: str, qualified: dict[str, str]) -> None:
        name, parent = name.rpartition(":")[2], self._open[-1]
        attributes = {key.rpartition(":")[2]: value for key, value in qualified.items()}
        if len(self._open) == 1:
            self._read_parameters(attributes)
        is_note = attributes.get("ruby") in _RUBY_NOTES or attributes.get("style") in self._notes
        if name == "style" and is_note:
            self._notes.add(attributes.get("id", ""))
        if parent.hidden or name not in _CONTENT or is_note:
            self._open.append(_Element(hidden=True))
            return
        self._open.append(element := self._element(attributes, parent))
        if name == "p":
            tag = _START_TAG.match(self._text, self._position())
            assert tag
            self._parts, self._spans, self._tag = [], [], slice(*tag.span())
        elif self._parts is not None and name == "br":
            self._parts.append("\n")
        elif element.timed:
            self._spans.append(element)

    def _read_parameters(self, attributes: dict[str, str]) -> None:
        try:
            self._labels = int(attributes.get("frameRate", 30))
            self._rate = self._labels * Fraction(
                *map(int, attributes.get("frameRateMultiplier", "1").split())
            )
            ticks = int(attributes["tickRate"]) if "tickRate" in attributes else None
            tick_ms = Fraction(1000) / (ticks or (self._rate if "frameRate" in attributes else 1))
            self._units: dict[str, Fraction | int] = {
                "h": 3_600_000,
                "m": 60_000,
                "s": 1000,
                "ms": 1,
                "f": 1000 / self._rate,
                "t": tick_ms,
            }
        except (ValueError, TypeError, ZeroDivisionError) as error:
            raise ValueError("has a frame rate or tick rate that cannot be read") from error
        self._smpte = attributes.get("timeBase") == "smpte"
        self._frames_mark = ";" if attributes.get("dropMode") == "dropNTSC" else ":"

    def _element(self, attributes: dict[str, str], parent: _Element) -> _Element:
        begin, end, duration = attributes.get("begin"), attributes.get("end"), attributes.get("dur")
        origin_ms = parent.next_ms
        # Apple's lyrics give every time from the start of the song, where TTML counts from the parent's.
        if begin and _is_apples(begin):
            origin_ms = 0
        begin_ms = origin_ms + (self._ms(begin) if begin else 0)
        ends = [origin_ms + self._ms(end)] if end else []
        ends += [begin_ms + self._ms(duration)] if duration else []
        ends += [] if parent.end_ms is None else [max(begin_ms, parent.end_ms)]
        return _Element(
            begin_ms,
            min(ends, default=None),
            attributes.get("region", parent.region),
            attributes["space"] == "preserve" if "space" in attributes else parent.preserve,
            sequence=attributes.get("timeContainer") == "seq",
            next_ms=begin_ms,
            timed=bool(begin or end or duration),
        )

    def _ms(self, time: str) -> int:
        time = time.strip()
        if match := _CLOCK.fullmatch(time):
            hours, minutes, seconds, fraction = match.groups("0")
            return _seconds_ms(hours, minutes, seconds) + int(fraction[:3].ljust(3, "0"))
        if match := _OFFSET.fullmatch(time):
            return int(Fraction(match[1]) * self._units[match[2]])
        if not (match := _FRAMES.fullmatch(time)):
            raise ValueError(f"has a time that cannot be read: {time[:40]}")
        if not self._smpte:
            return _seconds_ms(*match.group(1, 2, 3)) + int(int(match[4]) * self._units["f"])
        label = ":".join(match.group(1, 2, 3)) + self._frames_mark + match[4]
        return int(Timecode.parse(label, self._rate).frame * self._units["f"])

    def _characters(self, text: str) -> None:
        if self._parts is not None and not (element := self._open[-1]).hidden:
            self._parts.append(text if element.preserve else _SPACE.sub(" ", text))

    def _end(self, name: str) -> None:
        element = self._open.pop()
        parent = self._open[-1]
        if name.rpartition(":")[2] == "p" and not element.hidden and self._parts is not None:
            lines = (undirected(_SPACE.sub(" ", line)) for line in "".join(self._parts).split("\n"))
            if shown := tuple(filter(None, lines)):
                self.cues.append(self._cue(element, parent, shown))
            self._parts = None
        if parent.sequence and not element.hidden:
            parent.next_ms = element.next_ms if element.end_ms is None else element.end_ms

    def _cue(self, paragraph: _Element, parent: _Element, lines: tuple[str, ...]) -> Shown:
        timed = (
            [paragraph] if paragraph.timed and paragraph.end_ms is not None else self._spans or [paragraph]
        )
        ends = [element.end_ms for element in timed if element.end_ms is not None]
        if len(ends) < len(timed):
            raise ValueError(f"has text that never ends, so it is no subtitle: {lines[0][:40]}")
        movable = not (self._spans or self._smpte or parent.sequence or parent.end_ms is not None)
        return Shown(
            min(element.begin_ms for element in timed),
            max(ends),
            lines,
            paragraph.region,
            self._tag if movable else None,
            slice(self._tag.stop, self._position()),
            parent.begin_ms,
        )


def _is_apples(time: str) -> bool:
    return time.count(":") < 2 and _CLOCK.fullmatch(time) is not None


def _seconds_ms(hours: str, minutes: str, seconds: str) -> int:
    return ((int(hours) * 60 + int(minutes)) * 60 + int(seconds)) * 1000
