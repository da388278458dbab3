"""A few seconds of every audio track, from places spread over a file, without reading the rest."""

from collections.abc import Iterator
from contextlib import suppress

import av
import av.stream
import numpy as np
from av.container import InputContainer

from jiboo.container import JOINABLE, keep_only, open_container, tick_seconds
from jiboo.media import Media, Resampler
from jiboo.recogniser import SAMPLE_RATE, Floats

EXCERPT_S = 4
_INTERLEAVED_S = 2  # by which one track may be stored ahead of another
_MOST_PACKETS = 100_000  # for one excerpt, should the timestamps stand still

# By track number, with a column for each channel. All are of one length, and in step.
Excerpt = dict[int, Floats]


def excerpts(media: Media, count: int) -> Iterator[Excerpt]:
    """At most `count`. A file no longer than they are together is read from end to end."""
    duration_s = (media.duration_ms or 0) / 1000
    with open_container(media.path) as container:
        numbers = {
            stream.index: number
            for number, stream in enumerate(container.streams.audio, 1)
            if media.tracks[number - 1].channels
        }
        keep_only(container, [container.streams[index] for index in numbers])
        if not numbers:
            return
        if duration_s <= count * EXCERPT_S:
            yield _read(container, media, numbers, None, duration_s + 1 if duration_s else count * EXCERPT_S)
            return
        for share in ((np.arange(count) + 0.5) / count).tolist():
            with suppress(av.FFmpegError):  # decoding the whole track will name the fault
                start_s = _seek(container, min(numbers), share, duration_s)
                yield _read(container, media, numbers, start_s, EXCERPT_S)


def _seek(container: InputContainer, index: int, share: float, duration_s: float) -> float | None:
    """The timestamp sought, if timestamps are to be trusted."""
    if container.format.name in JOINABLE:  # their clocks may wrap or start again
        container.seek(int((container.size or 0) * share), unsupported_byte_offset=True)
        return None
    start_s = (container.start_time or 0) / av.time_base + share * (duration_s - EXCERPT_S)
    stream = container.streams[index]
    container.seek(int(start_s / (tick_seconds(1, stream) or 1)), stream=stream)
    return start_s


def _read(
    container: InputContainer, media: Media, numbers: dict[int, int], start_s: float | None, length_s: float
) -> Excerpt:
    gathered: dict[int, _Gathered] = {}
    streams = [stream for stream in container.streams.audio if stream.index in numbers]
    for _, packet in zip(range(_MOST_PACKETS), container.demux(streams), strict=False):
        if (time_s := tick_seconds(packet.pts, packet.stream)) is None:
            if packet.size:
                continue
            break
        start_s = time_s if start_s is None else start_s
        if time_s > start_s + length_s + _INTERLEAVED_S * (len(streams) > 1):
            break
        if start_s - 1 < time_s <= start_s + length_s:
            with suppress(av.FFmpegError):
                for frame in packet.decode():
                    assert isinstance(frame, av.AudioFrame)
                    if (number := numbers[packet.stream.index]) not in gathered:
                        gathered[number] = _Gathered(frame, time_s - start_s)
                    gathered[number].add(frame)
    excerpt = {}
    for number in numbers.values():
        excerpt[number] = np.zeros(
            (int(length_s * SAMPLE_RATE), media.tracks[number - 1].channels), np.float32
        )
        if number in gathered:
            gathered[number].put(excerpt[number])
    return excerpt


class _Gathered:
    """A track's frames, for as long as they keep the form of the first."""

    def __init__(self, first: av.AudioFrame, offset_s: float) -> None:
        self._resampler, self._form = Resampler(first), _form(first)
        self._offset = round(offset_s * SAMPLE_RATE)

    def add(self, frame: av.AudioFrame) -> None:
        if _form(frame) == self._form:
            frame.pts = None
            self._resampler.queue.write(frame)

    def put(self, into: Floats) -> None:
        room = into[max(0, self._offset) :]
        samples = self._resampler.take(last=True)[max(0, -self._offset) :][: len(room), : room.shape[1]]
        room[: len(samples), : samples.shape[1]] = np.nan_to_num(samples, posinf=0, neginf=0)


def _form(frame: av.AudioFrame) -> tuple[int, str, str]:
    return frame.sample_rate, frame.format.name, frame.layout.name
