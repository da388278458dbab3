"""Shares jobs among the cores, and gives back their results in order."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import ContextVar
from typing import TypeVar, TypeVarTuple

from jiboo.errors import UsageError

# Each worker holds the activations of one span, and one thread cannot find speech for many more.
MOST_WORKERS = 4
# Spans differ in length, so the other workers need a supply while the oldest job is a long one.
JOBS_PER_WORKER = 6
MOST_FILES = 64  # at once

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")

# Set on threads that work on several files at once, so that memory does not grow with their number.
shared_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("shared_pool", default=None)


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def worker_count() -> int:
    return min(usable_cores(), MOST_WORKERS)


def checked_jobs(jobs: int) -> int:
    if type(jobs) is not int or not 1 <= jobs <= MOST_FILES:
        raise UsageError(f"the number of jobs must be from 1 to {MOST_FILES}, not {jobs}")
    return jobs


def new_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(worker_count(), thread_name_prefix="jiboo")


def in_order(
    work: Callable[[*Arguments], Result], jobs: Iterable[tuple[*Arguments]]
) -> Generator[Result, None, None]:
    """Like `itertools.starmap`. `jobs` is read on the calling thread, a bounded way ahead.

    Closing the generator drops the jobs that have not begun, and waits for those that have.
    """
    workers, shared = worker_count(), shared_pool.get()
    pool = shared or new_pool()
    pending: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            pending.append(pool.submit(work, *job))
            while pending and (pending[0].done() or len(pending) >= workers * JOBS_PER_WORKER):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        if shared:
            wait([future for future in pending if not future.cancel()])
        else:
            pool.shutdown(cancel_futures=True)
