"""Shot changes. Decoding all of an HD programme would cost more than recognising its speech, so the
encoder's own work says where to look: a new shot begins with a keyframe or with a very large packet."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path
from statistics import median

import av
import numpy as np

from jiboo.container import open_container
from jiboo.picture.frames import Packet, decoded, luma, picture_track, pixels, timed_packets
from jiboo.recogniser import Floats

Wanted = Callable[[float, float], bool]

_MOST_BYTES, _MOST_PACKETS = 2**26, 10_000  # held from one keyframe on
_CHEAP_PIXELS = 20e6  # a group this small is decoded, not guessed at
_FIRST_PIXELS = 1e9  # that may be decoded in any video: twenty seconds of 1080p
_PIXELS_PER_MS = 2000  # more, as it goes: one frame of 1080p in a second
_LONG_GROUP = 60  # frames; broadcast encoders vary their short groups for other reasons than cuts
_SPIKE = 1.6  # times the neighbouring packets of its kind
_LEAST_SPIKE = 0.35  # of the keyframe's size
_OTHER_KEY = 1.15  # ratio of sizes
_SEARCHED_FRAMES = 16
_CONTEXT = 2  # frames on each side that show how much a shot moves by itself
_CUT = 12  # mean difference in brightness
_STANDS_OUT = 2
_NEARLY = 0.7


def shot_changes(
    path: Path, near_ms: Iterable[int] | None = None, reach_ms: int = 500, *, thorough: bool = False
) -> Iterator[int]:
    """The time of each new shot's first frame, in order: all, or those within reach of one of `near_ms`.

    Unless `thorough`, a long HD video may lose cuts that lie far from a keyframe, to bound the cost.
    """
    edges = None if near_ms is None else sorted(near_ms)
    if edges == []:
        return

    def wanted(start_ms: float, end_ms: float) -> bool:
        if edges is None:
            return True
        at = bisect_left(edges, start_ms - reach_ms)
        return at < len(edges) and edges[at] <= end_ms + reach_ms

    with open_container(path) as container:
        if (stream := picture_track(container)) is None:
            return
        packets = timed_packets(container, stream)
        if stream.codec_context.codec.intra_only:
            found = _among_keyframes(stream, packets, wanted)
        else:
            found = _in_groups(stream, packets, wanted, math.inf if thorough else _FIRST_PIXELS)
        last_ms = 0
        for cut_ms in found:
            if cut_ms > last_ms and wanted(cut_ms, cut_ms):
                yield (last_ms := cut_ms)


def _groups(packets: Iterable[Packet]) -> Iterator[list[Packet]]:
    """Each begins with a keyframe."""
    group: list[Packet] = []
    size = 0
    for packet in packets:
        if packet.is_keyframe:
            if group:
                yield group
            group, size = [packet], 0
        elif group and size < _MOST_BYTES and len(group) < _MOST_PACKETS:
            group.append(packet)
            size += packet.size
    if group:
        yield group


def _in_groups(
    stream: av.VideoStream, packets: Iterable[Packet], wanted: Wanted, budget: float
) -> Iterator[int]:
    stream.thread_type = "AUTO"
    stream.codec_context.options = {"skip_loop_filter": "all"}
    lengths: deque[int] = deque(maxlen=4)
    longest, unscheduled = 0, False
    for group, following in pairwise(chain(_groups(packets), [[]])):
        suspects, trusted = _spikes(group, following), False
        # A flash gets a keyframe, and the frame after it would pass for a cut.
        first_ms = sorted(map(_time, group))[min(_CONTEXT, len(group) - 1)] if unscheduled else 0
        last_ms, unscheduled = max(map(_time, group)), len(group) not in lengths
        if following and wanted(last_ms, key_ms := _time(following[0])):
            smaller, larger = sorted((group[0].size, following[0].size))
            costly = len(group) * pixels(stream) > _CHEAP_PIXELS
            closed = len(following) == 1 or _time(following[1]) > key_ms
            # An encoder that could have gone on for much longer found that nothing was predictable here.
            trusted = unscheduled and costly and closed and longest > max(len(group), _LONG_GROUP)
            trusted = trusted and all(after_ms > key_ms for after_ms, _ in _spikes(following[:24], []))
            if not trusted and (unscheduled or (larger > _OTHER_KEY * smaller and not (costly and suspects))):
                suspects.append((last_ms, key_ms))
        lengths.append(len(group))
        longest = max(longest, len(group))
        costs = {
            span: pixels(stream) * sum(_time(packet) <= span[1] for packet in group)
            for span in suspects
            if wanted(*span)
        }
        affordable = budget + _PIXELS_PER_MS * last_ms
        if suspects := [span for span, cost in costs.items() if cost <= affordable]:
            budget -= costs[suspects[-1]]
            yield from (cut for cut in _verified(stream, group + following, suspects) if cut > first_ms)
        if trusted:
            keys = [_thumbnail(frame) for frame in decoded(stream, [group[0], following[0]])]
            if len(keys) == 2 and _difference(*keys) > _CUT:
                yield key_ms


def _spikes(group: Sequence[Packet], following: Sequence[Packet]) -> list[tuple[int, int]]:
    """Spans (after, until] that end in a frame which the one before it did little to predict."""
    least = _LEAST_SPIKE * min(each[0].size for each in (group, following) if each)
    times_ms, sizes = [_time(group[0])], []
    for packet in group:
        if (time_ms := packet.pts or 0) > times_ms[-1]:  # the others are B-frames, small even at a cut
            times_ms.append(time_ms)
            sizes.append(packet.size)
    found = []
    for at, size in enumerate(sizes):
        if size > least:
            sides = [side for side in (sizes[max(0, at - 3) : at], sizes[at + 1 : at + 4]) if side]
            usual = min((median(side) for side in sides), default=least * 2)
            if size > _SPIKE * usual and size >= max(sizes[max(0, at - 1) : at + 2]):
                found.append((times_ms[at], times_ms[at + 1]))
    return found


def _verified(stream: av.VideoStream, packets: list[Packet], spans: list[tuple[int, int]]) -> Iterator[int]:
    """Decode no further than the last span, and on the way only the frames that others refer to."""
    times_ms = sorted(map(_time, packets))
    needed: set[int] = set()
    for after_ms, until_ms in spans:
        first, last = bisect_left(times_ms, after_ms), bisect_left(times_ms, until_ms)
        needed.update(times_ms[max(0, first - _CONTEXT) : last + _CONTEXT + 1])
    end = max(at for at, packet in enumerate(packets) if packet.pts in needed)

    def fed() -> Iterator[Packet]:
        for packet in packets[: end + 1]:
            stream.codec_context.skip_frame = "DEFAULT" if packet.pts in needed else "NONREF"
            yield packet

    shown = {frame.pts: _thumbnail(frame) for frame in decoded(stream, fed()) if frame.pts in needed}
    steps = [
        _difference(shown[before], shown[after]) if before in shown and after in shown else 0
        for before, after in pairwise(times_ms)
    ]
    for at, time_ms in enumerate(times_ms[1:]):
        if any(after < time_ms <= until for after, until in spans) and _is_cut(
            steps.__getitem__, at, len(steps)
        ):
            yield time_ms


def _among_keyframes(stream: av.VideoStream, packets: Iterable[Packet], wanted: Wanted) -> Iterator[int]:
    """ProRes, DNxHD and DV may have packets all of one size, but any frame can be decoded alone."""
    batch: list[Packet] = []
    for packet in packets:
        batch.append(packet)
        if len(batch) > _SEARCHED_FRAMES + 2 * _CONTEXT:
            if wanted(_time(batch[0]), _time(batch[-1])):
                yield from _bisected(stream, batch, len(batch) - 1 - _CONTEXT)
            del batch[:_SEARCHED_FRAMES]
    if len(batch) > 1 + _CONTEXT:
        yield from _bisected(stream, batch, len(batch) - 1)


def _bisected(stream: av.VideoStream, packets: Sequence[Packet], last: int) -> Iterator[int]:
    shown: dict[int, list[Floats]] = {}

    def between(*places: int) -> float:
        for at in set(places) - set(shown):
            shown[at] = [_thumbnail(frame) for frame in decoded(stream, [packets[at]])]
        both = [thumbnail for at in places for thumbnail in shown[at]]
        return _difference(*both) if len(both) == 2 else 0

    def within(first: int, last: int) -> Iterator[int]:
        if last - first == 1:
            if _is_cut(lambda at: between(at, at + 1), first, len(packets) - 1):
                yield _time(packets[last])
        elif between(first, last) > _CUT:
            halves = list(pairwise((first, (first + last) // 2, last)))
            most = max(between(*half) for half in halves)
            for half in halves:
                if between(*half) > _NEARLY * most:  # fast movement can differ as much as a cut does
                    yield from within(*half)

    yield from within(_CONTEXT, last)


def _is_cut(step: Callable[[int], float], at: int, steps: int) -> bool:
    """One step that dwarfs those around it. A flash makes two, and a fast pan many."""
    around = (other for other in range(max(0, at - _CONTEXT), min(steps, at + _CONTEXT + 1)) if other != at)
    return step(at) > _CUT and all(step(at) > _STANDS_OUT * step(other) for other in around)


def _time(packet: Packet) -> int:
    return packet.pts or 0


def _thumbnail(frame: av.VideoFrame) -> Floats:
    """The mean brightness of 16 by 16 cells, from 64 pixels of each."""
    grey = luma(frame)
    rows, columns = (np.arange(128) * length // 128 for length in grey.shape)
    cells: Floats = grey[rows][:, columns].reshape(16, 8, 16, 8).mean(axis=(1, 3), dtype=np.float32)
    return cells


def _difference(one: Floats, other: Floats) -> float:
    return float(np.abs(one - other).mean())
