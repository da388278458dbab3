"""A new video made from a source's tracks, put in place only when it is whole."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ffmpeg

from jiboo import __version__, atomic
from jiboo.document import Document
from jiboo.video import OnProgress, Video, VideoError, quicktime
from jiboo.video.containers import Fit
from jiboo.video.movie import Movie
from jiboo.video.program import FFmpeg, FFmpegError
from jiboo.video.seal import seal, sealed_recipe


@dataclass
class Copy:
    """The source's tracks and whatever the caller adds to these fields."""

    program: FFmpeg
    movie: Movie
    fit: Fit
    # FFmpeg runs in a folder of these, so that no path of the user's needs escaping for a filter.
    files: dict[str, bytes] = field(default_factory=dict)
    streams: list[Any] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    tags: dict[int, dict[str, str]] = field(default_factory=dict)  # by the new track's index

    @property
    def picture_index(self) -> int:
        return list(self.fit.codecs).index(self.movie.picture)

    def write(self, destination: Path, counter: str, total: float, progress: OnProgress | None) -> Video:
        """The work is done when FFmpeg's `counter` reaches about `total`."""
        report = progress or (lambda share: None)
        recipe = self._recipe()
        written = check_destination(self.movie.path, destination) != recipe
        if written:
            report(0)
            files = self.files | {f"{cover.index}.cover": cover.art for cover in self.fit.attached}
            with atomic.staged(destination) as temporary, _workspace(files, destination) as folder:
                arguments = self._arguments(temporary, self.movie.longest_gap_s())
                self.program.run(arguments, folder, _watcher(counter, total, report))
                if self.fit.container.muxer == "mov":
                    languages = {tags["handler_name"]: tags["language"] for tags in self.tags.values()}
                    quicktime.set_languages(temporary, languages)
                seal(temporary, recipe)
                check_destination(self.movie.path, destination)  # an encode may take hours
        report(1)
        return Video(destination, written, self.fit.notes)

    def _arguments(self, output: Path, gap_s: float = 0) -> list[str]:
        source = self.movie.input(gap_s)
        options = {f"c:{at}": codec for at, codec in enumerate(self.fit.codecs.values())}
        tags = dict(self.tags)
        if self.movie.timecode:
            labels = {"timecode": self.movie.timecode, "reel_name": self.movie.reel}
            tags[self.picture_index] = {name: value for name, value in labels.items() if value}
        if self.fit.container.is_quicktime:
            options["movflags"] = "+faststart"
        kept = [source[str(track.index)] for track in self.fit.codecs]
        name = f"file:{output.absolute()}"
        options |= {"format": self.fit.container.muxer, **self.options}
        *arguments, last = ffmpeg.output(*kept, *self.streams, name, **options).get_args()
        # ffmpeg-python cannot repeat an option.
        for at, cover in enumerate(self.fit.attached, len(kept) + len(self.streams)):
            arguments += ["-attach", f"{cover.index}.cover"]
            kind = "png" if cover.codec == "png" else "jpeg"
            tags[at] = {"filename": cover.file_name or f"cover.{kind}", "mimetype": f"image/{kind}"}
        for at, named in tags.items():
            for tag, value in named.items():
                arguments += [f"-metadata:s:{at}", f"{tag}={value}"]
        return [*arguments, last]

    def _recipe(self) -> str:
        arguments = [argument for argument in self._arguments(Path()) if not argument.startswith("file:")]
        files = [(name, hashlib.sha256(content).digest()) for name, content in self.files.items()]
        return hashlib.sha256(ascii((__version__, self.movie.stamp, arguments, files)).encode()).hexdigest()


def check_destination(source: Path, destination: Path) -> str | None:
    """Refuse to replace anything but our own untouched output. Returns that output's recipe."""
    recipe = None
    try:
        if destination.exists() or destination.is_symlink():
            if destination.exists() and destination.samefile(source):
                raise VideoError(f"{destination}: is the source itself, which is never changed")
            if not (destination.is_file() and (recipe := sealed_recipe(destination))):
                raise VideoError(
                    f"{destination}: was not written by Jiboo, or has been changed since; move it away first"
                )
    except OSError as error:
        raise VideoError(f"{destination}: cannot be read ({error.strerror})") from error
    atomic.check_writable(destination.parent, [destination])
    return recipe


def delayed(document: Document, delay_ms: int) -> Document:
    """The cues on FFmpeg's clock."""
    entries = []
    for entry in document.entries:
        start_ms, end_ms = (max(0, ms + delay_ms) for ms in (entry.cue.start_ms, entry.cue.end_ms))
        entries.append(replace(entry, cue=replace(entry.cue, start_ms=start_ms, end_ms=end_ms)))
    return replace(document, entries=tuple(entries))


def _watcher(counter: str, total: float, report: OnProgress) -> Callable[[str, int], None]:
    def watch(name: str, count: int) -> None:
        if name == counter:
            report(min(count / total, 0.99) if total else 0)

    return watch


@contextmanager
def _workspace(files: Mapping[str, bytes], destination: Path) -> Iterator[Path]:
    try:
        with TemporaryDirectory(prefix=".jiboo-", dir=atomic.staging_folder()) as folder:
            for name, content in files.items():
                Path(folder, name).parent.mkdir(exist_ok=True)
                Path(folder, name).write_bytes(content)
            yield Path(folder).absolute()
    except OSError as error:
        raise VideoError(
            f"{destination}: cannot be prepared in the temporary folder ({error.strerror})"
        ) from error
    except FFmpegError as error:
        raise VideoError(f"{destination}: was not written, because ffmpeg failed ({error})") from error
