"""Subtitling files: what to skip, what to recognise, and what became of each."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from jiboo.cue import Cue
from jiboo.document import Document, Entry, Origin, Source
from jiboo.errors import GuideError, JibooError, PackError, RecognitionError, UsageError
from jiboo.fingerprint import Fingerprint
from jiboo.formats import DEFAULT_FORMATS, FORMATS
from jiboo.inputs import Job, plan
from jiboo.media import Media
from jiboo.outputs import Outputs
from jiboo.pack import STARTER, Pack
from jiboo.profile import Profile
from jiboo.recogniser import SAMPLE_RATE, Floats
from jiboo.sidecars import Folder

if TYPE_CHECKING:
    from jiboo.guide import Guide
    from jiboo.pipeline import Pipeline

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Progress:
    source: Path
    done_ms: int
    total_ms: int | None
    cue: Cue | None = None  # the cue just made, if that is the news


@dataclass(frozen=True)
class Result:
    source: Path
    # "rendered": the source was unchanged, and a missing or stale format was written from the JSON.
    status: Literal["subtitled", "rendered", "skipped", "failed"]
    json: Path | None = None
    written: tuple[Path, ...] = ()
    kept: tuple[Path, ...] = ()  # edited, or not ours, and so left as they were
    guide: Path | None = None
    passed_over: tuple[GuideError, ...] = ()  # subtitle files beside the source that are no guide
    cues: int = 0
    needs_review: int = 0
    track: int = 1
    tracks: int = 1
    error: JibooError | None = None


OnProgress = Callable[[Progress], None]


class _Cancelled(BaseException):
    """Carries an exception from the caller's own callback past the handlers for a failing file."""


