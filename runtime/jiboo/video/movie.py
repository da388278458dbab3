"""A source video's tracks, and how FFmpeg is to read them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import av
import av.format
import av.stream
import ffmpeg

from jiboo.clock import LONGEST_GAP_S
from jiboo.media import _SELF_CONTAINED, _container, _picture, _seconds, _timecode
from jiboo.video import VideoError

TITLE = "Jiboo"  # a subtitle track whose title starts so is ours, and no guide


@dataclass(frozen=True)
class Track:
    index: int
    kind: str  # video, audio, subtitle, data or attachment
    codec: str
    start_s: float | None
    default: bool
    ours: bool

    def __str__(self) -> str:
        return f"track {self.index + 1} ({self.kind}, {self.codec or 'unknown codec'})"


@dataclass(frozen=True)
class Movie:
    path: Path
    stamp: tuple[int, int]  # its size and the time of its last change
    reader: str  # the first name of FFmpeg's demuxer, such as "mov" for MP4 too
    tracks: tuple[Track, ...]  # without those that only hold chapters or a timecode
    picture: Track
    tick: str  # the picture's time base
    frames: float  # an estimate
    start_s: float
    restarts: bool  # whether its clock may jump, as in a transport stream
    timecode: str
    reel: str

    @classmethod
    def open(cls, path: Path) -> Self:
        with _container(path) as container:
            picture = _picture(container)
            if picture is None or picture.disposition & av.stream.Disposition.attached_pic:
                raise VideoError(f"{path}: has no picture, so subtitles cannot be muxed or burned into it")
            status = path.stat()
            timecode, _ = _timecode(container, picture) or ("", None)
            reels = (stream.metadata.get("reel_name") for stream in container.streams)
            return cls(
                path,
                (status.st_size, status.st_mtime_ns),
                container.format.name.split(",")[0],
                tuple(_track(stream) for stream in container.streams if not _is_rebuilt(stream)),
                _track(picture),
                str(picture.time_base),
                picture.frames or (container.duration or 0) / av.time_base * float(picture.guessed_rate or 0),
                (container.start_time or 0) / av.time_base,
                bool(container.format.flags & av.format.Flags.ts_discont.value),
                timecode,
                next(filter(None, reels), ""),
            )

    def input(self) -> Any:
        return ffmpeg.input(
            f"file:{self.path.absolute()}",
            protocol_whitelist="file",
            format_whitelist=_SELF_CONTAINED,
            fflags="+genpts",  # AVI and MPEG program streams leave out times that Matroska needs
            dts_delta_threshold=LONGEST_GAP_S,  # else FFmpeg closes up a dropout, which the cues' clock keeps
        )

    def lead_ms(self, kept: Iterable[Track]) -> int:
        """The time of the picture's first frame on FFmpeg's clock, which starts with the earliest track."""
        starts_s = [track.start_s for track in kept if track.start_s is not None]
        zero_s = max(self.start_s, min(starts_s)) if self.restarts and starts_s else self.start_s
        return 0 if self.picture.start_s is None else round((self.picture.start_s - zero_s) * 1000)


def _track(stream: av.stream.Stream) -> Track:
    codec = stream.codec_context.codec.canonical_name if stream.codec_context else getattr(stream, "name", "")
    titles = [value for name, value in stream.metadata.items() if name.lower() in ("title", "handler_name")]
    return Track(
        stream.index,
        stream.type,
        codec or "",
        _seconds(stream.start_time, stream),
        bool(stream.disposition & av.stream.Disposition.default),
        stream.type == "subtitle" and any(title.startswith(TITLE) for title in titles),
    )


def _is_rebuilt(stream: av.stream.Stream) -> bool:
    """MP4 and MOV keep a timecode and chapters in tracks, which FFmpeg writes afresh."""
    chapters = stream.metadata.get("handler_name") in ("SubtitleHandler", "Core Media Text")
    return stream.type == "data" and ("timecode" in stream.metadata or chapters)
