"""What a document remembers of each file written from it, so that someone else's changes can be told."""

import hashlib
import zlib
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from jiboo import formats
from jiboo.captions import View
from jiboo.document import Document
from jiboo.languages import Languages
from jiboo.rendering import LINES, line_called

VOICED = ("vtt", "ass")  # the formats from which speakers are read


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest(start_ms: int, end_ms: int, text: str, precision_ms: int) -> str:
    """Of one cue as a file shows it."""
    shown = f"{start_ms // precision_ms} {end_ms // precision_ms} {text}"
    return f"{zlib.crc32(shown.encode(errors='replace')):x}"


class Target(NamedTuple):
    """One file of a set."""

    format: str
    view: View

    @property
    def suffix(self) -> str:
        tag = "jiboo" if self.format in formats.ARCHIVAL else self.view.tag
        return f"{tag}.{formats.FORMATS[self.format]}"

    def shows_any(self, document: Document) -> bool:
        if self.format in formats.ARCHIVAL:
            return bool(document.entries or document.replaced)
        return bool(self.view.captions(document))

    def digests(self, document: Document) -> dict[int, str]:
        """By id, of the cues that this file would show."""
        if self.format in formats.ARCHIVAL:
            from jiboo.annotations.writing import written

            return written(document, self.format).digests
        if self.format not in formats.EDITABLE:
            return {}
        precision_ms = formats.module(self.format).PRECISION_MS
        key = ("digests", self.view, precision_ms)
        if key not in document.memo:
            document.memo[key] = {
                caption.entry.id: digest(caption.start_ms, caption.end_ms, caption.text, precision_ms)
                for caption in self.view.captions(document)
            }
        digests: dict[int, str] = document.memo[key]
        return digests

    def cast(self, document: Document) -> str:
        """A digest of who speaks each cue, if this file would say so and can be edited."""
        if self.format not in VOICED or not any(entry.speaker for entry in document.entries):
            return ""
        return digest(0, 0, "\n".join(caption.speaker for caption in self.view.captions(document)), 1)

    def record(self, content: bytes, document: Document) -> "Record":
        return Record(self, sha256(content), self.digests(document), cast=self.cast(document))


@dataclass(frozen=True)
class Record:
    target: Target
    sha256: str
    digests: dict[int, str]
    theirs: bool = False  # saved by someone else, who may have added styling, with the same cues
    cast: str = ""

    @classmethod
    def read(cls, fields: Any, languages: Languages | None = None) -> Self | None:
        """None if it is damaged, which makes its file somebody else's, and so safe."""
        try:
            lines = tuple(map(line_called, fields["lines"]))
            view = View(lines, bool(fields["poj"]), bool(fields["verbatim"]), languages or Languages())
            pairs = (pair.split(":") for pair in fields["cues"].split())
            if fields["format"] not in formats.FORMATS or not view.lines or set(view.lines) - set(LINES):
                return None
            digests = {int(number): value for number, value in pairs}
            target, cast = Target(fields["format"], view), fields.get("speakers", "")
            return cls(target, fields["sha256"], digests, bool(fields["theirs"]), cast)
        except (AttributeError, KeyError, TypeError, ValueError):
            return None

    def fields(self) -> dict[str, Any]:
        view = self.target.view
        return {
            "sha256": self.sha256,
            "format": self.target.format,
            "lines": tuple(map(view.name, view.lines)),
            "poj": view.poj,
            "verbatim": view.verbatim,
            "theirs": self.theirs,
            **({"speakers": self.cast} if self.cast else {}),
            "cues": " ".join(f"{number}:{value}" for number, value in self.digests.items()),
        }
