"""Subtitling any number of files, each with the settings of its own series."""

import os
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Unpack

from jiboo.claims import BusyError
from jiboo.cluster.address import Cluster, require_extra
from jiboo.crew import Crew, LocalCrew
from jiboo.cue import Cue
from jiboo.dispatch import Dispatcher, retry_delay_s
from jiboo.errors import JibooError, PackError, UsageError
from jiboo.fingerprint import Fingerprint
from jiboo.guide_search import GuideSearch
from jiboo.inputs import Job, plan
from jiboo.media import Media
from jiboo.progress import OnNotice, OnProgress, Reporter, waiting
from jiboo.result import Result
from jiboo.settings import GUIDE_MODES, Options, Settings, SettingsError, StrPath, project_settings
from jiboo.sidecars import Folder
from jiboo.task import Task, failure
from jiboo.toolkit import Toolkit, Toolkits
from jiboo.watching import HotFolder
from jiboo.workers import checked_jobs


class Subtitler:
    """Subtitles any number of files. Models load when a file first needs them, and then stay."""

    def __init__(self, *, dry_run: bool = False, **options: Unpack[Options]) -> None:
        """One that is for a `dry_run`, and so only to `foresee`, downloads and converts no model."""
        self.options, self.planning = options, ""
        self._given = Settings().overridden(options)
        self._toolkits = Toolkits(dry_run=dry_run)
        self._toolkits.open(self._given)  # so that a bad option is one error, not one for each file
        self._folders: dict[Path, Folder] = {}
        self._projects: dict[Path, Settings] = {}

    def plan(self, inputs: StrPath | Iterable[StrPath]) -> list[Job]:
        """A job for each file that these files, folders and wildcards name."""
        given, jobs = self._given, self._plan(_several(inputs))
        if (count := sum(not job.error for job in jobs)) > 1:
            if given.guide not in GUIDE_MODES:
                advice = "put each beside its video as NAME.zh.srt instead"
                raise UsageError(f"{given.guide}: one guide cannot serve {count} videos; {advice}")
            if given.script:
                raise UsageError(f"{given.script}: one script cannot serve {count} videos")
        return jobs

    def run(self, job: Job, on_progress: OnProgress | None = None) -> Result:
        """A bad file is a failed result. A bad pack raises, as does `on_progress` to cancel the job.

        If another run is working on the file, this one waits to see what is left to do.
        """
        while True:
            task = self.task(job)
            try:
                return task.run(on_progress) if isinstance(task, Task) else task
            except BusyError:
                if on_progress:
                    on_progress(waiting(job.source))
                time.sleep(retry_delay_s())

    def foresee(self, job: Job) -> Result:
        """What `run` would do, and why. It loads no model and writes nothing."""
        task = self.task(job)
        return task.foresee() if isinstance(task, Task) else task

    def run_all(
        self,
        planned: Sequence[Job],
        on_progress: OnProgress | None = None,
        *,
        jobs: int | None = None,
        cluster: Cluster | None = None,
        on_notice: OnNotice | None = None,
    ) -> Generator[Result, None, None]:
        """The results in the order of `planned`. Closing the generator cancels the rest."""
        _check(jobs, cluster)
        if len(planned) == 1 and not cluster:  # with no thread between, Ctrl-C is heard at once
            yield self.run(planned[0], on_progress)
            return
        with closing(self._crew(jobs, cluster, on_notice)) as crew:
            yield from Dispatcher(crew, on_progress).in_order(planned)

    def watch(
        self,
        folders: StrPath | Iterable[StrPath],
        on_progress: OnProgress | None = None,
        *,
        settle_s: float | None = None,
        jobs: int | None = None,
        cluster: Cluster | None = None,
        on_notice: OnNotice | None = None,
        on_look: Callable[[], None] = lambda: None,
    ) -> Generator[Result, None, None]:
        """A result for each video that is there or arrives. To stop, close it or raise from a callback."""
        _check(jobs, cluster)
        watched = _several(folders)
        if self._given.guide not in GUIDE_MODES or self._given.script:
            raise UsageError("one guide or script cannot serve every video that arrives")
        for folder in watched:
            if not os.path.isdir(folder):  # noqa: PTH112 (to Path, an empty name is a folder)
                raise UsageError(f"{folder}: is not a folder, and only folders can be watched")
        notify = on_notice or (lambda _: None)
        hot = HotFolder(partial(self._plan, watched, growing=True), settle_s, notify)

        def results() -> Generator[Result, None, None]:
            with closing(self._crew(jobs, cluster, notify)) as crew:
                yield from hot.results(Dispatcher(crew, on_progress), on_look)

        return results()

    def cues(self, source: StrPath) -> Generator[Cue, None, None]:
        """A file's cues as they are made, before any is moved to a shot change. Nothing is written."""
        from jiboo.transcription import Transcription

        self.refresh()
        media = Media.open(Path(source))
        toolkit = self._toolkit(media.path)
        search = GuideSearch.start(
            toolkit.settings.guide, media.path, self._folder(media.path), (), toolkit.languages.spoken
        )
        report = Reporter(media.path, media.duration_ms)
        yield from Transcription(media, toolkit, search, Fingerprint(media.path), report).cues()

    def task(self, job: Job) -> Task | Result:
        """The job with its settings, or its failure. Its folder is as it was at the last `refresh`."""
        try:
            if job.error:
                raise job.error
            return Task(job, self._toolkit(job.source), self._folder(job.source))
        except (JibooError, OSError) as error:
            return Result(job.source, "failed", error=failure(job.source, error))

    def refresh(self, planning: str = "") -> None:
        """Forget what was read of folders and settings. `planning` names what is read from now on."""
        self.planning = planning or os.urandom(8).hex()
        self._folders.clear()
        self._projects.clear()
        self._toolkits.refresh()

    def _plan(self, inputs: Iterable[StrPath], *, growing: bool = False) -> list[Job]:
        self.refresh()
        jobs = plan(inputs, self._given.out, growing=growing)
        return jobs if self._given.out else list(map(self._placed, jobs))

    def _crew(self, jobs: int | None, cluster: Cluster | None, on_notice: OnNotice | None) -> Crew:
        if not cluster:
            return LocalCrew(self.task, jobs)
        require_extra()
        from jiboo.cluster.crew import ClusterCrew

        return ClusterCrew(cluster, self, on_notice or (lambda _: None))

    def _folder(self, source: Path) -> Folder:
        return self._folders.setdefault(source.parent, Folder(source.parent))

    def _settings(self, source: Path) -> Settings:
        if source.parent not in self._projects:
            self._projects[source.parent] = project_settings(source.parent).overridden(self.options)
        return self._projects[source.parent]

    def _placed(self, job: Job) -> Job:
        try:
            out = None if job.error else self._settings(job.source).out
        except SettingsError as error:
            return replace(job, error=error)
        return replace(job, folder=Path(out)) if out else job

    def _toolkit(self, source: Path) -> Toolkit:
        settings = self._settings(source)
        try:
            return self._toolkits.open(settings)
        except PackError as error:  # one series' own, so the other series go on
            raise SettingsError(str(error)) from error


def _several(inputs: StrPath | Iterable[StrPath]) -> list[StrPath]:
    return [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)


def _check(jobs: int | None, cluster: Cluster | None) -> None:
    if jobs is not None and cluster:
        raise UsageError("on a cluster, each worker has its own number of jobs; give --jobs to the workers")
    if jobs is not None:
        checked_jobs(jobs)


def subtitle(
    inputs: StrPath | Iterable[StrPath],
    *,
    on_progress: OnProgress | None = None,
    jobs: int | None = None,
    dry_run: bool = False,
    cluster: Cluster | None = None,
    **options: Unpack[Options],
) -> list[Result]:
    """What `jiboo subtitle` does. There is a result for each file, and a bad file's holds its error."""
    subtitler = Subtitler(dry_run=dry_run, **options)
    planned = subtitler.plan(inputs)
    if dry_run:
        return list(map(subtitler.foresee, planned))
    return list(subtitler.run_all(planned, on_progress, jobs=jobs, cluster=cluster))
