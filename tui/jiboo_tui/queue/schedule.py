"""The jobs and their order. One runs at a time, since a job uses every core."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from time import monotonic
from typing import Literal

from jiboo.errors import JibooError
from jiboo.inputs import Job as Planned
from jiboo_tui import errands
from jiboo_tui.news import Line, Outcome, Step
from jiboo_tui.worker import Worker

# "held" is a job that was paused before it began. Unlike a "paused" one, it lets the next go first.
State = Literal["waiting", "held", "running", "paused", "stopping", "done", "failed", "cancelled"]

GRACE_S = 5.0
_SETTLED_S = 1.0  # before this, a stage's speed says little


@dataclass(eq=False)
class Job:
    planned: Planned
    options: errands.Chosen
    state: State = "waiting"
    step: Step | None = None
    lines: list[Line] = field(default_factory=list)
    outcome: Outcome | None = None
    left_s: float | None = None  # of the present stage
    _spent_s: float = 0.0
    _since_s: float | None = None
    _stage_began: tuple[float, int] = (0.0, 0)

    @property
    def is_begun(self) -> bool:
        return self.state in ("running", "paused", "stopping")

    @property
    def is_over(self) -> bool:
        return self.state in ("done", "failed", "cancelled")

    @property
    def share(self) -> float | None:
        return self.step.done_ms / self.step.total_ms if self.step and self.step.total_ms else None

    @property
    def spent_s(self) -> float:
        """Pauses do not count."""
        return self._spent_s + (0 if self._since_s is None else monotonic() - self._since_s)

    def become(self, state: State) -> None:
        self._spent_s, self._since_s = self.spent_s, monotonic() if state == "running" else None
        self.state = state

    def advance(self, step: Step) -> None:
        self.lines += step.lines
        if not self.step or step.stage != self.step.stage or step.done_ms < self.step.done_ms:
            self._stage_began, self.left_s = (self.spent_s, step.done_ms), None
        taken_s, done_ms = self.spent_s - self._stage_began[0], step.done_ms - self._stage_began[1]
        if step.total_ms and done_ms and taken_s >= _SETTLED_S:
            self.left_s = taken_s * (step.total_ms - step.done_ms) / done_ms
        self.step = step


class Schedule:
    def __init__(self, on_change: Callable[[], None], on_end: Callable[[Job], None]) -> None:
        self.jobs: list[Job] = []
        self.worker = Worker()
        self._on_change, self._on_end = on_change, on_end
        self._running: asyncio.Task[None] | None = None

    @property
    def unfinished(self) -> list[Job]:
        return [job for job in self.jobs if not job.is_over]

    def add(self, planned: Iterable[Planned], options: errands.Chosen) -> list[Job]:
        """A file that is still to be done is not added twice, and one that is over starts afresh."""
        busy = {job.planned.source for job in self.unfinished}
        new = {each.source: Job(each, options) for each in planned if each.source not in busy}
        self.jobs = [*(job for job in self.jobs if job.planned.source not in new), *new.values()]
        self._changed()
        return list(new.values())

    def pause(self, job: Job) -> None:
        """Or resume."""
        after: dict[State, State] = {
            "waiting": "held",
            "held": "waiting",
            "running": "paused",
            "paused": "running",
        }
        if job.state in after:
            job.become(after[job.state])
            if job.is_begun:
                self.worker.tell("pause" if job.state == "paused" else "go")
            self._changed()

    def cancel(self, job: Job) -> None:
        if job.state in ("running", "paused"):
            job.become("stopping")
            self.worker.stop(GRACE_S)
        elif job.state in ("waiting", "held"):
            job.become("cancelled")
        self._changed()

    def retry(self, job: Job) -> None:
        if job.is_over:
            self.jobs[self.jobs.index(job)] = Job(job.planned, job.options)
            self._changed()

    def move(self, job: Job, by: int) -> None:
        at = self.jobs.index(job)
        self.jobs.insert(max(0, at + by), self.jobs.pop(at))
        self._changed()

    def remove(self, jobs: Iterable[Job]) -> None:
        gone = {job for job in jobs if job.is_over}
        self.jobs = [job for job in self.jobs if job not in gone]
        self._changed()

    def left_s(self, length_ms: Callable[[Job], int | None]) -> float | None:
        """For the whole queue, at the speed of the files that have been recognised."""
        heard = [job for job in self.jobs if job.outcome and job.outcome.status == "subtitled"]
        timed = [(job.spent_s, length) for job in heard if (length := length_ms(job))]
        if not timed:
            return None
        spent_s, heard_ms = map(sum, zip(*timed, strict=True))
        return sum(
            max(job.left_s or 0, spent_s / heard_ms * (length_ms(job) or heard_ms / len(timed)) - job.spent_s)
            for job in self.unfinished
            if job.state != "held"
        )

    async def close(self) -> None:
        for job in self.unfinished:
            job.become("stopping" if job.is_begun else "cancelled")
        await self.worker.close(GRACE_S)
        if self._running:
            await self._running

    def _next(self) -> Job | None:
        return next((job for job in self.jobs if job.state == "waiting"), None)

    def _changed(self) -> None:
        if self._next() and (not self._running or self._running.done()):
            self._running = asyncio.create_task(self._run_all())
        self._on_change()

    async def _run_all(self) -> None:
        while job := self._next():
            await self._run(job)
            if not self._next():  # the models' memory goes back
                idle, self.worker = self.worker, Worker()
                await idle.close()

    async def _run(self, job: Job) -> None:
        job.become("running")
        self._on_change()
        try:
            on_news = partial(self._advance, job)
            job.outcome = await self.worker.call(errands.subtitle, job.planned, job.options, on_news=on_news)
        except JibooError as error:
            job.outcome = Outcome("failed", error=str(error))
        job.become("cancelled" if not job.outcome else "failed" if job.outcome.error else "done")
        self._on_change()
        self._on_end(job)

    def _advance(self, job: Job, step: Step) -> None:
        job.advance(step)
        self._on_change()
