"""Subtitles that are part of the picture. No model, nor OpenCV, is loaded until text is suspected."""

import math
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from jiboo.container import open_container
from jiboo.journal import Journal
from jiboo.language import unlike_mandarin
from jiboo.picture.bands import bands
from jiboo.picture.box import Box
from jiboo.picture.frames import frames, picture_track, timed_packets
from jiboo.picture.glimpses import Glimpse, glimpses
from jiboo.picture.script import traditional
from jiboo.recogniser import GuideCue

if TYPE_CHECKING:
    from jiboo.picture.ocr import Ocr
    from jiboo.picture.region import Region
    from jiboo.picture.tracking import Look

_GLIMPSES, _THOROUGH_GLIMPSES = 32, 128
_BUDGET_PIXELS = 100e6  # ten seconds of standard definition, or two of 1080p
_SECOND_BUDGET_PIXELS = 15 * _BUDGET_PIXELS
_BATCH = 48  # looks: about the time from one cue to the next


@dataclass(frozen=True)
class BurnedIn:
    cues: tuple[GuideCue, ...]
    box: Box  # around every line, in fractions of the picture as it is shown
    unsuitable: str | None  # why the cues are no guide, as the end of a sentence: "is in Hokkien"


def locate_subtitles(path: Path, *, thorough: bool = False) -> Box | None:
    """Where they lie, from glimpses alone: the full width, with room for a second line. None if nowhere."""
    found = _survey(path, thorough)
    return None if found is None else Box(0, found[0].top, 1, found[0].bottom)


def read_subtitles(
    path: Path,
    *,
    thorough: bool = False,
    on_progress: Callable[[int], None] | None = None,
    journal: Journal | None = None,
) -> BurnedIn | None:
    """None if the picture has none. `thorough` looks harder, for when the user says that it has.

    `on_progress` is given the milliseconds read so far, and only if there are subtitles to read.
    """
    if (found := _survey(path, thorough, journal)) is None:
        return None
    from jiboo.picture.reading import joined
    from jiboo.picture.tracking import STEP_MS, looks, readings

    region, ocr = found
    with open_container(path) as container:
        stream = picture_track(container)
        assert stream is not None
        stream.thread_type = "AUTO"
        shown = looks(frames(stream, timed_packets(container, stream), STEP_MS), region)
        with closing(_ahead(shown, on_progress)) as ready:
            read = list(joined(readings(ready, region, ocr)))
    if not read:
        return None
    texts = [reading.text.words for reading in read]
    unsuitable = unlike_mandarin(texts)
    cues = (
        GuideCue(reading.start_ms, reading.end_ms, text.replace("\n", " "))
        for reading, text in zip(read, texts if unsuitable else traditional(texts), strict=True)
    )
    box = reduce(Box.union, (reading.text.box for reading in read))
    return BurnedIn(tuple(cues), region.in_picture(box), unsuitable)


def _survey(path: Path, thorough: bool, journal: Journal | None = None) -> "tuple[Region, Ocr] | None":
    seen = _glimpses(path, *((_THOROUGH_GLIMPSES, math.inf) if thorough else (_GLIMPSES, _BUDGET_PIXELS)))
    suspects = bands(seen)
    # Where keyframes are far apart, one line may be all that is seen of a whole set of subtitles.
    scant = not thorough and len(seen) < _GLIMPSES / 2
    if not any(band.could_be_subtitles(1 if scant else _fewest(seen, thorough)) for band in suspects):
        return None
    from jiboo.picture.ocr import JournalledOcr, Ocr
    from jiboo.picture.region import find_region, shows_han

    ocr = JournalledOcr(journal) if journal else Ocr()
    if scant and not shows_han(seen, suspects, ocr):
        return None
    region = find_region(seen, suspects, _fewest(seen, thorough), ocr)
    if region is None and scant:
        seen = _glimpses(path, _GLIMPSES, _SECOND_BUDGET_PIXELS)
        region = find_region(seen, bands(seen), _fewest(seen, thorough), ocr)
    return None if region is None else (region, ocr)


def _glimpses(path: Path, count: int, budget: float) -> list[Glimpse]:
    with open_container(path) as container:
        stream = picture_track(container)
        return [] if stream is None else glimpses(container, stream, count, budget)


def _fewest(seen: list[Glimpse], thorough: bool) -> int:
    """Different lines that make subtitles. A title or a name may be seen once or twice in any programme."""
    span_s = seen[-1].time_s - seen[0].time_s
    return 1 if span_s < 20 else 2 if thorough or span_s < 120 else 3


def _ahead(
    looks: "Iterator[Look]", on_progress: Callable[[int], None] | None
) -> "Generator[Look, None, None]":
    """Decode on another thread while this one reads."""
    with ThreadPoolExecutor(1, thread_name_prefix="jiboo") as pool:
        batch = list(islice(looks, _BATCH))
        while batch:
            following = pool.submit(lambda: list(islice(looks, _BATCH)))
            yield from batch
            if on_progress:
                on_progress(batch[-1].start_ms)
            batch = following.result()
