"""Which band of the picture holds the subtitles, how they are set, and what else stands beside them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from statistics import median

import numpy as np
import regex

from jiboo.hokkien import HAN
from jiboo.picture.bands import Band
from jiboo.picture.box import Box
from jiboo.picture.frames import Grey
from jiboo.picture.glimpses import LONGEST_CUE_S, Glimpse
from jiboo.picture.ocr import TEXT_ROWS, Line, Ocr, resized
from jiboo.picture.strokes import strokes

REACH = TEXT_ROWS // 6  # more than half of any stroke's width
LEGIBLE = 0.7

_MOST_BANDS = 4
_MOST_READINGS = 8
_PATIENCE = 4  # glimpses without a Han character, after which a band is given up
_SECOND_LINE = 2.1  # heights of a character, beyond the first line
_PADDING = 0.45
_DIGITS = regex.compile(r"[\P{L}]")


@dataclass(frozen=True)
class Region:
    """A strip across the picture. Lengths are pixels of the strip, scaled for characters to be TEXT_ROWS."""

    top: float  # fractions of the picture's height
    bottom: float
    width: int
    height: int
    fixtures: tuple[Box, ...] = ()  # logos and clocks
    anchor: float = 0  # every line reaches this column
    line_height: float = 0
    contrast: int = 0  # of its strokes

    def strip(self, grey: Grey) -> Grey:
        rows = len(grey)
        strip = resized(grey[round(self.top * rows) : round(self.bottom * rows)], self.width, self.height)
        for fixture in self.fixtures:
            strip[fixture.window()] = 96
        return strip

    def in_picture(self, box: Box) -> Box:
        """As fractions of the picture that is shown."""
        top, bottom = (self.top + (self.bottom - self.top) * y / self.height for y in (box.top, box.bottom))
        return Box(box.left / self.width, top, box.right / self.width, bottom)


def find_region(seen: Sequence[Glimpse], bands: Sequence[Band], fewest: int, ocr: Ocr) -> Region | None:
    """A band in which `fewest` different lines of Han text are read; if possible, a centred one."""
    off_centre, unbroken = None, None
    for band in [band for band in bands if band.could_be_subtitles(fewest)][:_MOST_BANDS]:
        region = _examine(seen, band, _strip_around(band, bands, seen), fewest, ocr)
        if region is None:
            continue
        centred = abs(region.anchor - region.width / 2) < TEXT_ROWS
        pauses = not _is_always_on(band, seen)  # headlines that turn over like pages never leave a gap
        if centred and pauses:
            return region
        if pauses:
            off_centre = off_centre or region
        elif centred:
            unbroken = unbroken or region
    return off_centre or unbroken


def shows_han(seen: Sequence[Glimpse], bands: Sequence[Band], ocr: Ocr) -> bool:
    """Whether the likeliest sightings are of Han text at all."""
    sightings = ((band, each) for band in bands if band.could_be_subtitles(1) for each in band.passing)
    for band, sighting in islice(sightings, _PATIENCE):
        strip = _strip_around(band, bands, seen).strip(seen[sighting.glimpse].grey)
        if any(HAN.search(line.text) for line in _legible(strip, ocr)):
            return True
    return False


def _legible(strip: Grey, ocr: Ocr) -> list[Line]:
    lines = (ocr.read(strip, box) for box in ocr.boxes(strip) if box.height > TEXT_ROWS / 2)
    return [line for line in lines if line.confidence > LEGIBLE]


def _is_always_on(band: Band, seen: Sequence[Glimpse]) -> bool:
    return len(seen) >= 16 and len(band.sightings) >= 0.95 * len(seen)


def _strip_around(band: Band, bands: Sequence[Band], seen: Sequence[Glimpse]) -> Region:
    rows, size = len(seen[0].grey), band.height
    top, bottom = band.top - _SECOND_LINE * size, band.bottom + _PADDING * size
    with_it = {sighting.glimpse for sighting in band.sightings}
    for other in bands:
        alone = sum(sighting.glimpse not in with_it for sighting in other.sightings)
        foreign = len(other.sightings) > 2 and (other.is_caption or _is_always_on(other, seen)) and alone
        if other.bottom <= band.top and foreign:
            top = max(top, min(other.bottom + 1, band.top - 1))
        elif 0 <= other.top - band.bottom < size and alone <= len(other.sightings) / 2 and not foreign:
            bottom = max(bottom, other.bottom + _PADDING * size)
    if band.top < rows / 2:  # up there, a second line goes below the first
        bottom = max(bottom, band.bottom + _SECOND_LINE * size)
    top, bottom, scale = max(0, top), min(rows, bottom), TEXT_ROWS / size
    return Region(
        top / rows, bottom / rows, round(rows * seen[0].aspect * scale), round((bottom - top) * scale)
    )


def _examine(seen: Sequence[Glimpse], band: Band, region: Region, fewest: int, ocr: Ocr) -> Region | None:
    middle = ((band.top + band.bottom) / 2 / len(seen[0].grey) - region.top) / (region.bottom - region.top)
    middle *= region.height
    chosen = band.passing
    if len(chosen) > _MOST_READINGS:
        chosen = [chosen[round(at)] for at in np.linspace(0, len(chosen) - 1, _MOST_READINGS)]
    readings: list[tuple[Glimpse, list[Line]]] = []
    for sighting in chosen:
        glimpse = seen[sighting.glimpse]
        readings.append((glimpse, _legible(region.strip(glimpse.grey), ocr)))
        if len(readings) == _PATIENCE and not any(HAN.search(x.text) for _, xs in readings for x in xs):
            return None
    fixtures = _fixtures(readings, region.width)
    rows: dict[str, Box] = {}
    contrasts, heights = [], []
    for glimpse, lines in readings:
        lines = sorted(line for line in lines if not any(_covers(box, line.box) for box in fixtures))
        main = [x for x in lines if abs(x.box.middle - middle) < TEXT_ROWS / 2 and HAN.search(x.text)]
        if main:
            rows["".join(line.text for line in main)] = main[0].box.union(main[-1].box)
            longest = max(main, key=lambda line: len(line.text)).box
            heights.append(longest.height)
            contrasts.append(np.percentile(strokes(region.strip(glimpse.grey), REACH)[longest.window()], 92))
    if len(rows) < fewest or (anchor := _anchor(list(rows.values()), region.width)) is None:
        return None
    return replace(
        region,
        fixtures=fixtures,
        anchor=anchor,
        line_height=median(heights),
        contrast=round(float(np.percentile(contrasts, 25))),
    )


def _fixtures(readings: Sequence[tuple[Glimpse, list[Line]]], width: int) -> tuple[Box, ...]:
    """Text that is always in one place and, but for its digits, always the same."""
    found: list[Box] = []
    for line in (line for _, lines in readings for line in lines):
        words = _DIGITS.sub("", line.text)
        again = [
            glimpse.time_s
            for glimpse, lines in readings
            if any(_covers(line.box, other.box) and _DIGITS.sub("", other.text) == words for other in lines)
        ]
        lasting = max(again) - min(again) > LONGEST_CUE_S and len(again) > max(2, len(readings) / 2)
        aside = len(again) == len(readings) > 1 and not line.box.left < width / 2 < line.box.right
        if (lasting or aside) and not any(_covers(box, line.box) for box in found):
            found.append(line.box)
    return tuple(found)


def _covers(box: Box, other: Box) -> bool:
    return box.left <= other.centre <= box.right and box.top <= other.middle <= box.bottom


def _anchor(rows: Sequence[Box], width: int) -> float | None:
    """Subtitles are centred, or set against one edge. Signs in the scene are anywhere."""
    inset = TEXT_ROWS / 2

    def agreeing(places: Sequence[float]) -> int:
        return sum(abs(place - median(places)) < inset for place in places)

    centres, lefts, rights = zip(
        *((row.centre, row.left + inset, row.right - inset) for row in rows), strict=True
    )
    centred = abs(median(centres) - width / 2) < TEXT_ROWS
    places = max((centres, lefts, rights) if centred else (lefts, rights, centres), key=agreeing)
    return (
        float(median(places)) if agreeing(places) > 0.6 * len(rows) and (centred or len(rows) > 1) else None
    )
