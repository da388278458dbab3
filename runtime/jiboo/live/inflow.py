"""The queue between the thread that reads a source and the one that recognises it."""

import time
from collections import deque
from collections.abc import Iterator
from queue import Empty, SimpleQueue
from threading import Event
from typing import NamedTuple

import numpy as np

from jiboo.live.events import Notice
from jiboo.recogniser import SAMPLE_RATE, SAMPLES_PER_MS, Floats
from jiboo.speech import BATCH
from jiboo.timecode import timestamp

MOST_WAITING = 300 * SAMPLE_RATE  # of a source that cannot be held back
READ_AHEAD = 30 * SAMPLE_RATE  # of one that can
STALL_S = 0.5  # beyond the end of the audio that has come, were it played
_LONGEST_BURST_S = 15
_REMEMBERED = 60 * SAMPLE_RATE


class Gap(NamedTuple):
    """The audio breaks off, and goes on this much later."""

    samples: int


class _Block(NamedTuple):
    samples: Floats
    arrived_s: float


class _End(NamedTuple):
    error: Exception | None = None


class Stopped(Exception):
    """Unwinds a source whose audio is no longer wanted."""


class Inflow:
    def __init__(self, can_wait: bool) -> None:
        self._can_wait = can_wait
        self._queue: SimpleQueue[_Block | Gap | Notice | _End] = SimpleQueue()
        self._next: _Block | Gap | Notice | _End | None = None
        self._stopped = Event()
        self._given = self._taken = 0  # samples; each count has one thread that writes it
        self._position = 0
        self._arrivals: deque[tuple[int, float]] = deque()  # the end of each recent block, and when it came
        self._due_s = self._played_s = 0.0
        self.lag_s = 0.0  # how far the last audio taken is behind a listener who keeps up
        self.error: Exception | None = None  # what ended the source, once all before it has been given out

    def put(self, samples: Floats, arrived_s: float | None = None) -> None:
        block = _Block(samples, arrived_s or time.monotonic())
        while self.waiting >= (READ_AHEAD if self._can_wait else MOST_WAITING):
            self.sleep(0.05)
        self.sleep(0)
        self._given += len(samples)
        self._queue.put(block)

    def tell(self, news: Gap | Notice) -> None:
        self._queue.put(news)

    def sleep(self, seconds: float) -> None:
        if self._stopped.wait(seconds):
            raise Stopped

    def end(self, error: Exception | None = None) -> None:
        """Safe in any thread, and in a signal handler. What has arrived is still given out."""
        self._queue.put(_End(error))

    def close(self) -> None:
        self._stopped.set()

    @property
    def is_closed(self) -> bool:
        return self._stopped.is_set()

    @property
    def waiting(self) -> int:
        return self._given - self._taken

    def delay_ms(self, at_ms: int) -> int:
        """Since the audio at this time arrived."""
        now_s = arrived_s = time.monotonic()
        for end, block_arrived_s in reversed(self._arrivals):
            if end < at_ms * SAMPLES_PER_MS:
                break
            arrived_s = block_arrived_s
        return round(1000 * (now_s - arrived_s))

    def __iter__(self) -> Iterator[Floats | Gap | Notice]:
        """Audio that has piled up comes in larger blocks. A source that stalls gives an empty gap."""
        is_flowing = False
        while True:
            if self._peek(0) is None:
                self._due_s = 0
                if is_flowing and self._peek(max(0, self._played_s - time.monotonic()) + STALL_S) is None:
                    is_flowing = False
                    yield Gap(0)
            item = self._peek(STALL_S)  # on Windows, Ctrl+C cannot end a wait that has no limit
            if isinstance(item, _End):
                self.error = item.error
                return
            if isinstance(item, _Block):
                is_flowing = True
                if self._can_wait or self.waiting < MOST_WAITING:
                    yield self._gather(BATCH)
                else:
                    yield from self._give_up()
            elif item is not None:
                self._next = None
                self._position += item.samples if isinstance(item, Gap) else 0
                yield item

    def _peek(self, timeout_s: float) -> _Block | Gap | Notice | _End | None:
        if self._next is None:
            try:
                self._next = self._queue.get(timeout=timeout_s)
            except Empty:
                return None
        return self._next

    def _gather(self, wanted: int) -> Floats:
        blocks, goal = [], self._taken + wanted
        while self._taken < goal and isinstance(block := self._peek(0), _Block):
            self._next, (samples, arrived_s) = None, block
            blocks.append(samples)
            self._taken += len(samples)
            self._position += len(samples)
            self._arrivals.append((self._position, arrived_s))
            # Audio that comes faster than it is spoken is not late until it would have been spoken.
            length_s = len(samples) / SAMPLE_RATE
            self._due_s = max(arrived_s, self._due_s + length_s)
            self._played_s = min(max(arrived_s, self._played_s + length_s), arrived_s + _LONGEST_BURST_S)
        while self._arrivals[0][0] < self._position - _REMEMBERED:
            self._arrivals.popleft()
        self.lag_s = time.monotonic() - self._due_s
        return np.concatenate(blocks)

    def _give_up(self) -> Iterator[Gap | Notice]:
        start = timestamp(self._position // SAMPLES_PER_MS)
        yield Gap(len(self._gather(self.waiting)))
        end = timestamp(self._position // SAMPLES_PER_MS)
        yield Notice("skipped", f"this machine cannot keep up, so {start} to {end} has no subtitles")
