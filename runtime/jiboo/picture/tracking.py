"""Follows the subtitles' strip from frame to frame, and reads it only when new strokes have settled.

Once a cue is read, only its own strokes are watched, so cuts and movement behind it cost nothing.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import chain, islice, pairwise
from typing import NamedTuple

import cv2
import numpy as np

from jiboo.picture.bands import Mask
from jiboo.picture.box import Box
from jiboo.picture.frames import Frame, Grey
from jiboo.picture.ocr import TEXT_ROWS, Ocr
from jiboo.picture.reading import Reading, Text, read
from jiboo.picture.region import REACH, Region
from jiboo.picture.strokes import strokes

STEP_MS = 60

_STRONG, _WEAK = 0.45, 0.2  # of the subtitles' contrast; what lies between may be noise, and proves nothing
_CHANGE = 0.025 * TEXT_ROWS**2  # pixels within one character: less than 他 differs from 她
_MOSTLY = 0.7
_SETTLING = 4  # looks
_REMEMBERED = 50  # looks, through which a cue's start is traced back
_LONGEST_STILL_MS = 10_000  # a frame that lasts longer is the last before a dropout


class Look(NamedTuple):
    start_ms: int  # the best guess at when the picture became this
    strip: Grey
    strong: Mask
    weak: Mask


@dataclass
class _Cue:
    start_ms: int
    text: Text
    ink: Mask
    read_ms: tuple[int, int]  # the first and last of the looks that it was read from

    def __post_init__(self) -> None:
        self.strokes = np.count_nonzero(self.ink)

    def until(self, end_ms: int) -> Reading:
        return Reading(self.start_ms, end_ms, self.text)

    def is_in(self, weak: Mask) -> bool:
        return not _somewhere(self.ink & ~weak)

    def trace_back(self, past: Iterable[Look]) -> None:
        for look in past:
            if not self.is_in(look.weak):
                return
            self.start_ms = look.start_ms


def looks(frames: Iterable[Frame], region: Region) -> Iterator[Look]:
    """About one in every STEP_MS, however long a frame lasts. A blank strip ends them."""
    for frame, following in pairwise(chain(frames, [None])):
        assert frame is not None
        strip = region.strip(frame.grey)
        contrast = strokes(strip, REACH)
        strong, weak = (contrast > round(share * region.contrast) for share in (_STRONG, _WEAK))
        yield (look := Look((frame.since_ms + frame.time_ms) // 2, strip, strong, weak))
        if following and following.since_ms - frame.time_ms <= _LONGEST_STILL_MS:
            for time_ms in range(frame.time_ms + STEP_MS, following.since_ms - STEP_MS // 2, STEP_MS):
                yield look._replace(start_ms=time_ms)
        else:
            nothing = np.zeros_like(weak)
            yield from [Look(frame.time_ms + STEP_MS, strip, nothing, nothing)] * 2


def readings(looks: Iterable[Look], region: Region, ocr: Ocr) -> Iterator[Reading]:
    """In order, and without overlap. One cue may give several, if it fades or is hard to see."""
    past: deque[Look] = deque(maxlen=_REMEMBERED)  # the latest first
    explained = np.zeros((region.height, region.width), np.bool_)
    cue, waited = None, 0
    for look, following in pairwise(looks):
        # A loss counts if it lasts for two looks, which damage and flashes do not.
        present = look.weak | following.weak
        if cue and not cue.is_in(present):
            # A small loss may be another character, or only scenery. The next reading will tell.
            if np.count_nonzero(cue.ink & present) < _MOSTLY * cue.strokes:
                yield cue.until(look.start_ms)
                cue = None
            past.clear()
            waited, explained = 0, np.zeros_like(explained)
        if cue:
            cue.ink &= present
        past.appendleft(look)
        explained &= present
        if (waited := waited + 1) < _SETTLING:
            continue
        latest = list(islice(past, _SETTLING))
        settled = reduce(np.logical_and, (each.strong for each in latest))
        if not _somewhere((settled & ~explained)[:, _watched(cue, region)]):
            continue
        # If nothing is read, text that is fading in must still count as new at the next try.
        waited, explained = 0, explained | latest[-1].strong
        image = np.mean([each.strip for each in latest], axis=0).astype(np.uint8)  # blurs what moves behind
        text = read(image, settled, region, ocr)
        if text is None or not _somewhere(ink := _within(settled, text.boxes)):
            continue
        explained |= latest[-1].weak
        if cue and text.words == cue.text.words:
            continue
        new = _Cue(look.start_ms, text, ink, (latest[-1].start_ms, look.start_ms))
        new.trace_back(past)
        if cue and new.start_ms <= cue.read_ms[0]:  # the same strokes, read otherwise
            if text.confidence <= cue.text.confidence:
                continue
            new.start_ms = cue.start_ms
        elif cue and new.start_ms > cue.read_ms[1]:  # or else it was read in the middle of a change
            yield cue.until(new.start_ms)
        cue = new
    if cue:
        yield cue.until(following.start_ms)


def _watched(cue: _Cue | None, region: Region) -> slice:
    """The columns in which a cue would appear, or this one would grow."""
    left, right = region.anchor - 3 * TEXT_ROWS, region.anchor + 3 * TEXT_ROWS
    if cue:
        left, right = cue.text.box.left - TEXT_ROWS, cue.text.box.right + TEXT_ROWS
    return slice(max(0, round(left)), round(right))


def _within(ink: Mask, boxes: Iterable[Box]) -> Mask:
    kept = np.zeros_like(ink)
    for box in boxes:
        kept[box.window()] = ink[box.window()]
    return kept


def _somewhere(marked: Mask) -> bool:
    """Whether any square the size of a character has enough pixels marked to matter."""
    if np.count_nonzero(marked) < _CHANGE:
        return False
    squares = cv2.boxFilter(marked.astype(np.uint8), cv2.CV_16U, (TEXT_ROWS, TEXT_ROWS), normalize=False)
    return bool(squares.max() >= _CHANGE)
