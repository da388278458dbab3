"""Opening a media file so that it can reach nothing else, and what its header says of the picture."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import IO, Any

import av
import av.stream
from av.container import InputContainer

from jiboo.clock import ClockError
from jiboo.errors import MediaError
from jiboo.timecode import NTSC_RATES, Timecode

# FFmpeg chooses a reader by content, and some (hls, dash, concat, image2) open whatever a file names.
SELF_CONTAINED = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dts,dv,eac3,flac,flv,gxf,loas,matroska,mov,mp3,mpeg,mpegts,"
    "mxf,nut,ogg,rm,truehd,tta,w64,wav,wtv,wv"
)
SD_PIXELS = 1024 * 576
JOINABLE = frozenset({"mpeg", "mpegts"})  # a camera's or a recorder's parts are simply concatenated
_MOST_FRAMES_PER_S = 120
_STEADY = 0.02  # a camera's clock wanders, and an odd frame is dropped


def open_input(
    source: str | IO[bytes], options: dict[str, str], timeouts_s: tuple[float, float] | None = None
) -> InputContainer:
    """`options` should limit the formats and protocols. The timeouts are for opening, and for each read."""
    lenient: dict[str, Any] = {"metadata_errors": "replace"}  # titles in Big5 are common
    if int(av.__version__.split(".")[0]) >= 19:
        lenient = {}
    opened: InputContainer = av.open(source, "r", container_options=options, timeout=timeouts_s, **lenient)
    return opened


@contextmanager
def open_container(path: Path) -> Iterator[InputContainer]:
    try:
        if not path.stat().st_size:
            raise MediaError(f"{path}: is empty")
        try:
            # Without "file:", a name with a colon would be read as an address.
            container = open_input(f"file:{path.absolute()}", {"format_whitelist": SELF_CONTAINED})
        except (ValueError, EOFError) as error:
            raise MediaError(f"{path}: is truncated, damaged, or not a video or audio file") from error
        with container:
            yield container
    except (av.FFmpegError, OSError) as error:
        raise MediaError(f"{path}: cannot be read ({error.strerror})") from error
    except ClockError as error:
        raise MediaError(f"{path}: {error}") from error


def keep_only(container: InputContainer, wanted: Iterable[av.stream.Stream]) -> None:
    """Skip the other tracks unread, where PyAV can: the picture is most of a file."""
    if hasattr(av.stream, "Discard"):
        for stream in set(container.streams) - set(wanted):
            stream.discard = av.stream.Discard.all


def tick_seconds(ticks: int | None, stream: av.stream.Stream) -> float | None:
    base = stream.time_base
    return None if ticks is None or not base else ticks * base.numerator / base.denominator


def picture_stream(container: InputContainer) -> av.VideoStream | None:
    """The first video track that is not cover art, which has no frame rate of its own."""
    for stream in container.streams.video:
        if stream.average_rate or _frame_rate(stream):
            return stream
    return None


def _frame_rate(stream: av.VideoStream) -> Fraction | None:
    for stated in (stream.guessed_rate, stream.average_rate):
        if stated and 0 < (rate := Fraction(stated.numerator, stated.denominator)) <= _MOST_FRAMES_PER_S:
            # Some files round 30000/1001 to 29.97 and 24000/1001 to 23.98.
            return next((ntsc for ntsc in NTSC_RATES if abs(rate / ntsc - 1) < 0.0002), rate)
    return None


def steady_rate(stream: av.VideoStream) -> Fraction | None:
    """None if it varies: such frames lie on no grid to which cues could be snapped."""
    rate, average = _frame_rate(stream), stream.average_rate
    if not (rate and average):
        return rate
    mean = average.numerator / average.denominator
    for steady in (rate, rate / 2):  # an interlaced picture may state its rate of fields
        if abs(mean / steady - 1) < _STEADY:
            return steady
    return rate if abs(mean / rate / 2 - 1) < _STEADY else None


def start_timecode(container: InputContainer, picture: av.VideoStream) -> Timecode | None:
    """MOV and MP4 keep it in a track of its own, MXF and AVI in the header, and Matroska in a tag."""
    rate = steady_rate(picture) or _frame_rate(picture)
    for tags in (picture.metadata, container.metadata, *(each.metadata for each in container.streams.data)):
        if rate and (label := tags.get("timecode") or tags.get("TIMECODE")):
            with suppress(ValueError):  # a label that this rate lacks; the file still has speech
                return Timecode.parse(re.sub(r"\b\d$", r"0\g<0>", label), rate)  # at ten frames or fewer
    return None
