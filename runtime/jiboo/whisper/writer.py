"""What a model must do to be made a recogniser: write down one piece of speech."""

from typing import NamedTuple, Protocol

from jiboo.recogniser import Floats

WINDOW_MS = 30_000  # the most that Whisper's encoder takes


class Writing(NamedTuple):
    text: str  # as the model wrote it; the recogniser cleans it
    score: float  # the mean log probability of its tokens


class Writer(Protocol):
    longest_ms: int  # of the audio that it was trained on
    padded: bool  # if so, a short piece costs as much as a long one
    takes_guide: bool

    def write(self, samples: Floats, guide: str) -> Writing:
        """`guide` is the Mandarin of this piece, or empty. May be called from several threads at once."""
