"""The queue's screen: files on one side, and jobs on the other."""

import asyncio
import os
from collections import Counter
from pathlib import Path
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content

from jiboo.inputs import Job as Planned
from jiboo.inputs import plan
from jiboo_tui import errands
from jiboo_tui.news import Line
from jiboo_tui.options import summary
from jiboo_tui.options_dialog import OptionsDialog
from jiboo_tui.queue.browser import Browser
from jiboo_tui.queue.details import details
from jiboo_tui.queue.jobs import Jobs, account, cause
from jiboo_tui.queue.schedule import Job, Schedule
from jiboo_tui.queue.survey import Survey
from jiboo_tui.translation import later, tr
from jiboo_tui.widgets.bars import Hints, Tabs
from jiboo_tui.widgets.cells import Cell
from jiboo_tui.widgets.dialogs import Choice, Prompt
from jiboo_tui.widgets.log import Log, Note
from jiboo_tui.widgets.paths import Paths
from jiboo_tui.widgets.rows import Menu
from jiboo_tui.words import clock, located, plain, within
from jiboo_tui.workplace import Place, Workplace

MANY_FILES = 50  # more than this may be a slip, such as the whole of a disk


class QueueScreen(Workplace):
    KEYS_TITLE = later("Queue")
    AUTO_FOCUS = "Browser"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "app.focus_next", "Pane", tooltip="Go to the next pane"),
        Binding(
            "o,ctrl+o",
            "options",
            "Options",
            tooltip="Set the options of new jobs, or in Jobs of this one",
        ),
        Binding("g,ctrl+g", "go_to", "Go to a folder or a file by its path", show=False),
        Binding("f5", "reload", "Read the folder again", show=False),
    ]

    def __init__(self, place: Place, at: Path | None) -> None:
        super().__init__(place)
        self.options: errands.Chosen = {}
        self.schedule = Schedule(self._show_jobs, self._ended)
        self.survey = Survey(place.scout, self._found)
        self.browser, self.jobs = Browser(place.folder, self.survey), Jobs(self.schedule)
        self._details, self._report = (
            Log(tr("Details"), follows=False, id="details"),
            Log(tr("Cues"), id="report"),
        )
        self._details.can_focus = False
        self._at, self._adding = at, asyncio.Lock()
        self._reported: object = None
        self._items: list[Line | Note] = []

    def compose(self) -> ComposeResult:
        yield Tabs("1", self.place.status)
        with Container(id="panes"):
            yield Container(self.browser, self._details, id="files")
            yield Container(self.jobs, self._report, id="work")
        yield Hints()

    async def on_mount(self) -> None:
        await self.browser.open(at=self._at)

    def status(self) -> list[Cell]:
        states = Counter(job.state for job in self.schedule.jobs)
        cells = [Cell(tr("{count} failed", count=states["failed"]) + " ", "bad")] * bool(states["failed"])
        if total := states.total() - states["cancelled"]:
            cells.append(Cell(tr("{done} of {count} done", done=states["done"], count=total)))
        if states["paused"]:
            cells.append(Cell(f"({tr('paused')})", "warning"))
        elif left_s := self.schedule.left_s(self._length_ms):
            cells.append(Cell(tr("(about {time} left)", time=clock(1000 * left_s)), "quiet"))
        return cells

    def at_stake(self) -> str:
        count = len(self.schedule.unfinished)
        return tr("Unfinished jobs: {count}. They will be cancelled.", count=count) if count else ""

    async def close(self) -> None:
        self.survey.close()
        await self.schedule.close()

    async def action_reload(self) -> None:
        self.survey.doubt()
        await self.browser.open()

    def action_go_to(self) -> None:
        async def go(typed: str | None) -> None:
            if typed:
                path = located(typed, self.browser.folder)
                is_file = await asyncio.to_thread(os.path.isfile, path)
                await self.browser.open(path.parent if is_file else path, path)
                self.browser.focus()

        self.app.push_screen(
            Prompt(tr("Go to"), tr("A folder or a file"), "", Paths(self.browser.folder)), go
        )

    def action_options(self) -> None:
        job = self.jobs.job if self.jobs.has_focus else None
        if job and job.is_begun:
            self.notify(tr("This job has begun. Cancel it to change its options."))
            return
        # It must not begin with the old ones meanwhile.
        if is_held := bool(job and job.state == "waiting"):
            assert job
            self.schedule.pause(job)

        def keep(chosen: errands.Chosen | None) -> None:
            assert chosen is not None
            if job:
                job.options = chosen
            else:
                self.options = chosen
                self.browser.border_subtitle = Content(plain(summary(chosen)))
            if job and is_held:
                self.schedule.pause(job)
            self._show_jobs()

        source = job and job.planned.source
        title = tr("Options for {name}", name=source.name) if source else tr("Options for new jobs")
        folder = source.parent if source else self.browser.folder
        self.app.push_screen(
            OptionsDialog(title, job.options if job else self.options, folder, self.place.scout), keep
        )

    def action_cancel_all(self) -> None:
        def cancel(answer: int | None) -> None:
            for job in self.schedule.unfinished if answer else ():
                self.schedule.cancel(job)

        if stake := self.at_stake():
            self.app.push_screen(Choice(tr("Cancel every job"), [tr("No"), tr("Yes")], detail=stake), cancel)

    @on(Browser.Add)
    @work
    async def _add(self, message: Browser.Add) -> None:
        # Each job's folder is relative, to go below whatever `out` it has when it runs.
        async with self._adding:
            found = await asyncio.to_thread(plan, [message.path], ".")
        planned = [each for each in found if not each.error]
        for error in [each.error for each in found if each.error][:3]:
            self.notify(within(message.path.parent, error), severity="error")
        if len(planned) <= MANY_FILES:
            self._queue(planned)
            return
        question = Choice(
            tr("Queue {count} files?", count=len(planned)), [tr("No"), tr("Yes")], detail=str(message.path)
        )
        self.app.push_screen(question, lambda yes: self._queue(planned) if yes else None)

    def _queue(self, planned: list[Planned]) -> None:
        was_idle = not self.schedule.unfinished
        added = self.schedule.add(planned, self.options)
        for job in reversed(added):  # for the time left
            self.survey.facts(job.planned.source)
        if planned and not added:
            self.notify(tr("That is in the queue already."))
        if added and was_idle:
            self.jobs.move_to(self.schedule.jobs.index(added[0]))

    @on(Browser.Edit)
    def _edit_file(self, message: Browser.Edit) -> None:
        self.place.edit(message.path, None)

    @on(Jobs.Edit)
    def _edit_job(self, message: Jobs.Edit) -> None:
        if message.job.outcome and message.job.outcome.json:
            self.place.edit(message.job.outcome.json, message.job.planned.source)

    async def on_screen_resume(self) -> None:
        """The editor or a live session may have written here."""
        if self.browser.item:
            await self.action_reload()
        if self.jobs.job:
            self.survey.facts(self.jobs.job.planned.source)
        self._show_jobs()

    @on(Menu.Moved)
    def _moved(self, message: Menu.Moved) -> None:
        if message.menu is self.jobs:
            self._show_report()
            return
        self.place.folder, item = self.browser.folder, self.browser.item
        self.place.media = item.path if item and item.kind == "media" else None
        facts = self.survey.facts(self.place.media, pressing=True) if self.place.media else None
        self._details.show(list(details(item, facts)) if item else [])

    def _found(self, source: Path) -> None:
        self.browser.found(source)
        # So that a job's count of doubts follows the editor.
        facts = self.survey.known[source]
        for job in self.schedule.jobs:
            if job.outcome and job.outcome.json and job.outcome.json == facts.json:
                job.outcome = job.outcome._replace(cues=facts.cues, needs_review=facts.needs_review)
                self.jobs.refresh()

    def _length_ms(self, job: Job) -> int | None:
        facts = self.survey.known.get(job.planned.source)
        return facts.duration_ms if facts else job.step and job.step.total_ms

    def _ended(self, job: Job) -> None:
        self.survey.doubt(job.planned.source)
        self.browser.refresh()
        waiting = next((each for each in self.schedule.jobs if each.state == "waiting"), None)
        if waiting and self.jobs.job is job and not (self.jobs.has_focus or self._report.has_focus):
            self.jobs.move_to(self.schedule.jobs.index(waiting))
        if self.is_current or job.state == "cancelled":
            return
        if job.state == "failed":
            self.notify(cause(job), title=tr("A job failed"), severity="error")
        elif not self.schedule.unfinished:
            self.notify(tr("The queue is done."))

    def _show_jobs(self) -> None:
        self.place.refresh_status()
        if self.is_current:
            self.jobs.changed()
            if self.jobs.cursor >= self.jobs.count():
                self.jobs.move_to(self.jobs.cursor)
            self._show_report()

    def _show_report(self) -> None:
        job = self.jobs.job
        if (now := (job, job and (job.state, job.options, bool(job.lines)))) != self._reported:
            self._reported = now
            self._items = [*job.lines, *account(job)] if job else []
            self._report.border_title = Content(plain(job.planned.source.name) if job else tr("Cues"))
            self.refresh_bindings()
        elif job and job.is_begun and job.lines:
            self._items += job.lines[len(self._items) :]
        self._report.show(self._items)
