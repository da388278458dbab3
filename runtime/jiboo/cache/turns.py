"""Files that are worked on at once look their speech up one after another, as a single job would have."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event
from typing import NamedTuple


class Promise(NamedTuple):
    """A span that has been looked up, and is still being recognised."""

    keys: Collection[int]  # under which it will be stored
    is_kept: Event


class Turn:
    def __init__(self, earlier: Collection["Turn"] = (), check: Callable[[], None] = lambda: None) -> None:
        """`check` raises once the run is stopping, when earlier files may not have stored what they would."""
        self._earlier, self.check = earlier, check
        self._promises: Collection[Promise] = ()
        self._passed = Event()
        self.is_over = False

    def wait(self) -> list[Promise]:
        """Until the earlier files have looked everything up. Returns what they have yet to store."""
        for turn in self._earlier:
            turn._passed.wait()
        self.check()
        return [each for turn in self._earlier for each in turn._promises if not each.is_kept.is_set()]

    def pass_on(self, promises: Collection[Promise]) -> None:
        self._promises = promises
        self._passed.set()

    @contextmanager
    def taken(self) -> Iterator[None]:
        """Around all the work on a file, on its own thread."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)
            self._earlier, self.is_over = (), True
            for promise in self._promises:
                promise.is_kept.set()
            self.pass_on(())


class Turns:
    def __init__(self, check: Callable[[], None]) -> None:
        self._check = check
        self._open: list[Turn] = []

    def next(self) -> Turn:
        earlier = [turn for turn in self._open if not turn.is_over]
        self._open = [*earlier, Turn(earlier, self._check)]
        return self._open[-1]


_current: ContextVar[Turn | None] = ContextVar("turn", default=None)


def current() -> Turn:
    return _current.get() or Turn()
