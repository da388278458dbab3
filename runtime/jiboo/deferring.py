"""A dry run opens models without downloading or converting any, and says what a real run would do first."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from jiboo import atomic

ABSENT = Path("<absent>")  # stands for the folder of a model that was deferred

_deferred: ContextVar[list[str] | None] = ContextVar("deferred", default=None)


@contextmanager
def deferring() -> Iterator[list[str]]:
    """Nothing is fetched or written. The list gets each step that would have been taken."""
    steps: list[str] = []
    token = _deferred.set(steps)
    try:
        with atomic.rehearsing():
            yield steps
    finally:
        _deferred.reset(token)


def deferred(step: str) -> bool:
    """Whether to leave it undone."""
    if (steps := _deferred.get()) is not None:
        steps.append(step)
    return steps is not None
