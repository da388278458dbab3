"""A few looks at a video from end to end, for as little decoding as can be."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, pairwise
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from jiboo.container import JOINABLE, tick_seconds
from jiboo.picture.frames import Grey, Packet, decoded, display_aspect, luma, pixels, stored_packets

LONGEST_CUE_S = 7.5
_SECOND_LOOK_S = 9  # what is still there after this long is a caption, not speech
_MOMENT_S = 0.06  # in which a ticker moves by more than a stroke's width
_CLOSEST_S = 0.8
_ROWS = 480
_FURTHEST_KEYFRAME = 600  # packets after a seek that landed between keyframes


class Glimpse(NamedTuple):
    time_s: float  # by the file's own timestamps: good only for telling how far apart two glimpses are
    grey: Grey
    later: Grey  # a moment afterwards
    aspect: float


def glimpses(container: InputContainer, stream: av.VideoStream, count: int, budget: float) -> list[Glimpse]:
    """Up to `count`, in order. Where keyframes are too few, `budget` pixels may be decoded between them."""
    duration_s = _duration_s(container, stream)
    count = max(2, min(count, round(duration_s / _CLOSEST_S)))
    if duration_s > count * _SECOND_LOOK_S:
        firsts = (np.arange(count // 2) + 0.5) * duration_s / (count // 2)
        times_s = [time_s for first in firsts for time_s in (first, first + _SECOND_LOOK_S)]
    else:
        times_s = list((np.arange(count) + 0.5) * duration_s / count)
    stream.codec_context.options = {"skip_loop_filter": "all"}
    found: list[Glimpse] = []
    seen: set[int | None] = set()
    for time_s in times_s:
        packets = _from_keyframe(container, stream, time_s, duration_s)
        if (key := next(packets, None)) is not None and key.pts not in seen:
            seen.add(key.pts)
            if shown := list(decoded(stream, _for_a_moment(stream, key, packets))):
                found.append(_glimpse(stream, shown[0], shown[-1]))
    if len(found) < count / 2:
        packets = _from_keyframe(container, stream, 0, duration_s)
        affordable = int(min(budget / max(1, pixels(stream)), 2**31))
        step_s = max(_CLOSEST_S, min(duration_s, affordable / float(stream.average_rate or 25)) / count)
        found += _between_keyframes(stream, islice(packets, affordable), step_s, {g.time_s for g in found})
        found.sort(key=lambda glimpse: glimpse.time_s)
    # A recording may change its size at a break.
    shapes = [glimpse.grey.shape for glimpse in found]
    usual = max(shapes, key=shapes.count, default=None)
    return [glimpse for glimpse in found if glimpse.grey.shape == glimpse.later.shape == usual]


def _duration_s(container: InputContainer, stream: av.VideoStream) -> float:
    if container.duration:
        return container.duration / av.time_base
    # A recording that was streamed, or never closed, does not state it.
    last = max((packet.pts or 0 for packet in stored_packets(container, stream)), default=0)
    return max(1, tick_seconds(last - (stream.start_time or 0), stream) or 0)


def _from_keyframe(
    container: InputContainer, stream: av.VideoStream, time_s: float, duration_s: float
) -> Iterator[Packet]:
    with suppress(av.FFmpegError):  # where seeking fails, the next keyframe is as good as any
        if container.format.name in JOINABLE:  # their clocks may wrap or start again
            container.seek(int((container.size or 0) * time_s / duration_s), unsupported_byte_offset=True)
        else:
            ticks = int(time_s / (tick_seconds(1, stream) or 1))
            container.seek((stream.start_time or 0) + ticks, stream=stream)
    packets = stored_packets(container, stream)
    key = next((packet for packet in islice(packets, _FURTHEST_KEYFRAME) if packet.is_keyframe), None)
    for packet in () if key is None else chain([key], packets):
        if packet.pts is None:
            packet.pts = packet.dts
        yield packet


def _for_a_moment(stream: av.VideoStream, key: Packet, following: Iterator[Packet]) -> Iterator[Packet]:
    yield key
    for packet in islice(following, 8):
        after_s = tick_seconds((packet.pts or 0) - (key.pts or 0), stream) or 0
        if after_s > 1:
            return  # a still, at a variable frame rate
        yield packet
        if after_s >= _MOMENT_S:
            return


def _between_keyframes(
    stream: av.VideoStream, packets: Iterator[Packet], step_s: float, seen_s: set[float]
) -> Iterator[Glimpse]:
    stream.codec_context.skip_frame = "NONREF"
    due_s = None
    for frame, later in pairwise(decoded(stream, packets)):
        time_s = tick_seconds(frame.pts, stream) or 0
        if due_s is None or time_s >= due_s:
            due_s = time_s + step_s
            if time_s not in seen_s:
                yield _glimpse(stream, frame, later)
    stream.codec_context.skip_frame = "DEFAULT"


def _glimpse(stream: av.VideoStream, frame: av.VideoFrame, later: av.VideoFrame) -> Glimpse:
    grey = luma(frame)
    step = max(1, round(min(grey.shape) / _ROWS))
    small = (np.array(each[::step, ::step], order="C") for each in (grey, luma(later)))
    return Glimpse(
        tick_seconds(frame.pts, stream) or 0, next(small), next(small), display_aspect(stream, grey)
    )
