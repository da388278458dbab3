"""Works on several files at once, on threads that share one set of models."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from queue import Empty, SimpleQueue
from typing import Protocol

from jiboo import workers
from jiboo.cache import turns
from jiboo.claims import BusyError
from jiboo.inputs import AUDIO_SUFFIXES, Job
from jiboo.progress import Progress
from jiboo.result import Result
from jiboo.task import Task
from jiboo.toolkit import Models

# How far a job has got, or how it ended.
News = tuple[Job, Progress | Result | BaseException]


class Crew(Protocol):
    """Used from one thread."""

    def start(self, job: Job) -> bool:
        """False if there is no room for it yet."""

    def news(self, timeout_s: float) -> News | None: ...

    def close(self) -> None:
        """Cancels what is unfinished."""


class _Stopped(BaseException):
    """Like Ctrl-C, it is no failure of the file's."""


class LocalCrew:
    def __init__(self, prepare: Callable[[Job], Task | Result], jobs: int | None) -> None:
        """Left to itself it takes a small file for each core, and demanding ones one at a time."""
        self._prepare = prepare
        self._size, self._chosen = jobs or workers.worker_count(), jobs is not None
        self._spans = workers.new_pool()
        self._files = ThreadPoolExecutor(
            self._size + 1, "jiboo-file", workers.shared_pool.set, (self._spans,)
        )
        self._news: SimpleQueue[News] = SimpleQueue()
        self._running = 0
        self._models: Models | None = None
        self._demanding, self._stopped = threading.Lock(), threading.Event()
        self._turns = turns.Turns(self._check)

    def start(self, job: Job) -> bool:
        # Sound alone takes little memory, so one more such file may be waiting for the disk.
        spare = not self._chosen and job.source.suffix.lower() in AUDIO_SUFFIXES
        if self._running >= self._size + spare:
            return False
        task = self._prepare(job)
        if isinstance(task, Result):
            self._news.put((job, task))
        elif self._running and self._models not in (None, task.toolkit.models):
            return False  # two series' models are never in memory together
        else:
            self._models = task.toolkit.models
            self._files.submit(self._work, job, task, self._turns.next())
        self._running += 1
        return True

    def news(self, timeout_s: float) -> News | None:
        with suppress(Empty):
            news = self._news.get(timeout=timeout_s)
            self._running -= not isinstance(news[1], Progress)
            return news
        return None

    def close(self) -> None:
        self._stopped.set()
        self._files.shutdown(cancel_futures=True)
        self._spans.shutdown()

    def _work(self, job: Job, task: Task, turn: turns.Turn) -> None:
        def tell(progress: Progress) -> None:
            self._check()
            self._news.put((job, progress))

        with turn.taken():
            try:
                self._news.put((job, task.run(tell, nullcontext if self._chosen else self._alone)))
            except BaseException as error:
                self._news.put((job, error))
                if not isinstance(error, BusyError):
                    self._stopped.set()  # before the files that wait for this one go on without it

    @contextmanager
    def _alone(self) -> Iterator[None]:
        turns.current().wait()  # or it might hold the lock against a file that it has to wait for
        with self._demanding:
            self._check()
            yield

    def _check(self) -> None:
        if self._stopped.is_set():
            raise _Stopped
