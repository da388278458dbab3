"""What a live session tells. Times are on the stream's clock, and delays on the wall's."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal, TypeAlias

from jiboo.cue import Cue


@dataclass(frozen=True)
class Ready:
    """The models are loaded, and the clock starts with the next audio. Always the first event."""

    type: ClassVar = "ready"
    source: str  # without any password
    json: Path


@dataclass(frozen=True)
class Level:
    type: ClassVar = "level"
    at_ms: int
    decibels: float  # the peak since the last one, from -90 for silence to 0 for full scale
    delay_ms: int  # how long this audio waited to be heard


@dataclass(frozen=True)
class Partial:
    """The words since the last cue. The next `Partial` or `Final` replaces them."""

    type: ClassVar = "partial"
    cue: Cue  # without text, if they were no speech after all
    delay_ms: int


@dataclass(frozen=True)
class Final:
    """A cue that will not change. It is in the session's files before it is told."""

    type: ClassVar = "cue"
    id: int
    cue: Cue
    delay_ms: int  # since the end of its speech arrived


@dataclass(frozen=True)
class Notice:
    """One line for the user."""

    type: ClassVar = "notice"
    kind: Literal["note", "waiting", "lost", "resumed", "gap", "behind", "caught_up", "skipped", "files"]
    text: str


Event: TypeAlias = Ready | Level | Partial | Final | Notice
