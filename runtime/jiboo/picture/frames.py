"""A video's packets and frames, timed as its audio is and turned as a player shows them."""

import heapq
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import av
import av.stream
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from jiboo.clock import JUMP_S, PictureClock
from jiboo.container import JOINABLE, SD_PIXELS, keep_only, picture_stream, tick_seconds

Grey: TypeAlias = NDArray[np.uint8]
Packet: TypeAlias = "av.Packet[Any]"


class Frame(NamedTuple):
    since_ms: int  # of the first frame that was left out before this one; `time_ms` if none was
    time_ms: int
    grey: Grey


def picture_track(container: InputContainer) -> av.VideoStream | None:
    """The picture, if there is one that can be decoded. The other tracks are no longer read."""
    stream = picture_stream(container)
    if stream is None or stream.codec_context is None:
        return None
    keep_only(container, [stream])
    return stream


def pixels(stream: av.VideoStream) -> int:
    return stream.codec_context.width * stream.codec_context.height


def stored_packets(container: InputContainer, stream: av.VideoStream) -> Iterator[Packet]:
    for packet in container.demux(stream):
        if packet.size:
            yield packet
        elif packet.pts is None:
            return  # the end; PyAV would go on to trip over tracks that began in mid-file


def timed_packets(container: InputContainer, stream: av.VideoStream) -> Iterator[Packet]:
    """In the order of decoding, each with milliseconds on the picture's clock as its `pts`."""
    tick_s = tick_seconds(1, stream) or 0
    clock = PictureClock(tick_seconds(stream.start_time, stream) or 0)
    joinable = container.format.name in JOINABLE
    following = stream.start_time or 0
    for packet in stored_packets(container, stream):
        pts = packet.pts
        if joinable or pts is None:
            dts = following if packet.dts is None else packet.dts
            following = dts + (packet.duration or 0)
            pts = dts if pts is None else pts  # AVI has only the one, and MPEG leaves some out
            if joinable:
                clock.tick(dts * tick_s, following * tick_s)
        packet.pts = round((pts * tick_s - clock.origin_s) * 1000)
        yield packet


def decoded(stream: av.VideoStream, packets: Iterable[Packet]) -> Iterator[av.VideoFrame]:
    """Every frame that `packets` give. Afterwards the decoder is ready to start elsewhere."""
    decoder = stream.codec_context
    for packet in packets:
        with suppress(av.FFmpegError):  # players pass over a damaged packet too
            yield from decoder.decode(packet)
    with suppress(av.FFmpegError):
        yield from decoder.decode(None)
    decoder.flush_buffers()


def frames(stream: av.VideoStream, packets: Iterable[Packet], step_ms: int) -> Iterator[Frame]:
    """Frames of timed packets, `step_ms` or more apart, in order of time."""
    waiting: list[int] = []

    def noted() -> Iterator[Packet]:
        for packet in packets:
            heapq.heappush(waiting, packet.pts or 0)
            yield packet

    if pixels(stream) > SD_PIXELS:  # decoding is then most of the work, and this nearly halves it
        stream.codec_context.skip_frame = "NONREF"
    last_ms = -math.inf
    for frame in _in_order(decoded(stream, noted())):
        time_ms = frame.pts or 0
        if time_ms >= max(0, last_ms + step_ms):
            since_ms = time_ms
            while waiting and waiting[0] <= time_ms:
                if (left_out_ms := heapq.heappop(waiting)) > last_ms:
                    since_ms = min(since_ms, left_out_ms)
            yield Frame(max(0, since_ms), time_ms, luma(frame))
            last_ms = time_ms


def _in_order(pictures: Iterable[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """Without a frame whose damaged timestamp leaps ahead alone, which would hide all that follow."""
    held = None
    for frame in pictures:
        if held is not None and (held.pts or 0) < (frame.pts or 0) + JUMP_S * 1000:
            yield held
        held = frame
    if held is not None:
        yield held


def luma(frame: av.VideoFrame) -> Grey:
    """The brightness of each pixel, upright. For most video this is a view, and costs nothing."""
    turns, form = round(frame.rotation / 90) % 4, frame.format
    if not (form.is_planar and form.components[0].is_luma and form.components[0].bits == 8):
        frame = frame.reformat(format="yuv420p")
    plane = frame.planes[0]
    rows = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)
    grey = rows[: frame.height, : frame.width]
    return np.rot90(grey, turns) if turns else grey


def display_aspect(stream: av.VideoStream, grey: Grey) -> float:
    """The width of the picture as it is shown, over its height."""
    height, width = grey.shape
    pixel = float(stream.sample_aspect_ratio or 1)
    turned = (width > height) != (stream.codec_context.width > stream.codec_context.height)
    return float(width / height * (1 / pixel if turned else pixel))
