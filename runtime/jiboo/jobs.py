"""Subtitling any number of files, each with the settings of its own series."""

import os
from collections.abc import Generator, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from jiboo.cue import Cue
from jiboo.errors import JibooError, PackError, UsageError
from jiboo.fingerprint import Fingerprint
from jiboo.guide_search import GuideSearch
from jiboo.inputs import Job, plan
from jiboo.media import Media
from jiboo.progress import Cancelled, OnProgress, Reporter
from jiboo.settings import GUIDE_MODES, Options, Settings, SettingsError, StrPath, project_settings
from jiboo.sidecars import Folder
from jiboo.task import Result, Task
from jiboo.toolkit import Toolkit, Toolkits


class Subtitler:
    """Subtitles any number of files. Models load when a file first needs them, and then stay."""

    def __init__(self, **options: Unpack[Options]) -> None:
        self._options = options
        self._given = Settings().overridden(options)
        self._toolkits = Toolkits()
        self._toolkits.open(self._given)  # so that a bad option is one error, not one for each file
        self._folders: dict[Path, Folder] = {}
        self._projects: dict[Path, Settings] = {}

    def plan(self, inputs: StrPath | Iterable[StrPath]) -> list[Job]:
        """A job for each file that these files, folders and wildcards name."""
        self._refresh()
        given = self._given
        jobs = plan([inputs] if isinstance(inputs, str | os.PathLike) else inputs, given.out)
        if (count := sum(not job.error for job in jobs)) > 1:
            if given.guide not in GUIDE_MODES:
                advice = "put each beside its video as NAME.zh.srt instead"
                raise UsageError(f"{given.guide}: one guide cannot serve {count} videos; {advice}")
            if given.script:
                raise UsageError(f"{given.script}: one script cannot serve {count} videos")
        return jobs if given.out else list(map(self._placed, jobs))

    def run(self, job: Job, on_progress: OnProgress | None = None) -> Result:
        """A bad file is a failed result. A bad pack raises, as does `on_progress` to cancel the job."""
        task = None
        try:
            if job.error:
                raise job.error
            task = Task(job, self._toolkit(job.source), on_progress)
            task.run(self._folder(job.source))
            return task.result
        except Cancelled as cancelled:
            raise cancelled.args[0] from None
        except PackError:
            raise
        except JibooError as error:
            failure = error
        except OSError as error:
            failure = JibooError(f"{error.filename or job.source}: {error.strerror or error}")
        return replace(task.result if task else Result(job.source, "failed"), status="failed", error=failure)

    def cues(self, source: StrPath) -> Generator[Cue, None, None]:
        """A file's cues as they are made, before any is moved to a shot change. Nothing is written."""
        from jiboo.transcription import Transcription

        self._refresh()
        media = Media.open(Path(source))
        toolkit = self._toolkit(media.path)
        search = GuideSearch.start(toolkit.settings.guide, media.path, self._folder(media.path), ())
        report = Reporter(media.path, media.duration_ms)
        yield from Transcription(media, toolkit, search, Fingerprint(media.path), report).cues()

    def _refresh(self) -> None:
        self._folders.clear()
        self._projects.clear()
        self._toolkits.refresh()

    def _folder(self, source: Path) -> Folder:
        return self._folders.setdefault(source.parent, Folder(source.parent))

    def _settings(self, source: Path) -> Settings:
        if source.parent not in self._projects:
            self._projects[source.parent] = project_settings(source.parent).overridden(self._options)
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


def subtitle(
    inputs: StrPath | Iterable[StrPath], *, on_progress: OnProgress | None = None, **options: Unpack[Options]
) -> list[Result]:
    """What `jiboo subtitle` does. There is a result for each file, and a bad file's holds its error."""
    subtitler = Subtitler(**options)
    return [subtitler.run(job, on_progress) for job in subtitler.plan(inputs)]
