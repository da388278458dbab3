"""The text in the subtitles' strip, and the cues that its readings make together."""

from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import reduce
from typing import NamedTuple

import regex

from jiboo.hokkien import HAN
from jiboo.picture.bands import Mask
from jiboo.picture.box import Box
from jiboo.picture.frames import Grey
from jiboo.picture.ocr import TEXT_ROWS, Ocr
from jiboo.picture.region import LEGIBLE, Region

_SIZES = 0.6, 1.5  # of the usual height of a line
_WIDEST_SPACE = 2 * TEXT_ROWS
_OVERLOOKED = 0.7 * TEXT_ROWS  # the detector often leaves out a 。 or a 一 at the end of a line
_INKED = 0.02  # of a line's box
_FLICKER_MS = 250
_BRIEF_MS = 450
_SURE = 0.95
_SHORTEST_MS = 300
_LONGEST_MS = 20_000
_AFTER_HAN = regex.compile(r"(?<=\p{Han}) ?([,?!:;])")
_BESIDE_PUNCTUATION = regex.compile(r" ?([，。？！：；、「」（）]) ?")


class Text(NamedTuple):
    words: str  # lines are parted by newlines
    confidence: float
    boxes: tuple[Box, ...]

    @property
    def box(self) -> Box:
        return reduce(Box.union, self.boxes)


class Reading(NamedTuple):
    start_ms: int
    end_ms: int
    text: Text


def read(strip: Grey, ink: Mask, region: Region, ocr: Ocr) -> Text | None:
    """`ink` marks the strokes that stand still."""
    boxes = [
        box
        for box in ocr.boxes(strip)
        if _SIZES[0] < box.height / region.line_height < _SIZES[1] and ink[box.window()].mean() > _INKED
    ]
    rows = [[ocr.read(strip, box) for box in _anchored(row, region.anchor)] for row in _rows(boxes)]
    rows = [kept for row in rows if (kept := [line for line in row if line.confidence > LEGIBLE])]
    texts = [_tidy(" ".join(line.text for line in row)) for row in rows]
    words = "\n".join([text for text in texts if HAN.search(text)] or texts)  # without a line in English
    if not any(character.isalnum() for character in words):
        return None
    lines = [line for row in rows for line in row]
    return Text(words, min(line.confidence for line in lines), tuple(line.box for line in lines))


def _rows(boxes: Iterable[Box]) -> list[list[Box]]:
    rows: list[list[Box]] = []
    for box in sorted(boxes, key=lambda box: box.middle):
        if not rows or box.middle - rows[-1][0].middle > TEXT_ROWS / 2:
            rows.append([])
        rows[-1].append(box)
    return [sorted(row) for row in rows]


def _anchored(row: list[Box], anchor: float) -> list[Box]:
    """The row's phrases, without any sign or badge that happens to be level with them."""
    phrases: list[list[Box]] = []
    for found in row:
        box = found._replace(left=max(0, found.left - _OVERLOOKED / 2), right=found.right + _OVERLOOKED)
        if phrases and box.left < phrases[-1][-1].right:  # each would read the character that they share
            phrases[-1][-1] = phrases[-1][-1].union(box)
        elif phrases and box.left - phrases[-1][-1].right < _WIDEST_SPACE:
            phrases[-1].append(box)
        else:
            phrases.append([box])
    if abs(row[0].union(row[-1]).centre - anchor) < TEXT_ROWS / 2:  # two speakers may be set far apart
        return [box for phrase in phrases for box in phrase]
    return next((p for p in phrases if p[0].left - TEXT_ROWS < anchor < p[-1].right + TEXT_ROWS), [])


def _tidy(text: str) -> str:
    """A full-width mark looks like a narrow one with space around it."""
    widened = _AFTER_HAN.sub(lambda mark: chr(ord(mark[1]) + 0xFEE0), " ".join(text.split()))
    return _BESIDE_PUNCTUATION.sub(r"\1", widened)


def joined(readings: Iterable[Reading]) -> Iterator[Reading]:
    """A cue is read several times if it fades, or if the scene changes behind it. The best reading stays."""
    same: list[Reading] = []
    for reading in readings:
        if same and not _continues(_best(same), reading):
            yield from _plausible(_best(same))
            same = []
        same.append(reading)
        if len(same) > 100:
            same = [_best(same)]
    if same:
        yield from _plausible(_best(same))


def _continues(cue: Reading, reading: Reading) -> bool:
    if reading.start_ms - cue.end_ms > _FLICKER_MS:
        return False
    before, after = ([c for c in each.text.words if c.isalnum()] for each in (cue, reading))
    doubtful = any(r.text.confidence < _SURE or r.end_ms - r.start_ms < _BRIEF_MS for r in (cue, reading))
    return before == after or (doubtful and SequenceMatcher(None, before, after).ratio() >= 0.7)


def _best(same: list[Reading]) -> Reading:
    def support(reading: Reading) -> float:
        agreeing = (other for other in same if other.text.words == reading.text.words)
        return sum((other.end_ms - other.start_ms) * other.text.confidence**8 for other in agreeing)

    return max(same, key=support)._replace(start_ms=same[0].start_ms, end_ms=same[-1].end_ms)


def _plausible(cue: Reading) -> Iterator[Reading]:
    if _SHORTEST_MS <= cue.end_ms - cue.start_ms <= _LONGEST_MS:
        yield cue