class Subtitler:
    """Subtitles any number of files with one pack, whose models load when a file first needs them.

    `guide` is "auto" for the subtitle file beside each video, "none", or a file for a single video.
    """

    def __init__(
        self,
        *,
        out: StrPath | None = None,
        guide: StrPath = "auto",
        model: StrPath | None = None,
        formats: Sequence[str] = DEFAULT_FORMATS,
    ) -> None:
        self._formats = [name for name in formats if name != "json"]
        for name in self._formats:
            if name not in FORMATS:
                raise UsageError(f"there is no format {name!r}; choose from {', '.join(FORMATS)}, json")
        self._out = None if out is None else Path(out)
        self._guide = guide
        self._pack = Pack.open(STARTER if model is None else Path(model))
        self._origin = Origin(self._pack.name, self._pack.sha256)
        self._profile = Profile.read()
        self._settings = {"profile": asdict(self._profile)}
        self._folders: dict[Path, Folder] = {}

    @cached_property
    def _pipeline(self) -> "Pipeline":
        from jiboo.pipeline import Pipeline

        return Pipeline(self._pack, self._profile)

    def plan(self, inputs: StrPath | Iterable[StrPath]) -> list[Job]:
        """A job for each file that these files, folders and wildcards name."""
        jobs = plan([inputs] if isinstance(inputs, str | os.PathLike) else inputs, self._out)
        if self._guide not in ("auto", "none") and (videos := sum(not job.error for job in jobs)) > 1:
            raise UsageError(
                f"{self._guide}: one guide cannot serve {videos} videos; "
                "put each beside its video as NAME.zh.srt instead"
            )
        self._folders.clear()
        return jobs

    def run(self, job: Job, on_progress: OnProgress | None = None) -> Result:
        """A bad file is a failed result. A bad pack raises, as does `on_progress` to cancel the job."""
        try:
            if job.error:
                raise job.error
            return self._run(job, on_progress)
        except _Cancelled as cancelled:
            raise cancelled.args[0] from None
        except PackError:
            raise
        except JibooError as error:
            return Result(job.source, "failed", error=error)
        except OSError as error:
            failure = JibooError(f"{error.filename or job.source}: {error.strerror or error}")
            return Result(job.source, "failed", error=failure)

    def cues(self, source: StrPath) -> Generator[Cue, None, None]:
        """A file's cues as they are made. Nothing is written."""
        media = Media.open(Path(source))
        self._folders.clear()
        guide, _ = self._find_guide(media.path, set())
        with closing(media.audio()) as audio:
            yield from self._recognise(media, audio, guide)

    def _run(self, job: Job, on_progress: OnProgress | None) -> Result:
        fingerprint = Fingerprint(job.source)
        outputs = Outputs(
            job.folder, fingerprint, self._folder(job.source).has_twin(job.source), self._formats
        )
        guide, passed_over = self._find_guide(job.source, outputs.written_hashes())
        guide_origin = Origin(guide.path.name, guide.sha256) if guide else None
        status: Literal["subtitled", "rendered", "skipped"]
        if current := outputs.current(self._origin, guide_origin, self._settings):
            found, document = current
            written, kept = found.update(self._formats)
            status, json = "rendered" if written else "skipped", found.json
        else:
            media = Media.open(job.source)
            outputs.check()
            cues, duration_ms = self._listen(media, guide, fingerprint, on_progress)
            source = Source(
                path=outputs.source_path,
                sha256=fingerprint.sha256(),
                size=fingerprint.size,
                modified_ns=fingerprint.modified_ns,
                duration_ms=duration_ms,
                frame_rate=str(media.frame_rate) if media.frame_rate else None,
                track=media.track,
                tracks=media.tracks,
            )
            entries = tuple(Entry(number, cue) for number, cue in enumerate(cues, 1))
            document = Document(entries, source, self._origin, guide_origin, self._settings)
            written, kept = outputs.write(document)
            status, json = "subtitled", written[-1]
        assert document.source
        return Result(
            job.source,
            status,
            json,
            tuple(written),
            tuple(kept),
            guide.path if guide else None,
            tuple(passed_over),
            cues=len(document.entries),
            needs_review=sum(cue.needs_review for cue in document.cues),
            track=document.source.track,
            tracks=document.source.tracks,
        )

    def _folder(self, source: Path) -> Folder:
        return self._folders.setdefault(source.parent, Folder(source.parent))

    def _find_guide(self, source: Path, own_outputs: set[str]) -> tuple["Guide | None", list[GuideError]]:
        if self._guide == "none":
            return None, []
        sidecars = self._folder(source).sidecars(source) if self._guide == "auto" else None
        if sidecars == []:
            return None, []
        from jiboo.guide import Guide, first_guide  # its libraries take a tenth of a second to import

        if sidecars:
            return first_guide(sidecars, own_outputs)
        return Guide.open(Path(self._guide), own_outputs), []

    def _listen(
        self, media: Media, guide: "Guide | None", fingerprint: Fingerprint, on_progress: OnProgress | None
    ) -> tuple[list[Cue], int]:
        """All of the cues, and the length of the audio."""
        done_ms = 0

        def report(cue: Cue | None = None) -> None:
            total_ms = media.duration_ms and max(media.duration_ms, done_ms)
            try:
                if on_progress:
                    on_progress(Progress(media.path, done_ms, total_ms, cue))
            except Exception as error:
                raise _Cancelled(error) from error

        def followed(audio: Iterable[Floats]) -> Iterator[Floats]:
            nonlocal done_ms
            samples = 0
            for block in audio:
                yield block
                samples += len(block)
                done_ms = samples * 1000 // SAMPLE_RATE
                fingerprint.advance(done_ms / media.duration_ms if media.duration_ms else 0)
                report()

        report()
        cues = []
        with closing(media.audio()) as audio, closing(self._recognise(media, followed(audio), guide)) as made:
            for cue in made:
                cues.append(cue)
                report(cue)
        return cues, done_ms

    def _recognise(
        self, media: Media, audio: Iterable[Floats], guide: "Guide | None"
    ) -> Generator[Cue, None, None]:
        try:
            yield from self._pipeline.cues(audio, guide.cues if guide else (), media.frame_rate)
        except JibooError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            cause = " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")
            raise RecognitionError(f"{media.path}: recognition failed ({cause})") from error


def subtitle(
    inputs: StrPath | Iterable[StrPath],
    *,
    out: StrPath | None = None,
    guide: StrPath = "auto",
    model: StrPath | None = None,
    formats: Sequence[str] = DEFAULT_FORMATS,
    on_progress: OnProgress | None = None,
) -> list[Result]:
    """What `jiboo subtitle` does. There is a result for each file, and a bad file's holds its error."""
    subtitler = Subtitler(out=out, guide=guide, model=model, formats=formats)
    return [subtitler.run(job, on_progress) for job in subtitler.plan(inputs)]
