"""What a model must do to be made a recogniser: write down one piece of speech."""

from typing import NamedTuple, Protocol

from jiboo.recogniser import Floats

WINDOW_MS = 30_000  # the most that Whisper's encoder takes


class Stamp(NamedTuple):
    """A word as Whisper divides them, with any space before it, and its times in the piece."""

    text: str
    start_ms: int
    end_ms: int
    confidence: float


class Writing(NamedTuple):
    text: str  # as the model wrote it; the recogniser cleans it
    score: float  # the mean log probability of its tokens
    stamps: tuple[Stamp, ...] = ()  # of the whole text, if the model gives times


class Writer(Protocol):
    longest_ms: int  # of the audio that it was trained on
    padded: bool  # if so, a short piece costs as much as a long one
    takes_guide: bool

    def write(self, samples: Floats, guide: str) -> Writing:
        """`guide` is the Mandarin of this piece, or empty. May be called from several threads at once."""
