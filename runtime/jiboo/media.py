"""Video and audio files, decoded as a stream of mono blocks on the picture's clock."""

import gc
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import count
from pathlib import Path
from typing import Any, Self

import av
import av.stream
import numpy as np
from av.container import InputContainer

from jiboo.clock import TOLERANCE_S, PictureClock, Piece, place
from jiboo.container import (
    JOINABLE,
    SD_PIXELS,
    keep_only,
    open_container,
    picture_stream,
    start_timecode,
    steady_rate,
    tick_seconds,
)
from jiboo.downmix import Downmix, summed
from jiboo.errors import MediaError
from jiboo.feeds import Feed
from jiboo.recogniser import SAMPLE_RATE, Floats
from jiboo.timecode import Frames, Timecode

# These record their length. For the others FFmpeg estimates it, so a shortfall proves nothing.
_LENGTH_RECORDED = frozenset({"avi", "flac", "flv", "matroska", "mov", "mxf"})
_SHORTFALL_S = 1
_PIECE_S = 2
_PROMPT_PIECE_S = 0.03
_ASIDE = av.stream.Disposition.comment | av.stream.Disposition.visual_impaired


@dataclass(frozen=True)
class Track:
    """An audio track, as the file describes it."""

    channels: int  # 0 if it cannot be decoded
    centre: int | None  # the channel that surround sound keeps for dialogue, counted from 1
    language: str
    title: str
    aside: bool  # marked as commentary or audio description


@dataclass(frozen=True)
class Media:
    path: Path
    duration_ms: int | None  # as the file states it, which may be an estimate
    frame_rate: Fraction | None  # None without a picture, or without a steady rate
    timecode: Timecode | None  # of the first frame
    has_picture: bool
    has_subtitles: bool
    tracks: tuple[Track, ...]
    feeds: tuple[Feed, ...]  # what `audio` decodes: at first, the file's default track
    pixels: int = 0  # in one frame

    @property
    def is_large(self) -> bool:
        return self.pixels > SD_PIXELS

    @classmethod
    def open(cls, path: Path) -> Self:
        with open_container(path) as container:
            streams = container.streams.audio
            if not streams:
                raise MediaError(f"{path}: has no audio track")
            best = container.streams.best("audio")
            picture = picture_stream(container)
            return cls(
                path,
                container.duration * 1000 // av.time_base if container.duration else None,
                None if picture is None else steady_rate(picture),
                None if picture is None else start_timecode(container, picture),
                picture is not None,
                bool(container.streams.subtitles),
                tuple(map(_track, streams)),
                (Feed(1 if best is None else [stream.index for stream in streams].index(best.index) + 1),),
                picture.width * picture.height if picture and picture.codec_context else 0,
            )

    def using(self, feeds: Sequence[Feed]) -> Self:
        for track, channel in feeds:
            if track > len(self.tracks):
                raise MediaError(f"{self.path}: has no audio track {track}; it has {len(self.tracks)}")
            if (channel or 0) > (channels := self.tracks[track - 1].channels):
                raise MediaError(f"{self.path}: track {track} has no channel {channel}; it has {channels}")
        return replace(self, feeds=tuple(feeds))

    def zero_ms(self, middle_ms: int) -> int:
        """The first frame's time in subtitles whose middle cue starts at `middle_ms`.

        A broadcaster's file is often timed by the timecode, which starts at one hour or ten.
        """
        first_ms = Frames(self.timecode.rate).ms(self.timecode.frame) if self.timecode else 0
        return first_ms if self.duration_ms and self.duration_ms <= first_ms <= middle_ms else 0

    def audio(self) -> Generator[Floats, None, None]:
        """Consecutive 16 kHz blocks. The first sample is at the picture's first frame."""
        with ExitStack() as stack:
            yield from summed([stack.enter_context(closing(self._feed(feed))) for feed in self.feeds])

    def _feed(self, feed: Feed) -> Generator[Floats, None, None]:
        with open_container(self.path) as container:
            stream = container.streams.audio[feed.track - 1]
            if stream.codec_context is None:
                raise MediaError(f"{self.path}: its audio is in a codec that Jiboo cannot decode")
            clock = picture_clock(container)
            yield from place(audio_pieces(self._frames(container, stream, clock), feed.channel), clock)

    def _frames(
        self, container: InputContainer, stream: av.AudioStream, clock: PictureClock | None
    ) -> Iterator[av.AudioFrame]:
        reached = yield from decoded(audio_packets(container, stream, clock), stream, str(self.path))
        self._check_length(container, stream, tick_seconds(reached, stream) or 0)

    def _check_length(self, container: InputContainer, stream: av.AudioStream, reached_s: float) -> None:
        kind = container.format.name.split(",")[0]
        stated_s = tick_seconds(stream.duration, stream) or (container.duration or 0) / av.time_base
        # FFmpeg scales an AVI's durations to the file's size.
        if kind == "avi" and (picture := picture_stream(container)):
            stated_s = tick_seconds(picture.frames, picture) or 0
        if kind not in _LENGTH_RECORDED or reached_s > stated_s - _SHORTFALL_S:
            return
        # Only MP4 and MOV state each track's own length. Elsewhere sound may just end before the picture.
        if kind == "mov" or _last_packet_s(self.path) <= stated_s - _SHORTFALL_S:
            raise MediaError(f"{self.path}: is truncated: it ends after {reached_s:.0f} of {stated_s:.0f} s")


