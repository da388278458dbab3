"""Hands jobs to a crew. One that another run has claimed is put aside, and tried again until it is free."""

import random
from collections import deque
from collections.abc import Generator, Iterable
from time import monotonic

from jiboo.claims import BusyError
from jiboo.crew import Crew
from jiboo.inputs import Job
from jiboo.progress import OnProgress, Progress, waiting
from jiboo.result import Result

RETRY_S = 1.0

_WAKE_S = 0.25  # Windows delivers Ctrl-C only between waits


def retry_delay_s() -> float:
    """Never the same twice, or two runs that met at a claim would go on meeting."""
    return RETRY_S * random.SystemRandom().uniform(0.5, 1)


class Dispatcher:
    def __init__(self, crew: Crew, on_progress: OnProgress | None) -> None:
        self._crew, self._on_progress = crew, on_progress or (lambda _: None)
        self._ready: deque[Job] = deque()
        self._aside: dict[Job, float] = {}  # with the time to try each again

    def add(self, jobs: Iterable[Job]) -> None:
        self._ready += jobs

    def step(self, timeout_s: float = _WAKE_S) -> tuple[Job, Result] | None:
        """Start what there is room for, and deal with one piece of news. Returns a job that has ended."""
        for job in [job for job, due in self._aside.items() if due <= monotonic()][::-1]:
            del self._aside[job]
            self._ready.appendleft(job)
        while self._ready and self._crew.start(self._ready[0]):
            self._ready.popleft()
        match self._crew.news(min(timeout_s, _WAKE_S, RETRY_S)):
            case job, Result() as result:
                return job, result
            case _, Progress() as progress:
                self._on_progress(progress)
            case job, BusyError():
                self._aside[job] = monotonic() + retry_delay_s()
                self._on_progress(waiting(job.source))
            case _, BaseException() as error:
                raise error
        return None

    def in_order(self, jobs: Iterable[Job]) -> Generator[Result, None, None]:
        """A result for each job, in the jobs' order, whichever ends first."""
        order = list(jobs)
        self.add(dict.fromkeys(order))
        ended: dict[Job, Result] = {}
        for job in order:
            while job not in ended:
                ended.update(filter(None, [self.step()]))
            yield ended[job]
