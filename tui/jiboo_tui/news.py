"""What workers send back. None of it needs NumPy or FFmpeg, which the application would have to import."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from jiboo import Cue


class Line(NamedTuple):
    """As much of a cue as is shown outside the editor."""

    start_ms: int
    text: str
    roman: str
    translation: str
    needs_review: bool

    @classmethod
    def of(cls, cue: "Cue") -> "Line":
        texts = [text.replace("\n", " ") for text in (cue.text, cue.roman, cue.translation)]
        if cue.is_own_translation and cue.translation:
            texts = [texts[2], "", ""]
        return cls(cue.start_ms, texts[0], texts[1], texts[2], cue.needs_review)


class Facts(NamedTuple):
    duration_ms: int | None = None
    tracks: tuple[tuple[int, str], ...] = ()  # each one's channels, and its language and title
    guide: str = ""  # a file's name
    guide_places: tuple[str, ...] = ()  # where else one will be sought: "track" and "picture"
    passed_over: tuple[str, ...] = ()
    json: Path | None = None
    cues: int = 0
    needs_review: int = 0
    error: str = ""


class Step(NamedTuple):
    stage: str
    done_ms: int
    total_ms: int | None
    lines: tuple[Line, ...]  # those made since the last step


class Outcome(NamedTuple):
    status: str
    json: Path | None = None
    cues: int = 0
    needs_review: int = 0
    error: str = ""
    audio: str = ""
    guide: str = ""
    notes: tuple[str, ...] = ()
    kept: tuple[Path, ...] = ()
    written: tuple[Path, ...] = ()


class Listening(NamedTuple):
    source: str
    json: Path


class Loudness(NamedTuple):
    at_ms: int
    decibels: float


class Caption(NamedTuple):
    line: Line
    is_final: bool
    delay_ms: int
    json: Path | None = None  # where a final one was saved


class Remark(NamedTuple):
    kind: str
    text: str