def picture_clock(container: InputContainer) -> PictureClock | None:
    picture = picture_stream(container)
    if picture is None and len(container.streams.audio) > 1:  # all tracks then share one clock
        return PictureClock((container.start_time or 0) / av.time_base)
    origin_s = None if picture is None else tick_seconds(picture.start_time, picture)
    return None if origin_s is None else PictureClock(origin_s)


def decoded(
    packets: Iterable["av.Packet[Any]"], stream: av.AudioStream, name: str
) -> Generator[av.AudioFrame, None, int]:
    """Returns the last timestamp that it reached."""
    decode = stream.codec_context.decode
    sound = damaged = reached = 0
    for packet in packets:
        reached = max(reached, _end(packet))
        try:
            frames = decode(packet)
        except av.FFmpegError:
            damaged += 1  # the timestamps that follow turn it into silence
            continue
        sound += bool(frames)
        yield from frames
    if damaged >= sound:
        cause = "its audio is damaged or encrypted" if damaged else "its audio track is empty"
        raise MediaError(f"{name}: {cause}")
    return reached


def audio_packets(
    container: InputContainer, audio: av.AudioStream, clock: PictureClock | None
) -> Iterator["av.Packet[Any]"]:
    """The audio's packets. The picture's are read only where its clock may start again, and never decoded."""
    picture = picture_stream(container) if clock and container.format.name in JOINABLE else None
    wanted = [audio] if picture is None else [audio, picture]
    keep_only(container, wanted)
    for packet in container.demux(wanted):
        if packet.stream is audio:
            yield packet
            if not packet.size and packet.pts is None:
                return  # the end; PyAV would go on to trip over tracks that began in mid-file
        elif clock and packet.dts is not None:
            tick_s = tick_seconds(1, packet.stream) or 0
            clock.tick(packet.dts * tick_s, (packet.dts + (packet.duration or 0)) * tick_s)


def _end(packet: "av.Packet[Any]") -> int:
    return (packet.pts or packet.dts or 0) + (packet.duration or 0)


def _last_packet_s(path: Path) -> float:
    with open_container(path) as container:
        return max(tick_seconds(_end(packet), packet.stream) or 0 for packet in container.demux())


def _track(stream: av.AudioStream) -> Track:
    layout = stream.codec_context and stream.codec_context.layout
    tags = {key.lower(): value for key, value in stream.metadata.items()}
    return Track(
        layout.nb_channels if layout else 0,
        _centre(layout) if layout else None,
        stream.language or "",
        tags.get("title") or tags.get("name") or tags.get("handler_name", ""),
        bool(stream.disposition & _ASIDE),
    )


def _centre(layout: av.AudioLayout) -> int | None:
    names = [channel.name for channel in layout.channels]
    return names.index("FC") + 1 if "FC" in names else None


class Resampler:
    """Gathers frames of one format, so that resampling costs one call for many of them."""

    _made = count(1)

    def __init__(self, first: av.AudioFrame) -> None:
        # PyAV's is a cycle of a few objects around nearly 2 MB, which the collector sees no hurry to free.
        if (number := next(self._made)) % 8 == 0:
            gc.collect(1 if number % 128 else 2)
        self.queue = av.AudioFifo()
        self._resampler = av.AudioResampler("flt", rate=SAMPLE_RATE)
        self._channels = first.layout.nb_channels

    def take(self, last: bool) -> Floats:
        """A column for each channel."""
        gathered = self.queue.read()
        frames = [] if gathered is None else self._resampler.resample(gathered)
        if last:
            frames += self._resampler.resample(None)
        samples = np.concatenate([np.empty(0, np.float32), *(frame.to_ndarray()[0] for frame in frames)])
        return samples.reshape(-1, self._channels)


class _Converter(Resampler):
    def __init__(self, first: av.AudioFrame, channel: int | None) -> None:
        super().__init__(first)
        centre = _centre(first.layout)
        self._downmix = Downmix(centre=centre and centre - 1)
        # A broadcast in two languages may go to mono for its advertisements.
        self._kept = slice(channel - 1, channel) if channel and channel <= self._channels else slice(None)

    def take(self, last: bool) -> Floats:
        return self._downmix(super().take(last)[:, self._kept])


def audio_pieces(
    frames: Iterator[av.AudioFrame], channel: int | None, *, promptly: bool = False
) -> Iterator[Piece]:
    """Runs of frames whose timestamps follow on. This loop runs 170,000 times for an hour of AAC."""
    converter, form = None, None
    start_s = end_s = tick_s = 0.0
    for frame in frames:
        rate, pts = frame.sample_rate, frame.pts
        frame_form = (rate, frame.format.name, frame.layout.name)
        changed = frame_form != form  # broadcasts go from stereo to surround and back at every break
        if changed and (base := frame.time_base):
            tick_s = base.numerator / base.denominator
        time_s = end_s if pts is None else pts * tick_s
        if converter is None or changed or end_s - start_s >= _PIECE_S or abs(time_s - end_s) > TOLERANCE_S:
            if converter is not None:
                yield Piece(start_s, converter.take(last=changed))
            if converter is None or changed:
                converter, form = _Converter(frame, channel), frame_form
            start_s = end_s = time_s
        frame.pts = None  # the queue would reject the least jitter
        converter.queue.write(frame)
        end_s += frame.samples / rate
        if promptly and end_s - start_s >= _PROMPT_PIECE_S:
            yield Piece(start_s, converter.take(last=False))
            start_s = end_s
    if converter is not None:
        yield Piece(start_s, converter.take(last=True))
