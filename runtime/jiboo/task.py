"""One source's way to its files: whether to skip, render or recognise it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from jiboo import atomic, feeds, journal, videos
from jiboo.captions import View
from jiboo.claims import BusyError, Claim
from jiboo.document import Document
from jiboo.errors import JibooError, OutputError, PackError, RecognitionError
from jiboo.inputs import Job
from jiboo.outputs import JSON_SUFFIX, OutputSet, targets
from jiboo.progress import Cancelled, OnProgress, Reporter
from jiboo.result import Result
from jiboo.settings import Settings
from jiboo.sidecars import Folder
from jiboo.standing import Standing
from jiboo.toolkit import Toolkit

_OWN_VIDEO = "Jiboo wrote this video"
# These are no fault of the source or its guide, so what has been recognised is still of use.
_PASSING = (BusyError, OutputError, PackError, RecognitionError)


def failure(source: Path, error: JibooError | OSError) -> JibooError:
    if isinstance(error, JibooError):
        return error
    return JibooError(f"{error.filename or source}: {error.strerror or error}")


class Task:
    """`_result` is true at every moment, since a video may fail once the subtitles are safe."""

    def __init__(self, job: Job, toolkit: Toolkit, folder: Folder) -> None:
        self._job, self.toolkit, self._folder, self._settings = job, toolkit, folder, toolkit.settings
        self._result = self._blank = Result(job.source, "skipped", project=toolkit.settings.project)
        self._claim = Claim(job.source, job.folder)
        self._journal = journal.place(self._claim.folder, job.source)
        self._on_progress: OnProgress | None = None

    def run(
        self,
        on_progress: OnProgress | None = None,
        turn: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> Result:
        """Raises `BusyError` if another run has the file. A demanding one waits for its `turn`."""
        self._on_progress = on_progress
        with self._failing():
            marked = self._claim.is_marked()
            if marked:
                self._clear_up()
            standing = Standing(self._job, self.toolkit, self._folder)
            # With nothing to write there is no claim, so that a second run leaves no trace.
            if not self._is_done(standing):
                waits = not standing.current and standing.is_demanding
                with turn() if waits else nullcontext(), self._claim.held():
                    standing.look_again(waited=waits)
                    self._perform(standing)
            elif marked:
                self._clear_up(self._journal)
        return self._result

    def foresee(self) -> Result:
        """What `run` would return, as far as that can be told without listening. Nothing is written."""
        with self._failing(), atomic.rehearsing():
            standing = Standing(self._job, self.toolkit, self._folder)
            if self._is_own_video(standing):
                return self._result
            self._note(*(f"a real run would first {step}" for step in self.toolkit.models.deferred))
            self._choose_videos(standing)
            if standing.current:
                self._foresee_videos(self._render(*standing.current))
            else:
                self._foresee_subtitles(standing)
        return self._result

    @contextmanager
    def _failing(self) -> Iterator[None]:
        try:
            yield
        except Cancelled as cancelled:
            raise cancelled.args[0] from None
        except (PackError, BusyError):
            raise
        except (JibooError, OSError) as error:
            self._result = replace(self._result, status="failed", error=failure(self._job.source, error))

    def _clear_up(self, *journals: Path) -> None:
        with suppress(OutputError), self._claim.held():  # a folder that is only read can do without
            for path in journals:
                journal.discard(path)

    def _is_done(self, standing: Standing) -> bool:
        if self._is_own_video(standing):
            return True
        if not standing.current or self._settings.mux or self._settings.burn:
            return False
        with atomic.rehearsing() as changed:
            self._render(*standing.current)
        if changed:
            self._result = self._blank
        return not changed

    def _is_own_video(self, standing: Standing) -> bool:
        if not (standing.current or self._job.named) and videos.is_ours(self._job.source):
            self._result = replace(self._result, reason=_OWN_VIDEO, notes=(_OWN_VIDEO,))
            return True
        return False

    def _choose_videos(self, standing: Standing) -> None:
        if (self._settings.mux or self._settings.burn) and not (
            self._job.named or standing.media.has_picture
        ):
            self._settings = replace(self._settings, mux=False, burn=False)
            self._note("it has no picture, so it gets no video")

    def _perform(self, standing: Standing) -> None:
        self._choose_videos(standing)
        try:
            document = self._render(*standing.current) if standing.current else self._subtitle(standing)
        except JibooError as error:
            if not isinstance(error, _PASSING):
                journal.discard(self._journal)
            raise
        journal.discard(self._journal)
        self._write_videos(document, self._settings)

    def _render(self, found: OutputSet, document: Document) -> Document:
        settings, rendering = self._settings, self._settings.rendering
        languages = document.languages
        if not settings.lines_chosen:
            there = {suffix for suffix in found.recorded if found.path(suffix).is_file()}
            absent = (
                target.format
                for suffix, target in targets(rendering, languages).items()
                if suffix not in there
            )
            rendering = replace(rendering, formats=tuple(absent))
        # A run that asks for no particular lines is no reason to rewrite a file that someone is editing.
        new = any(
            suffix not in found.recorded
            or target.view not in (found.recorded[suffix].target.view, View().within(languages))
            for suffix, target in targets(rendering, languages).items()
        )
        if (new or settings.mux or settings.burn) and not all(map(found.is_untouched, found.recorded)):
            # What is delivered must not lack the corrections that someone made in another file.
            from jiboo.delivery import render

            made = render(found.json, rendering)
            document, written, kept = made.document, [*made.written, *made.backups], list(made.kept)
            self._note(*(f"took in the edits to {path}" for path in made.edits))
        else:
            written, kept = found.update(rendering)
        self._result = replace(self._result, json=found.json, kept=tuple(kept), reason="nothing has changed")
        self._count(document)
        self._wrote(*written)
        return document

    def _check_outputs(self, standing: Standing) -> tuple[list[Path], list[Path]]:
        source = standing.media.path
        self._result = replace(self._result, reason=standing.change())
        files = standing.outputs.check()
        videos.check(source, self._job.folder / source.stem, self._settings, self.toolkit.languages)
        return files

    def _subtitle(self, standing: Standing) -> Document:
        self._check_outputs(standing)
        media, outputs, device = standing.media, standing.outputs, self.toolkit.models.device
        from jiboo.transcription import Transcription  # with the models' libraries, which a skip does without

        report = Reporter(media.path, media.duration_ms, self._on_progress)
        with (
            journal.opened(self._journal, standing.basis, self._claim.check)
            if standing.is_long
            else nullcontext()
        ) as so_far:
            work = Transcription(media, self.toolkit, standing.search, standing.fingerprint, report, so_far)
            document = work.document(outputs.source_path, standing.record)
        written, kept = outputs.write(document)
        heard, guide = work.media.feeds, work.guide
        audio = ": ".join(filter(None, [feeds.describe(heard, len(media.tracks)), work.track_reason]))
        self._result = replace(
            self._result,
            status="subtitled",
            json=written[-1],
            written=tuple(written),
            kept=tuple(kept),
            resumed_ms=work.resumed_ms,
            cached_ms=work.cached_ms,
            device=str(device),
            device_note=device.note,
            track=feeds.spell(heard),
            audio=audio if len(media.tracks) > 1 or heard != media.feeds else "",
            passed_over=tuple(work.passed_over),
        )
        if guide:
            self._result = replace(
                self._result, guide=guide.path, guide_part=guide.part, retimed=guide.retimed
            )
        self._note(*work.notes)
        self._count(document)
        return document

    def _write_videos(self, document: Document, settings: Settings) -> None:
        source = self._job.source
        assert document.source
        report = Reporter(source, document.source.duration_ms, self._on_progress)
        for video in videos.write(source, self._stem(), document, settings, report):
            if video.written:
                self._wrote(video.path)
                self._note(*video.notes)

    def _foresee_subtitles(self, standing: Standing) -> None:
        written, kept = self._check_outputs(standing)
        self._result = replace(
            self._result,
            status="subtitled",
            json=written[-1],
            written=tuple(written),
            kept=tuple(kept),
            duration_ms=standing.media.duration_ms or 0,
            guide=next((found.path for found in standing.search.usable), None),
        )
        self._wrote(
            *videos.check(self._job.source, self._stem(), self._settings, self.toolkit.languages).values()
        )
        if journal.is_begun(self._journal, standing.basis):
            self._note("another run has begun it, and that work will not be repeated")

    def _foresee_videos(self, document: Document) -> None:
        for one in (replace(self._settings, burn=False), replace(self._settings, mux=False)):
            with atomic.rehearsing() as changed:
                self._write_videos(document, one)
            self._wrote(*changed)

    def _stem(self) -> Path:
        json = self._result.json
        assert json
        return json.with_name(json.name.removesuffix(JSON_SUFFIX))

    def _count(self, document: Document) -> None:
        self._result = replace(
            self._result,
            cues=len(document.entries),
            needs_review=sum(entry.needs_review for entry in document.entries),
            duration_ms=document.source.duration_ms if document.source else 0,
        )

    def _wrote(self, *paths: Path) -> None:
        result = replace(self._result, written=self._result.written + paths)
        if paths and result.status == "skipped":
            result = replace(result, status="rendered", reason="a file is missing, or behind the JSON")
        self._result = result

    def _note(self, *notes: str) -> None:
        self._result = replace(self._result, notes=self._result.notes + notes)
