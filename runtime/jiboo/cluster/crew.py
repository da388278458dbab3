"""Jobs from the sender's side. Each goes to a named worker, so that an unfit one can be passed over."""

import json
import os
import time
from collections import Counter, deque
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from distributed import Client, KilledWorker

from jiboo import __version__, atomic, plain
from jiboo.claims import BusyError
from jiboo.cluster import errand, keys
from jiboo.cluster.address import Cluster, ClusterError
from jiboo.cluster.contact import PATIENCE_S, reach
from jiboo.crew import News
from jiboo.errors import JibooError
from jiboo.inputs import Job
from jiboo.jobs import Subtitler
from jiboo.progress import OnNotice, Progress
from jiboo.result import Result
from jiboo.settings import anywhere
from jiboo.task import failure

MOST_LOSSES = 3  # of workers, during one file
ROLL_CALL_S = 1.0
SHARE_LAG_S = 15.0  # Windows keeps a folder's listing for ten


class _Sent(NamedTuple):
    job: Job
    order: errand.Order
    worker: str
    name: str
    future: Any


class ClusterCrew:
    def __init__(self, cluster: Cluster, subtitler: Subtitler, on_notice: OnNotice) -> None:
        self._cluster, self._subtitler, self._on_notice = cluster, subtitler, on_notice
        self._options = json.dumps(anywhere(subtitler.options), default=list)
        self._events: SimpleQueue[tuple[str, str | None]] = SimpleQueue()  # a ticket; progress, or its end
        self._news: deque[News] = deque()
        self._again: deque[Job] = deque()
        self._sent: dict[str, _Sent] = {}
        self._workers: dict[str, Any] = {}
        self._unfit: set[str] = set()
        self._losses: Counter[Job] = Counter()
        self._called, self._is_waiting = -ROLL_CALL_S, False
        security = keys.security(cluster)
        reach(cluster, security)
        client: Any = Client(  # type: ignore[no-untyped-call]
            cluster.url(),
            security=security,
            timeout=PATIENCE_S,
            set_as_default=False,
            direct_to_workers=False,
        )
        self._client = client
        client.subscribe_topic(errand.TOPIC, lambda event: self._events.put(tuple(event[1])))

    def start(self, job: Job) -> bool:
        return not self._again and self._send(job)

    def news(self, timeout_s: float) -> News | None:
        self._call_roll()
        while self._again and self._send(self._again[0]):
            self._again.popleft()
        if not self._news:
            with suppress(Empty):
                self._hear(*self._events.get(timeout=timeout_s))
        return self._news.popleft() if self._news else None

    def close(self) -> None:
        self._client.close()

    def _send(self, job: Job) -> bool:
        self._call_roll()
        load = Counter(sent.worker for sent in self._sent.values())
        fit = (worker for worker in self._workers if worker not in self._unfit)
        if not (free := [worker for worker in fit if load[worker] < self._workers[worker]["nthreads"]]):
            return False
        order = self._order(job)
        if isinstance(order, Result):
            self._news.append((job, order))
            return True
        worker, ticket = min(free, key=load.__getitem__), f"jiboo-{os.urandom(8).hex()}"
        future = self._client.submit(errand.run, __version__, plain.dump(order), key=ticket, workers=[worker])
        self._sent[ticket] = _Sent(job, order, worker, str(self._workers[worker]["name"]), future)
        future.add_done_callback(lambda _: self._events.put((ticket, None)))
        return True

    def _order(self, job: Job) -> errand.Order | Result:
        if isinstance(task := self._subtitler.task(job), Result):
            return task
        try:
            status = job.source.stat()
            with atomic.writing(job.folder):  # a worker that cannot see it must not make its own
                job.folder.mkdir(parents=True, exist_ok=True)
        except (JibooError, OSError) as error:
            return Result(job.source, "failed", error=failure(job.source, error))
        stamp = status.st_size, status.st_mtime
        seen = task.toolkit.origin.sha256, errand.settings_of(task)
        paths = job.source.absolute(), job.folder.absolute()
        return errand.Order(*paths, job.named, self._options, *stamp, *seen, self._subtitler.planning)

    def _call_roll(self) -> None:
        if time.monotonic() < self._called + ROLL_CALL_S:
            return
        try:
            if self._client.status != "running":
                raise ConnectionError
            about = self._client.sync(self._client.scheduler.identity, n_workers=-1, callback_timeout=60)
        except Exception as error:
            raise ClusterError(f"{self._cluster.address}: the scheduler has gone") from error
        self._workers, self._called = about["workers"], time.monotonic()
        self._unfit &= self._workers.keys()
        for ticket in [ticket for ticket, sent in self._sent.items() if sent.worker not in self._workers]:
            self._lose(self._sent.pop(ticket))
        if (is_waiting := self._unfit == self._workers.keys()) and not self._is_waiting:
            self._on_notice(
                f"{self._cluster.address}: waiting for a worker; `jiboo cluster worker` starts one"
            )
        self._is_waiting = is_waiting

    def _hear(self, ticket: str, progress: str | None) -> None:
        if ticket not in self._sent:  # another run's, or one that was given up
            return
        if progress is not None:
            job = self._sent[ticket].job
            self._news.append((job, replace(plain.load(Progress, progress), source=job.source)))
            return
        sent = self._sent.pop(ticket)
        try:
            version, *answer = sent.future.result(timeout=PATIENCE_S)
        except (ImportError, AttributeError) as error:
            self._reject(sent, f"it lacks this release of Jiboo ({error})")
        except (TimeoutError, CancelledError, KilledWorker):
            self._lose(sent)
        except Exception as error:
            self._fail(sent, f"{type(error).__name__}: {error}")
        else:
            if version == __version__:
                self._accept(sent, plain.load(errand.Answer, *answer))
            else:
                self._reject(sent, f"it has Jiboo {version}, and this is {__version__}")

    def _accept(self, sent: _Sent, answer: errand.Answer) -> None:
        job, result = sent.job, answer.result
        if answer.unfit and self._order(job) != sent.order:  # the file has changed, or gone, for everyone
            self._fail(sent, "it changed before it could be read; is it still being copied?")
        elif answer.unfit:
            self._reject(sent, answer.unfit)
        elif answer.is_busy:
            self._news.append((job, BusyError()))
        elif not result:
            self._again.append(job)
        elif result.json and not _appears(result.json):
            self._reject(sent, f"it wrote {result.json}, which cannot be seen here; is that folder shared?")
        else:
            self._news.append((job, replace(result, source=job.source, worker=sent.name)))

    def _reject(self, sent: _Sent, why: str) -> None:
        is_news = sent.worker not in self._unfit
        self._unfit.add(sent.worker)
        self._again.append(sent.job)
        if self._unfit >= self._workers.keys():
            raise ClusterError(f"worker {sent.name} cannot be used, and there is no other: {why}")
        if is_news:
            self._on_notice(f"worker {sent.name} cannot be used: {why}")

    def _lose(self, sent: _Sent) -> None:
        with suppress(Exception):  # the scheduler may have gone too, which the next roll call finds
            sent.future.cancel()
        self._losses[sent.job] += 1
        if self._losses[sent.job] >= MOST_LOSSES:
            self._fail(sent, f"{self._losses.pop(sent.job)} workers were lost while they had it")
        else:
            self._on_notice(f"worker {sent.name} was lost; another will go on with {sent.job.source}")
            self._again.append(sent.job)

    def _fail(self, sent: _Sent, why: str) -> None:
        error = ClusterError(f"{sent.job.source}: {why}")
        self._news.append((sent.job, Result(sent.job.source, "failed", error=error, worker=sent.name)))


def _appears(path: Path) -> bool:
    deadline = time.monotonic() + SHARE_LAG_S
    while not (is_there := path.exists()) and time.monotonic() < deadline:
        time.sleep(0.5)
    return is_there
