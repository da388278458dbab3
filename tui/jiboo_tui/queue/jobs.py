"""The list of jobs, and the account of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.message import Message

from jiboo_tui.options import summary
from jiboo_tui.queue.schedule import Job, Schedule
from jiboo_tui.translation import later, tr
from jiboo_tui.widgets.cells import REST, Cell, Tone, bar
from jiboo_tui.widgets.log import Note
from jiboo_tui.widgets.rows import Menu
from jiboo_tui.words import clock, place, tally, within

STAGES = (
    later("waiting for another run"),
    later("reading the picture"),
    later("fitting the guide"),
    later("recognising"),
    later("finding shot changes"),
    later("muxing"),
    later("burning"),
)
_STATES: dict[str, tuple[str, Tone]] = {
    "waiting": (later("waiting"), "quiet"),
    "held": (later("paused"), "warning"),
    "running": (later("starting"), "accent"),
    "paused": (later("paused"), "warning"),
    "stopping": (later("stopping"), "warning"),
    "done": (later("done"), "good"),
    "failed": (later("failed"), "bad"),
    "cancelled": (later("cancelled"), "quiet"),
}
_STATE_WIDTH, _LEFT_WIDTH = 20, 12


class Jobs(Menu):
    KEYS_TITLE = later("Jobs")
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,e", "choose", "Edit", tooltip="Edit this job's subtitles"),
        Binding("space,p", "pause", "Pause", tooltip="Pause this job"),
        Binding("space,p", "resume", "Resume", tooltip="Resume this job"),
        Binding("x,delete", "cancel", "Cancel", tooltip="Cancel this job"),
        Binding("x,delete", "remove", "Remove", tooltip="Take this job off the list, once it is over"),
        Binding("r,ctrl+r", "retry", "Retry", tooltip="Run this job again"),
        Binding("shift+up,K", "reorder(-1)", "Earlier", tooltip="Move this job earlier"),
        Binding("shift+down,J", "reorder(1)", "Move this job later", show=False),
        Binding("n,shift+home", "first", "Run this job next", show=False),
        Binding("R", "retry_failed", "Retry every job that failed", show=False),
        Binding("X", "screen.cancel_all", "Cancel every job", show=False),
        Binding("c", "clear", "Clear the jobs that are over", show=False),
    ]

    @dataclass
    class Edit(Message):
        job: Job

    def __init__(self, schedule: Schedule) -> None:
        super().__init__()
        self._schedule = schedule
        self.border_title = tr("Jobs")

    @property
    def job(self) -> Job | None:
        return next(iter(self._schedule.jobs[self.cursor : self.cursor + 1]), None)

    def count(self) -> int:
        return len(self._schedule.jobs)

    def when_empty(self) -> str:
        return tr("No jobs. Choose a file or a folder, and press a.")

    def cells(self, row: int, width: int) -> Sequence[Cell]:
        job = self._schedule.jobs[row]
        (word, tone), room = _STATES[job.state], width // 3
        name = Cell(job.planned.source.name, "", REST)
        if job.state == "running" and job.step:
            word = job.step.stage
        if job.outcome and not job.outcome.error and job.outcome.status == "skipped":
            word = later("unchanged") if job.outcome.json else later("skipped")
        state = Cell(tr(word), tone, _STATE_WIDTH)
        if not (job.is_begun and job.step):
            return [name, state, _ending(job)._replace(width=room + 6)]
        if job.share is None:
            return [name, state, Cell(clock(job.step.done_ms), "", room + 6)]
        left = tr("{time} left", time=clock(1000 * job.left_s)) if job.left_s is not None else ""
        return [
            name,
            state,
            bar(job.share, room - _LEFT_WIDTH, tone),
            Cell(f"{job.share:.0%}", "", 4, "right"),
            Cell(left, "", _LEFT_WIDTH, "right"),
        ]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        job = self.job
        possible = {
            "choose": job and job.outcome and job.outcome.json,
            "pause": job and job.state in ("waiting", "running"),
            "resume": job and job.state in ("held", "paused"),
            "cancel": job and not job.is_over,
            "remove": job and job.is_over,
            "retry": job and job.is_over,
            "reorder": job and not job.is_over and self.count() > 1,
            "first": job and job.state in ("waiting", "held"),
        }
        return bool(possible.get(action, job))

    def action_choose(self) -> None:
        if self.job:
            self.post_message(self.Edit(self.job))

    def action_pause(self) -> None:
        if self.job:
            self._schedule.pause(self.job)

    action_resume = action_pause

    def action_cancel(self) -> None:
        if self.job:
            self._schedule.cancel(self.job)

    def action_remove(self) -> None:
        if self.job:
            self._schedule.remove([self.job])

    def action_retry(self) -> None:
        if self.job:
            self._schedule.retry(self.job)

    def action_retry_failed(self) -> None:
        for job in [job for job in self._schedule.jobs if job.state == "failed"]:
            self._schedule.retry(job)

    def action_reorder(self, by: int) -> None:
        if job := self.job:
            self._schedule.move(job, by)
            self.move_to(self._schedule.jobs.index(job))

    def action_first(self) -> None:
        if job := self.job:
            if job.state == "held":
                self._schedule.pause(job)
            first = next(at for at, each in enumerate(self._schedule.jobs) if each.state == "waiting")
            self.action_reorder(first - self.cursor)

    def action_clear(self) -> None:
        self._schedule.remove(self._schedule.jobs)


def _ending(job: Job) -> Cell:
    if not job.outcome:
        return Cell(summary(job.options) if not job.is_over else "", "quiet")
    if job.outcome.error:
        return Cell(cause(job).removeprefix(f"{job.planned.source.name}: "), "bad")
    return Cell(tally(job.outcome.cues, job.outcome.needs_review) if job.outcome.json else "")


def cause(job: Job) -> str:
    return within(job.planned.source.parent, job.outcome.error if job.outcome else "")


def account(job: Job) -> Iterator[Note]:
    """What follows its cues."""
    folder, outcome = job.planned.source.parent, job.outcome
    if not job.lines:
        yield Note(place(job.planned.source), "quiet")
    if job.options and not job.is_begun:
        yield Note(summary(job.options), "quiet")
    if not outcome:
        return
    if outcome.audio:
        yield Note(tr("Audio: {audio}", audio=outcome.audio))
    if outcome.status == "subtitled":
        yield Note(tr("Guide: {guide}", guide=within(folder, outcome.guide) or tr("none")))
    yield from (Note(within(folder, note), "warning") for note in outcome.notes)
    kept, written = (
        ", ".join(within(folder, path) for path in paths) for paths in (outcome.kept, outcome.written)
    )
    if kept:
        yield Note(tr("Left alone, as someone's work: {files}", files=kept), "warning")
    if written:
        yield Note(tr("Wrote: {files}", files=written), "good")
    if outcome.error:
        yield Note(cause(job), "bad")
    elif outcome.status == "skipped" and outcome.json:
        yield Note(tr("Nothing has changed since it was subtitled."))
