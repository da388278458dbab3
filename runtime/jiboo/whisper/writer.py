"""What a model must do to be made a recogniser: write down one piece of speech."""

from typing import NamedTuple, Protocol

from jiboo.recogniser import SAMPLE_RATE, Floats

WINDOW_MS = 30_000  # the most that Whisper's encoder takes
_MOST_TOKENS = 224  # half of its decoder's positions, as in the original


class Writing(NamedTuple):
    text: str  # as the model wrote it; the recogniser cleans it
    score: float  # the mean log probability of its tokens


class Writer(Protocol):
    longest_ms: int  # of the audio that it was trained on
    padded: bool  # if so, a short piece costs as much as a long one
    takes_guide: bool

    def write(self, samples: Floats, guide: str) -> Writing:
        """`guide` is the Mandarin of this piece, or empty. May be called from several threads at once."""


def most_tokens(samples: Floats) -> int:
    """Enough for nine syllables a second at two tokens each, so that a loop does not run on for long."""
    return min(12 + 18 * len(samples) // SAMPLE_RATE, _MOST_TOKENS)
