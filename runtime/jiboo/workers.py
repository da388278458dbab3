"""Shares jobs among the cores, and gives back their results in order."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

# Each worker holds the activations of one span, and one thread cannot find speech for many more.
MOST_WORKERS = 4
# Spans differ in length, so the other workers need a supply while the oldest job is a long one.
JOBS_PER_WORKER = 6

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def in_order(
    work: Callable[[*Arguments], Result], jobs: Iterable[tuple[*Arguments]]
) -> Generator[Result, None, None]:
    """Like `itertools.starmap`. `jobs` is read on the calling thread, a bounded way ahead.

    Closing the generator drops the jobs that have not begun, and waits for those that have.
    """
    workers = min(usable_cores(), MOST_WORKERS)
    pool = ThreadPoolExecutor(workers, thread_name_prefix="jiboo")
    pending: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            pending.append(pool.submit(work, *job))
            while pending and (pending[0].done() or len(pending) >= workers * JOBS_PER_WORKER):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
