"""A job from the worker's side. Orders and answers are JSON, so that two releases can tell they differ."""

import json
import os
import threading
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic
from typing import Any

from jiboo import __version__, plain
from jiboo.claims import BusyError
from jiboo.errors import JibooError
from jiboo.inputs import Job
from jiboo.jobs import Subtitler
from jiboo.progress import Progress
from jiboo.result import Result
from jiboo.task import Task

TOPIC = "jiboo"

_TELL_EVERY_S = 1.0
_SAME_TIME_S = 2.0  # FAT keeps no finer


@dataclass(frozen=True)
class Order:
    """A job, and what its sender sees of it."""

    source: Path
    folder: Path
    named: bool
    options: str  # as JSON
    size: int
    modified_s: float
    pack: str  # its hash
    settings: str  # as `settings_of` gives them
    planning: str = field(compare=False)  # changes when the sender has looked at the folders again


@dataclass(frozen=True)
class Answer:
    result: Result | None = None
    is_busy: bool = False
    unfit: str = ""  # why this worker cannot do the run's jobs


class _UnfitError(Exception):
    pass


class _CancelledError(Exception):
    pass


_lock = threading.Lock()
_last: tuple[str, Subtitler] | None = None  # the models stay loaded from one job to the next


def run(version: str, order: str) -> list[str]:
    """This release's version, and then its answer if the sender's is the same."""
    if version != __version__:
        return [__version__]
    try:
        answer = Answer(_attempt(plain.load(Order, order)))
    except BusyError:
        answer = Answer(is_busy=True)
    except _CancelledError:
        answer = Answer()
    except (_UnfitError, JibooError) as error:
        answer = Answer(unfit=str(error))
    return [__version__, plain.dump(answer)]


def settings_of(task: Task) -> str:
    return plain.dump([task.toolkit.settings.project, task.toolkit.record()])


def _attempt(order: Order) -> Result:
    global _last
    _check_view(order)
    with _lock:
        if not _last or _last[0] != order.options + order.pack:
            _last = order.options + order.pack, Subtitler(**json.loads(order.options))
        if _last[1].planning != order.planning:
            _last[1].refresh(order.planning)
        task = _last[1].task(Job(order.source, order.folder, named=order.named))
        if isinstance(task, Result) or task.toolkit.origin.sha256 != order.pack:
            _last = None  # someone may mend it before the next run
    if isinstance(task, Result):
        raise _UnfitError(task.error)
    if (pack := task.toolkit.origin).sha256 != order.pack:
        raise _UnfitError(f"its pack {pack.name} is not the same as the one here")
    if settings_of(task) != order.settings:
        raise _UnfitError(f"it sees another jiboo.toml, glossary, script or profile for {order.source}")
    return task.run(_Teller())


def _check_view(order: Order) -> None:
    advice = "mount the shared storage at the same path on every machine"
    try:
        status = order.source.stat()
        os.scandir(order.folder).close()
    except OSError as error:
        raise _UnfitError(f"it cannot see {error.filename} ({error.strerror}); {advice}") from error
    if status.st_size != order.size or abs(status.st_mtime - order.modified_s) > _SAME_TIME_S:
        raise _UnfitError(f"it sees another file at {order.source}; {advice}")


class _Teller:
    def __init__(self) -> None:
        from distributed import get_worker

        self._worker: Any = get_worker()
        self._ticket, self._due = self._worker.get_current_task(), 0.0

    def __call__(self, progress: Progress) -> None:
        # Dask cannot stop a thread. It only notes that nobody wants the result any more.
        task = self._worker.state.tasks.get(self._ticket)
        if not task or task.state == "cancelled" or self._worker.status.name.startswith("clos"):
            raise _CancelledError
        if monotonic() >= self._due:
            self._due = monotonic() + _TELL_EVERY_S
            self._worker.log_event(TOPIC, [self._ticket, plain.dump(replace(progress, cue=None))])
