"""A source video's tracks, and how FFmpeg is to read them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, cast

import av
import av.format
import av.stream
import ffmpeg
from av.container import InputContainer

from jiboo.clock import JUMP_S, LONGEST_GAP_S
from jiboo.container import SELF_CONTAINED, open_container, picture_stream, start_timecode, tick_seconds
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
    art: bytes  # the image, if the track is cover art
    file_name: str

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
        with open_container(path) as container:
            picture = picture_stream(container)
            if picture is None or _is_art(picture):
                raise VideoError(f"{path}: has no picture, so subtitles cannot be muxed or burned into it")
            status = path.stat()
            reels = (stream.metadata.get("reel_name") for stream in container.streams)
            return cls(
                path,
                (status.st_size, status.st_mtime_ns),
                container.format.name.split(",")[0],
                tuple(
                    read_track(container, stream) for stream in container.streams if not _is_rebuilt(stream)
                ),
                read_track(container, picture),
                str(picture.time_base),
                picture.frames or (container.duration or 0) / av.time_base * float(picture.guessed_rate or 0),
                (container.start_time or 0) / av.time_base,
                bool(container.format.flags & cast(int, av.format.Flags.ts_discont.value)),
                str(start_timecode(container, picture) or ""),
                next(filter(None, reels), ""),
            )

    def input(self, gap_s: float = 0) -> Any:
        """FFmpeg closes up any leap in a transport stream's clock that is much longer than `gap_s`."""
        return ffmpeg.input(
            f"file:{self.path.absolute()}",
            protocol_whitelist="file",
            format_whitelist=SELF_CONTAINED,
            fflags="+genpts",  # AVI and MPEG program streams leave out times that Matroska needs
            dts_delta_threshold=gap_s + JUMP_S,
        )

    def longest_gap_s(self) -> float:
        """Of the dropouts, which the cues' clock keeps. A damaged timestamp leaps too, but comes back."""
        if not self.restarts:
            return 0
        last_s: dict[int, float] = {}
        leaps: dict[int, list[tuple[float, float]]] = defaultdict(list)  # from and to, by track
        with open_container(self.path) as container:
            for packet in container.demux([*container.streams.video, *container.streams.audio]):
                if not packet.size and packet.pts is None:
                    break  # the end
                if (now_s := tick_seconds(packet.dts, packet.stream)) is not None:
                    index = packet.stream.index
                    before_s, last_s[index], found = last_s.get(index, now_s), now_s, leaps[index]
                    if abs(now_s - before_s) > JUMP_S:
                        if found and before_s - found[-1][1] < JUMP_S and abs(now_s - found[-1][0]) < JUMP_S:
                            found.pop()
                        else:
                            found.append((before_s, now_s))
        gaps_s = (to_s - from_s for found in leaps.values() for from_s, to_s in found)
        return max((gap_s for gap_s in gaps_s if 0 < gap_s <= LONGEST_GAP_S), default=0)

    def lead_ms(self, kept: Iterable[Track]) -> int:
        """The time of the picture's first frame on FFmpeg's clock, which starts with the earliest track."""
        starts_s = [track.start_s for track in kept if track.start_s is not None]
        zero_s = max(self.start_s, min(starts_s)) if self.restarts and starts_s else self.start_s
        return 0 if self.picture.start_s is None else round((self.picture.start_s - zero_s) * 1000)


def read_track(container: InputContainer, stream: av.stream.Stream) -> Track:
    codec = stream.codec_context.codec.canonical_name if stream.codec_context else getattr(stream, "name", "")
    titles = [value for name, value in stream.metadata.items() if name.lower() in ("title", "handler_name")]
    return Track(
        stream.index,
        stream.type,
        codec or "",
        tick_seconds(stream.start_time, stream),
        bool(stream.disposition & av.stream.Disposition.default),
        stream.type == "subtitle" and any(title.startswith(TITLE) for title in titles),
        bytes(next(container.demux(stream))) if _is_art(stream) else b"",
        stream.metadata.get("filename", ""),
    )


def _is_art(stream: av.stream.Stream) -> bool:
    return bool(stream.disposition & av.stream.Disposition.attached_pic)


def _is_rebuilt(stream: av.stream.Stream) -> bool:
    """MP4 and MOV keep a timecode and chapters in tracks, which FFmpeg writes afresh."""
    chapters = stream.metadata.get("handler_name") in ("SubtitleHandler", "Core Media Text")
    return stream.type == "data" and ("timecode" in stream.metadata or chapters)
