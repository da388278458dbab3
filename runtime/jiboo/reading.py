"""Any subtitle file, read as the text that it shows. A cue can be changed in place, with all styling kept."""

import html
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from jiboo import direction, formats
from jiboo.errors import JibooError
from jiboo.formats.blocks import TIMING
from jiboo.formats.shown import JOINER, Shown, tokens
from jiboo.textfile import decode
from jiboo.timecode import timestamp

LARGEST_BYTES = 100 * 2**20  # an ASS file may carry its fonts
SUFFIXES = (".srt", ".vtt", ".ass", ".ssa", ".ttml", ".dfxp", ".itt")

_DECLARED = re.compile(r"""(?<=\A<\?xml)([^>]*encoding\s*=\s*["'])[^"']*""")
_VOICE = re.compile(r"<v(?:\.\S+)? +([^<>]+)>")
_SIGNATURES = {
    "vtt": re.compile(r"\A\s*WEBVTT"),
    "imsc": re.compile(r"\A\s*(?=<)(?s:.*?)<(?:\w+:)?tt[\s>]"),
    "ass": re.compile(r"^[ \t]*\[(?:Script Info|Events)\]", re.M | re.I),
    "srt": TIMING,
}


class SubtitleError(JibooError):
    """A subtitle file cannot be read."""


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_BYTES + 1)
    except OSError as error:
        raise SubtitleError(f"{path}: cannot be read ({error.strerror})") from error
    if len(data) > LARGEST_BYTES:
        raise SubtitleError(f"{path}: is over {LARGEST_BYTES >> 20} MB, too large for a subtitle file")
    return data


@dataclass(frozen=True)
class SubtitleFile:
    path: Path
    format: str  # told by the content, whatever the name says
    encoding: str  # for saving it again: UTF-8, with a byte order mark if it had one or was something else
    newline: str
    source: str
    cues: tuple[Shown, ...]  # those with text, in the file's order and with its times, however wrong

    @classmethod
    def open(cls, path: Path) -> Self:
        return cls.parse(read_bytes(path), path)

    @classmethod
    def parse(cls, data: bytes, path: Path) -> Self:
        try:
            source = decode(data) + "\n"
        except (UnicodeError, LookupError) as error:
            raise SubtitleError(f"{path}: is not text in one known encoding; save it as UTF-8") from error
        name = next((name for name, signature in _SIGNATURES.items() if signature.search(source)), None)
        if name is None and source.strip():
            raise SubtitleError(f"{path}: is not an SRT, VTT, ASS or TTML file")
        if name == "imsc":
            source = _DECLARED.sub(r"\1UTF-8", source.lstrip())
        try:
            cues = tuple(cue for cue in formats.module(name or "srt").parse(source) if cue.lines)
        except ValueError as error:
            raise SubtitleError(f"{path}: {error}") from error
        plain = (
            data.startswith(source[: source.find("\n")].encode())
            and data.decode(errors="ignore").encode() == data
        )
        newline = "\r\n" if b"\r\n" in data or b"\r\0\n" in data else "\n"
        return cls(path, name or "srt", "utf-8" if plain else "utf-8-sig", newline, source, cues)

    @property
    def precision_ms(self) -> int:
        return int(formats.module(self.format).PRECISION_MS)

    def shown(self) -> list[tuple[int, int, str]]:
        """The times and text of what a viewer sees, in order of time, with its line breaks."""
        for cue in self.cues:
            if cue.end_ms < cue.start_ms:
                raise SubtitleError(
                    f"{self.path}: the cue at {timestamp(cue.start_ms, ',')} ends before it starts"
                )
        # ASS draws outlines and shadows by repeating a line on several layers.
        seen = dict.fromkeys((c.start_ms, c.end_ms, c.text) for c in self.cues if c.end_ms > c.start_ms)
        return sorted(seen, key=lambda cue: cue[0])

    def speaker(self, cue: Shown) -> str:
        """As an ASS event or a WebVTT voice names them."""
        if self.format == "ass":
            fields = self.source[self.source.rfind("\n", 0, cue.body.start) : cue.body.start].split(",")
            return fields[4].strip() if len(fields) == 10 else ""
        voice = _VOICE.search(self.source[cue.body])
        return html.unescape(voice[1]).replace(JOINER, "").strip() if voice else ""

    def changed(self, cues: Mapping[int, Shown]) -> bytes:
        """The file with new times and line breaks for the cues at these indexes, and all else as it is."""
        syntax, parts, at = formats.module(self.format), [], 0
        for index, new in sorted(cues.items()):
            old, patches = self.cues[index], []
            if old.times and (new.start_ms, new.end_ms) != (old.start_ms, old.end_ms):
                times = syntax.retimed(self.source[old.times], old, new.start_ms, new.end_ms)
                patches.append((old.times, times))
            if new.lines != old.lines:
                body = _rebroken(self.source[old.body], new.text, syntax.MARKUP, syntax.LINE_BREAK)
                patches.append((old.body, "".join(body)))
            for place, patch in patches:
                parts += [self.source[at : place.start], patch]
                at = place.stop
        end = "\n" * (self.format in ("srt", "vtt"))  # a blank line ends each block
        return "".join([*parts, self.source[at:], end]).replace("\n", self.newline).encode(self.encoding)


def _rebroken(body: str, text: str, markup: re.Pattern[str], line_break: str) -> Iterator[str]:
    """The body's markup around `text`, which has its characters, less some marks, and other white space."""
    at, opening = 0, direction.opening(body)
    end = direction.END * bool(opening)
    for written, shown in tokens(body, markup):
        if shown in ("", JOINER):
            yield written
        elif not shown.isspace() and text.startswith(shown, at):
            yield opening * (not at) + written
            at += len(shown)
            yield end * (at == len(text))
            while text[at : at + 1].isspace():
                yield end + line_break + opening if text[at] == "\n" else text[at]
                at += 1
