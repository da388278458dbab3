"""Timestamped pieces of audio, laid end to end on the picture's clock."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from jiboo.recogniser import SAMPLE_RATE, Floats

TOLERANCE_S = 0.05  # timestamps jitter; mending less than this would only put clicks into speech
JUMP_S = 1  # more than this is no drift, but a dropout, a new clock or a damaged timestamp
LONGEST_GAP_S = 3600
_MOST_MISSING_AT_JOIN_S = 60
_SILENCE = 10 * SAMPLE_RATE


class ClockError(Exception):
    """The timestamps cannot be true."""


class Piece(NamedTuple):
    start_s: float
    samples: Floats


class PictureClock:
    """The timestamp that stands for time 0. It moves where recordings were joined end to end."""

    def __init__(self, origin_s: float) -> None:
        self.origin_s = origin_s
        self._end_s = -math.inf

    def tick(self, start_s: float, end_s: float) -> None:
        """Follow one frame of the picture, in the order of decoding."""
        if start_s < self._end_s - JUMP_S:
            self.origin_s += start_s - self._end_s
        self._end_s = end_s


def place(pieces: Iterable[Piece], picture: PictureClock | None = None) -> Iterator[Floats]:
    """Consecutive blocks that begin with the picture, or with the first piece if there is none."""
    origin_s = picture.origin_s if picture else None
    written = 0
    pieces, following = iter(pieces), None
    while piece := following or next(pieces, None):
        if origin_s is None:
            origin_s = piece.start_s
        now_s = origin_s + written / SAMPLE_RATE
        gap_s = piece.start_s - now_s
        # Only a leap waits for the next piece, which a live source has yet to send.
        following = next(pieces, None) if abs(gap_s) > JUMP_S else None
        if written and (abs(gap_s) <= TOLERANCE_S or _is_stray(piece, following, now_s)):
            gap_s = 0
        elif written and gap_s < -JUMP_S:  # recordings joined end to end, which players play straight on
            in_sync_s = gap_s + origin_s - picture.origin_s if picture else 0
            kept_s = in_sync_s if -JUMP_S <= in_sync_s <= _MOST_MISSING_AT_JOIN_S else 0
            origin_s += gap_s - kept_s
            gap_s = kept_s
        elif abs(gap_s) > LONGEST_GAP_S:
            raise ClockError(
                f"its audio timestamps jump by {gap_s / 3600:.1f} hours after {written // SAMPLE_RATE} s; "
                "split or remux the file"
            )
        gap = round(gap_s * SAMPLE_RATE)
        for filled in range(0, gap, _SILENCE):
            yield np.zeros(min(_SILENCE, gap - filled), np.float32)
        samples = piece.samples[max(0, -gap) :]
        if len(samples):
            yield samples
        written += max(0, gap) + len(samples)
    if not written:
        raise ClockError("all of its audio comes before the picture")


def _is_stray(piece: Piece, following: Piece | None, now_s: float) -> bool:
    """Whether a piece leaps away alone, as after a transmission error, while the clock runs on."""
    leap_s = abs(piece.start_s - now_s)
    if following is None:
        return leap_s > LONGEST_GAP_S and len(piece.samples) < JUMP_S * SAMPLE_RATE
    resumes_s = now_s + len(piece.samples) / SAMPLE_RATE
    return leap_s > JUMP_S and abs(following.start_s - resumes_s) < leap_s / 2
