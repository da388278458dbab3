"""An untimed Hokkien transcript, whose wording is kept."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import regex

from jiboo import textfile
from jiboo.errors import JibooError
from jiboo.hokkien import HAN, MANDARIN_ONLY

MOST_CHARACTERS = 1_000_000  # some seventy hours of speech

_MANDARIN_SHARE = 0.02  # of characters that written Hokkien does without; Mandarin dialogue has twice that
_TIMED = regex.compile(r"\d:\d\d[.,]\d+\s*-->|^Dialogue: ?\d", regex.MULTILINE)


class ScriptError(JibooError):
    """A script cannot be read, or is not this recording's."""


@dataclass(frozen=True)
class Script:
    lines: tuple[str, ...]
    path: Path = Path("script")
    sha256: str = ""

    @classmethod
    def read(cls, path: Path) -> Self:
        text, sha256 = textfile.read(path, ScriptError)
        if len(text) > MOST_CHARACTERS:
            raise ScriptError(f"{path}: has over {MOST_CHARACTERS:,} characters; keep this recording's part")
        if _TIMED.search(text):
            raise ScriptError(f"{path}: is a subtitle file; a script has the words alone, without times")
        characters = HAN.findall(text)
        if not characters:
            raise ScriptError(f"{path}: has no Han characters, so it is no Hokkien script")
        if sum(map(MANDARIN_ONLY.__contains__, characters)) > 4 + _MANDARIN_SHARE * len(characters):
            raise ScriptError(f"{path}: is in Mandarin; a script must have the Hokkien words that are spoken")
        return cls(tuple(text.split("\n")), path, sha256)
