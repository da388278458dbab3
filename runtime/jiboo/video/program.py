"""The ffmpeg program: finding one that can do the job, and running it."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from jiboo.video import VideoError

_OLDEST_LIBAVFORMAT = (59, 27)  # of FFmpeg 5.1
_ADVICE = 'run "pip install imageio-ffmpeg", or put a full build of FFmpeg 5.1 or later on PATH'
_ERROR = re.compile(r"\[(?:error|fatal|panic)\] *(.*\S)")
_TRUNCATED = "partial file|File ended prematurely"
# FFmpeg exits with 0 after these, although its output is cut short or has a box for a character.
_SPOILED = re.compile(
    rf"(?:{_TRUNCATED}|Error (?:writing trailer|closing file)"
    r"|failed to find any fallback with glyph (?!0x2060))[^\r\n]*"  # the word joiner is never drawn
)
_SYSTEM_CAUSE = re.compile(r"No space left on device|Disk quota exceeded|File too large|Input/output error")


class FFmpegError(Exception):
    """The cause, in one line."""


class MachineError(FFmpegError):
    """A failure, such as a full disk, that says nothing about the media."""


@dataclass(frozen=True)
class FFmpeg:
    path: Path

    @classmethod
    def find(cls, libraries: Sequence[str] = (), purpose: str = "") -> Self:
        """The one on PATH, or else imageio-ffmpeg's, if it was built with these libraries."""
        faults = []
        for path in _candidates():
            if not (fault := _fault(path, tuple(libraries), purpose or "burn-in")):
                return cls(path)
            faults.append(f"{path} {fault}")
        none = f"{purpose or 'writing video'} needs ffmpeg, and there is none"
        raise VideoError(f"{faults[0] if faults else none}; {_ADVICE}")

    def run(
        self, arguments: Sequence[str], folder: Path, watch: Callable[[str, int], None] | None = None
    ) -> str:
        """Run in `folder`, and return the log. `watch` is given FFmpeg's counters, such as "frame"."""
        options = ["-nostdin", "-hide_banner", "-nostats", "-y", "-v", "level+warning", "-progress", "pipe:1"]
        # Damaged video logs without end, which would fill a pipe and stall FFmpeg.
        with tempfile.TemporaryFile() as errors:
            with subprocess.Popen(
                [self.path, *options, *arguments],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
            ) as process:
                try:
                    for line in process.stdout or ():
                        name, _, value = line.strip().partition(b"=")
                        if watch and value.isdigit():
                            watch(name.decode(), int(value))
                except BaseException:
                    process.kill()
                    process.wait()  # on Windows its files cannot be removed until it has gone
                    raise
            errors.seek(0)
            log = errors.read().decode(errors="replace")
        if process.returncode or _SPOILED.search(log):
            raise _failure(log, process.returncode)
        return log


def _candidates() -> Iterator[Path]:
    if on_path := shutil.which("ffmpeg"):
        yield Path(on_path).absolute()
    with suppress(ImportError, RuntimeError):
        import imageio_ffmpeg

        if packaged := shutil.which(imageio_ffmpeg.get_ffmpeg_exe()):
            yield Path(packaged).absolute()


@cache
def _fault(path: Path, libraries: tuple[str, ...], purpose: str) -> str | None:
    try:
        about = subprocess.run([path, "-version"], stdin=subprocess.DEVNULL, capture_output=True).stdout
    except OSError as error:
        return f"cannot be run ({error.strerror})"
    if not (version := re.search(rb"libavformat +(\d+)\. *(\d+)", about)):
        return "does not work"
    if tuple(map(int, version.groups())) < _OLDEST_LIBAVFORMAT:
        return "is too old"
    missing = [name for name in libraries if f"--enable-{name}".encode() not in about.split()]
    return f"was built without {' and '.join(missing)}, which {purpose} needs" if missing else None


def _failure(log: str, status: int) -> FFmpegError:
    if system := _SYSTEM_CAUSE.search(log):
        return MachineError(system[0])
    if status < 0:
        return MachineError(f"it was stopped by signal {-status}")
    if spoiled := _SPOILED.search(log):
        return FFmpegError("the source is truncated" if re.match(_TRUNCATED, spoiled[0]) else spoiled[0])
    # A damaged source logs harmless errors throughout, so only the end says what stopped it.
    errors = dict.fromkeys(_ERROR.findall(log)[-3:])
    return FFmpegError("; ".join(errors) or f"it exited with status {status}")
