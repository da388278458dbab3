"""One source's way to its files: whether to skip, render or recognise it, and what became of it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from jiboo import feeds, videos
from jiboo.captions import View
from jiboo.document import Document, Origin
from jiboo.errors import GuideError, JibooError
from jiboo.fingerprint import Fingerprint
from jiboo.guide_search import GuideSearch
from jiboo.inputs import Job
from jiboo.media import Media
from jiboo.outputs import JSON_SUFFIX, Outputs, OutputSet, targets
from jiboo.progress import OnProgress, Reporter
from jiboo.sidecars import Folder
from jiboo.toolkit import Toolkit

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
    device: str = ""  # as --device would name it
    device_note: str = ""  # which was used and why, in words, if there is a GPU
    track: str = ""  # as --track would name it
    audio: str = ""  # which was heard and why, in words, if there was a choice
    guide: Path | None = None  # the source itself, if the guide was in a track or the picture
    guide_part: str = ""  # which of those
    retimed: str = ""  # what was done to the guide's times
    passed_over: tuple[GuideError, ...] = ()  # likelier subtitles that were no guide


class Task:
    """`result` is true at every moment, since a video may fail once the subtitles are safe."""

    def __init__(self, job: Job, toolkit: Toolkit, on_progress: OnProgress | None) -> None:
        self.result = Result(job.source, "skipped", project=toolkit.settings.project)
        self._job, self._toolkit, self._on_progress = job, toolkit, on_progress
        self._settings = toolkit.settings

    def run(self, folder: Folder) -> None:
        job, settings = self._job, self._settings
        fingerprint = Fingerprint(job.source)
        outputs = Outputs(job.folder, fingerprint, folder.has_twin(job.source), settings.rendering)
        search = GuideSearch.start(settings.guide, job.source, folder, outputs.written_hashes())
        record = self._toolkit.record() | search.record()
        # A run over many files cannot name each one's script or guide, so their lack is no change.
        scripts = [] if job.named or settings.script else outputs.scripts
        guides: list[tuple[Origin | None, dict[str, Any]]] = [(each, {}) for each in search.outcomes()]
        if not job.named and search.mode == "auto" and not search.usable:
            guides += [(named, search.record_of(named)) for named in outputs.named_guides]
        earlier = (
            outputs.current(self._toolkit.origin, guide, record | guide_record | {"script": script})
            for script in (*scripts, record["script"])
            for guide, guide_record in guides
        )
        current = next(filter(None, earlier), None)
        if not (current or job.named) and videos.is_ours(job.source):
            self._note("Jiboo wrote this video")
            return
        if (settings.mux or settings.burn) and not (job.named or Media.open(job.source).has_picture):
            self._settings = replace(settings, mux=False, burn=False)
            self._note("it has no picture, so it gets no video")
        document = self._render(*current) if current else self._subtitle(search, outputs, fingerprint, record)
        doubtful = sum(entry.needs_review for entry in document.entries)
        self.result = replace(self.result, cues=len(document.entries), needs_review=doubtful)
        self._write_videos(document)

    def _render(self, found: OutputSet, document: Document) -> Document:
        settings, rendering = self._settings, self._settings.rendering
        if not settings.lines_chosen:
            there = {suffix for suffix in found.recorded if found.path(suffix).is_file()}
            absent = (target.format for suffix, target in targets(rendering).items() if suffix not in there)
            rendering = replace(rendering, formats=tuple(absent))
        # A run that asks for no particular lines is no reason to rewrite a file that someone is editing.
        new = any(
            suffix not in found.recorded or target.view not in (found.recorded[suffix].target.view, View())
            for suffix, target in targets(rendering).items()
        )
        if (new or settings.mux or settings.burn) and not all(map(found.is_untouched, found.recorded)):
            # What is delivered must not lack the corrections that someone made in another file.
            from jiboo.delivery import render

            made = render(found.json, rendering)
            document, written, kept = made.document, [*made.written, *made.backups], list(made.kept)
            self._note(*(f"took in the edits to {path}" for path in made.edits))
        else:
            written, kept = found.update(rendering)
        self.result = replace(self.result, json=found.json, kept=tuple(kept))
        self._wrote(*written)
        return document

    def _subtitle(
        self, search: GuideSearch, outputs: Outputs, fingerprint: Fingerprint, record: dict[str, Any]
    ) -> Document:
        source = self._job.source
        media = Media.open(source)
        outputs.check()
        videos.check(source, self._job.folder / source.stem, self._settings)
        device = self._toolkit.models.device
        from jiboo.transcription import Transcription  # with the models' libraries, which a skip does without

        report = Reporter(source, media.duration_ms, self._on_progress)
        work = Transcription(media, self._toolkit, search, fingerprint, report)
        document = work.document(outputs.source_path, record)
        written, kept = outputs.write(document)
        heard, guide = work.media.feeds, work.guide
        audio = ": ".join(filter(None, [feeds.describe(heard, len(media.tracks)), work.track_reason]))
        self.result = replace(
            self.result,
            status="subtitled",
            json=written[-1],
            written=tuple(written),
            kept=tuple(kept),
            device=str(device),
            device_note=device.note,
            track=feeds.spell(heard),
            audio=audio if len(media.tracks) > 1 or heard != media.feeds else "",
            passed_over=tuple(work.passed_over),
        )
        if guide:
            self.result = replace(self.result, guide=guide.path, guide_part=guide.part, retimed=guide.retimed)
        self._note(*work.notes)
        return document

    def _write_videos(self, document: Document) -> None:
        source, json = self._job.source, self.result.json
        assert json and document.source
        stem = json.with_name(json.name.removesuffix(JSON_SUFFIX))
        report = Reporter(source, document.source.duration_ms, self._on_progress)
        for video in videos.write(source, stem, document, self._settings, report):
            if video.written:
                self._wrote(video.path)
                self._note(*video.notes)

    def _wrote(self, *paths: Path) -> None:
        status = "rendered" if paths and self.result.status == "skipped" else self.result.status
        self.result = replace(self.result, status=status, written=self.result.written + paths)

    def _note(self, *notes: str) -> None:
        self.result = replace(self.result, notes=self.result.notes + notes)
