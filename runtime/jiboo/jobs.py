"""Subtitling files: what to skip, what to recognise, and what became of each."""

import os
from collections.abc import Generator, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Unpack

from jiboo import feeds, videos
from jiboo.cue import Cue
from jiboo.document import Document
from jiboo.errors import GuideError, JibooError, PackError, UsageError
from jiboo.fingerprint import Fingerprint
from jiboo.guide_search import GuideSearch
from jiboo.inputs import Job, plan
from jiboo.media import Media
from jiboo.outputs import JSON_SUFFIX, Outputs, OutputSet, targets
from jiboo.progress import Cancelled, OnProgress, Reporter
from jiboo.settings import GUIDE_MODES, Options, Settings, SettingsError, StrPath, project_settings
from jiboo.sidecars import Folder
from jiboo.toolkit import Toolkit, Toolkits

# "rendered": the source was unchanged, and a missing or stale file was written from the JSON.
Status = Literal["subtitled", "rendered", "skipped", "failed"]


@dataclass(frozen=True)
class Result:
    source: Path
    status: Status
    json: Path | None = None
    written: tuple[Path, ...] = ()
    kept: tuple[Path, ...] = ()  # edited, or not ours, and so left as they were
    cues: int = 0
    needs_review: int = 0
    error: JibooError | None = None
    notes: tuple[str, ...] = ()
    project: tuple[Path, ...] = ()  # the jiboo.toml files that applied, nearest last
    # The rest are set only if the file was recognised in this run.
    track: str = ""  # as --track would name it
    audio: str = ""  # which was heard and why, in words, if there was a choice
    guide: Path | None = None  # the source itself, if the guide was in a track or the picture
    guide_part: str = ""  # which of those
    retimed: str = ""  # what was done to the guide's times
    passed_over: tuple[GuideError, ...] = ()  # likelier subtitles that were no guide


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
        result = Result(job.source, "failed")
        try:
            if job.error:
                raise job.error
            for result in self._steps(job, on_progress):  # noqa: B007
                pass
            return result
        except Cancelled as cancelled:
            raise cancelled.args[0] from None
        except PackError:
            raise
        except JibooError as error:
            return replace(result, status="failed", error=error)
        except OSError as error:
            failure = JibooError(f"{error.filename or job.source}: {error.strerror or error}")
            return replace(result, status="failed", error=failure)

    def cues(self, source: StrPath) -> Generator[Cue, None, None]:
        """A file's cues as they are made, before any is moved to a shot change. Nothing is written."""
        from jiboo.transcription import Transcription

        self._refresh()
        media = Media.open(Path(source))
        toolkit = self._toolkit(media.path)
        search = GuideSearch.start(toolkit.settings.guide, media.path, self._folder(media.path), ())
        report = Reporter(media.path, media.duration_ms)
        yield from Transcription(media, toolkit, search, Fingerprint(media.path), report).cues()

    def _steps(self, job: Job, on_progress: OnProgress | None) -> Generator[Result, None, None]:
        """The result so far after each thing written, since a video may fail once the subtitles are safe."""
        toolkit, folder, fingerprint = (
            self._toolkit(job.source),
            self._folder(job.source),
            Fingerprint(job.source),
        )
        settings = toolkit.settings
        outputs = Outputs(job.folder, fingerprint, folder.has_twin(job.source), settings.rendering)
        search = GuideSearch.start(settings.guide, job.source, folder, outputs.written_hashes())
        record = toolkit.record() | search.record()
        earlier = (outputs.current(toolkit.origin, guide, record) for guide in search.outcomes())
        if current := next(filter(None, earlier), None):
            result, document = _rendered(job.source, *current, settings)
        elif not job.named and videos.is_ours(job.source):
            yield Result(job.source, "skipped", notes=("Jiboo wrote this video",))
            return
        else:
            result, document = _subtitled(job, toolkit, search, outputs, fingerprint, on_progress)
        doubtful = sum(cue.needs_review for cue in document.cues)
        result = replace(result, cues=len(document.entries), needs_review=doubtful, project=settings.project)
        yield result
        assert result.json and document.source
        stem = result.json.with_name(result.json.name.removesuffix(JSON_SUFFIX))
        report = Reporter(job.source, document.source.duration_ms, on_progress)
        for video in videos.write(job.source, stem, document, settings, report):
            if video.written:
                status = "rendered" if result.status == "skipped" else result.status
                written, notes = (*result.written, video.path), result.notes + video.notes
                yield (result := replace(result, status=status, written=written, notes=notes))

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


def _rendered(
    source: Path, found: OutputSet, document: Document, settings: Settings
) -> tuple[Result, Document]:
    new = any(suffix not in found.recorded for suffix in targets(settings.rendering))
    if (new or settings.mux or settings.burn) and not all(map(found.is_untouched, found.recorded)):
        # What is delivered must not lack the corrections that someone made in another file.
        from jiboo.delivery import render

        made = render(found.json, settings.rendering)
        document, written, kept = made.document, [*made.written, *made.backups], list(made.kept)
        notes = tuple(f"took in the edits to {path}" for path in made.edits)
    else:
        (written, kept), notes = found.update(settings.rendering), ()
    status: Status = "rendered" if written else "skipped"
    return Result(source, status, found.json, tuple(written), tuple(kept), notes=notes), document


def _subtitled(
    job: Job,
    toolkit: Toolkit,
    search: GuideSearch,
    outputs: Outputs,
    fingerprint: Fingerprint,
    on_progress: OnProgress | None,
) -> tuple[Result, Document]:
    media = Media.open(job.source)
    outputs.check()
    videos.check(job.source, job.folder / job.source.stem, toolkit.settings)
    from jiboo.transcription import Transcription  # the models' libraries, which a skipped file does without

    work = Transcription(
        media, toolkit, search, fingerprint, Reporter(job.source, media.duration_ms, on_progress)
    )
    document = work.document(outputs.source_path, toolkit.record() | search.record())
    written, kept = outputs.write(document)
    heard, guide = work.media.feeds, work.guide
    audio = [feeds.describe(heard, len(media.tracks)), work.track_reason]
    return Result(
        job.source,
        "subtitled",
        written[-1],
        tuple(written),
        tuple(kept),
        notes=tuple(work.notes),
        track=feeds.spell(heard),
        audio=": ".join(filter(None, audio)) if len(media.tracks) > 1 or heard != media.feeds else "",
        guide=guide.path if guide else None,
        guide_part=guide.part if guide else "",
        retimed=guide.retimed if guide else "",
        passed_over=tuple(work.passed_over),
    ), document


def subtitle(
    inputs: StrPath | Iterable[StrPath], *, on_progress: OnProgress | None = None, **options: Unpack[Options]
) -> list[Result]:
    """What `jiboo subtitle` does. There is a result for each file, and a bad file's holds its error."""
    subtitler = Subtitler(**options)
    return [subtitler.run(job, on_progress) for job in subtitler.plan(inputs)]
