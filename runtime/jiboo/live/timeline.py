"""One clock for a source that drops out and comes back.

Its timestamps are believed while they follow on. Where they leap, the wall's clock says whether that much
time really passed, or how much did.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from jiboo.clock import JUMP_S, TOLERANCE_S, Piece, place
from jiboo.live.events import Notice
from jiboo.live.inflow import Gap, Inflow
from jiboo.recogniser import SAMPLE_RATE
from jiboo.timecode import timestamp

SETTLE_S = 0.4  # a new connection holds its first audio back, so that alone would seem late
_DRIFT = 0.001  # more than any two clocks differ by


class Timeline:
    def __init__(self, inflow: Inflow, slack_s: float, clock: Callable[[], float] = time.monotonic) -> None:
        """`slack_s` is how much the time that audio takes to arrive may vary."""
        self._inflow, self._slack_s, self._clock = inflow, slack_s, clock
        self._samples = 0

    def follow(self, pieces: Iterable[Piece]) -> None:
        for block in place(self._joined(piece for piece in pieces if len(piece.samples))):
            self._inflow.put(block)
            self._samples += len(block)

    def _joined(self, pieces: Iterable[Piece]) -> Iterator[Piece]:
        """With the leaps taken out of their timestamps, and told as gaps."""
        timed = ((piece, self._clock()) for piece in pieces)
        ahead: deque[tuple[Piece, float]] = deque()
        end_s, shift_s = None, 0.0
        offset_s = math.inf  # from a timestamp to the wall's time, for audio that is not held up
        while arrival := ahead.popleft() if ahead else next(timed, None):
            piece, arrived_s = arrival
            if end_s is not None and abs(leap_s := piece.start_s - end_s) > JUMP_S:
                before_s, offset_s = offset_s, _offset(arrival, ahead, timed)
                passed_s = leap_s + offset_s - before_s
                is_true = leap_s > 0 and abs(leap_s - passed_s) <= self._slack_s
                self._skip(leap_s if is_true else passed_s)
                shift_s -= leap_s
            end_s = _end_s(piece)
            offset_s = min(offset_s + _DRIFT * (end_s - piece.start_s), arrived_s - end_s)
            yield Piece(piece.start_s + shift_s, piece.samples)

    def _skip(self, seconds: float) -> None:
        if seconds > TOLERANCE_S:
            at = timestamp(self._samples * 1000 // SAMPLE_RATE)
            self._samples += (samples := round(seconds * SAMPLE_RATE))
            self._inflow.tell(Gap(samples))
            self._inflow.tell(Notice("gap", f"the source sent no audio for {seconds:.1f} s after {at}"))


def _offset(
    first: tuple[Piece, float], ahead: deque[tuple[Piece, float]], timed: Iterator[tuple[Piece, float]]
) -> float:
    """Of the run of timestamps that starts with `first`. What it reads of `timed` is left in `ahead`."""
    (piece, arrived_s), offset_s, read = first, math.inf, 0
    while True:
        offset_s = min(offset_s, arrived_s - (end_s := _end_s(piece)))
        if read == len(ahead):
            if arrived_s - first[1] >= SETTLE_S or not (arrival := next(timed, None)):
                return offset_s
            ahead.append(arrival)
        piece, arrived_s = ahead[read]
        read += 1
        if abs(piece.start_s - end_s) > JUMP_S:
            return offset_s


def _end_s(piece: Piece) -> float:
    return piece.start_s + len(piece.samples) / SAMPLE_RATE
