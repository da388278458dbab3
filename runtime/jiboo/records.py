"""What a document remembers of each file written from it, so that someone else's changes can be told."""

import hashlib
import zlib
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from jiboo import formats
from jiboo.captions import View
from jiboo.document import Document
from jiboo.rendering import LINES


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
        return f"{self.view.tag}.{formats.FORMATS[self.format]}"

    def digests(self, document: Document) -> dict[int, str]:
        """By id, of the cues that this file would show."""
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


@dataclass(frozen=True)
class Record:
    target: Target
    sha256: str
    digests: dict[int, str]
    theirs: bool = False  # saved by someone else, who may have added styling, with the same cues

    @classmethod
    def read(cls, fields: Any) -> Self | None:
        """None if it is damaged, which makes its file somebody else's, and so safe."""
        try:
            view = View(tuple(fields["lines"]), bool(fields["poj"]), bool(fields["verbatim"]))
            pairs = (pair.split(":") for pair in fields["cues"].split())
            if fields["format"] not in formats.FORMATS or not view.lines or set(view.lines) - set(LINES):
                return None
            digests = {int(number): value for number, value in pairs}
            return cls(Target(fields["format"], view), fields["sha256"], digests, bool(fields["theirs"]))
        except (AttributeError, KeyError, TypeError, ValueError):
            return None

    def fields(self) -> dict[str, Any]:
        return {
            "sha256": self.sha256,
            "format": self.target.format,
            **vars(self.target.view),
            "theirs": self.theirs,
            "cues": " ".join(f"{number}:{value}" for number, value in self.digests.items()),
        }
