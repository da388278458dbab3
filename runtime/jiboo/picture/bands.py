"""Rows of the picture that may hold subtitles, found without a model. Most plain videos get no further."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jiboo.picture.glimpses import LONGEST_CUE_S, Glimpse
from jiboo.picture.strokes import upright_strokes

Mask = NDArray[np.bool_]

_REACH = 4  # pixels of a glimpse
_CONTRAST = 70
_BRIGHT = 140
_FEWEST_ROWS = 8  # smaller characters cannot be read
_TALLEST = 0.14  # of the picture's shorter side
_MARGIN = 0.08  # of the width, where only logos go
_FIXED_SHARE = 0.7
_STROKES_IN_A_ROW = 4  # about two characters
_DENSITY = 0.09  # of ink, in the densest three characters of a line


class Sighting(NamedTuple):
    glimpse: int
    top: int
    bottom: int
    lingers: bool  # it is there for longer than anything spoken


@dataclass
class Band:
    sightings: list[Sighting] = field(default_factory=list)

    @property
    def top(self) -> float:
        return median(sighting.top for sighting in self.sightings)

    @property
    def bottom(self) -> float:
        return median(sighting.bottom for sighting in self.sightings)

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def passing(self) -> list[Sighting]:
        return [sighting for sighting in self.sightings if not sighting.lingers]

    @property
    def is_caption(self) -> bool:
        return len(self.sightings) - len(self.passing) > max(1, len(self.sightings) * 0.2)

    def could_be_subtitles(self, fewest: int) -> bool:
        return not self.is_caption and len(self.passing) >= fewest


def bands(seen: Sequence[Glimpse]) -> list[Band]:
    """Where something like a line of text stood still, the most often seen first. Logos do not count."""
    inks = [_still_ink(glimpse) for glimpse in seen]
    if not any(ink.any() for ink in inks):
        return []
    brief = seen[-1].time_s - seen[0].time_s < 3 * LONGEST_CUE_S  # one cue may then fill most of it
    counts = np.zeros(inks[0].shape, np.uint8)
    for ink in inks:
        counts += ink
    moving = counts < max(2, len(inks) * (1 if brief else _FIXED_SHARE))
    inks = [ink & moving for ink in inks]
    found: list[Band] = []
    for number, ink in enumerate(inks):
        others = [
            inks[other]
            for other in range(max(0, number - 3), min(len(inks), number + 4))
            if abs(seen[other].time_s - seen[number].time_s) > LONGEST_CUE_S
        ]
        for top, bottom in _lines(ink):
            line = ink[top:bottom]
            lingers = any(_alike(line, other[top:bottom]) for other in others)
            slack = 0.25 * (bottom - top)
            band = next((b for b in found if max(abs(b.top - top), abs(b.bottom - bottom)) <= slack), None)
            if band is None:
                found.append(band := Band())
            band.sightings.append(Sighting(number, top, bottom, lingers))
    return sorted(found, key=lambda band: (len(band.passing), band.top), reverse=True)


def _still_ink(glimpse: Glimpse) -> Mask:
    ink: Mask = (upright_strokes(glimpse.grey, _REACH) > _CONTRAST) & (glimpse.grey > _BRIGHT)
    margin = round(ink.shape[1] * _MARGIN)
    ink[:, :margin] = ink[:, ink.shape[1] - margin :] = False
    rows = np.flatnonzero(ink.any(axis=1))
    before = ink[rows]
    after = before & (upright_strokes(glimpse.later[rows], _REACH) > _CONTRAST // 2)
    # Some strokes of a ticker land where others were, so whole rows are judged.
    after[after.sum(axis=1) < 0.6 * before.sum(axis=1)] = False
    ink[rows] = after
    return ink


def _lines(ink: Mask) -> list[tuple[int, int]]:
    crossings = np.count_nonzero(ink[:, 1:] > ink[:, :-1], axis=1)
    crossed = np.convolve(crossings, np.ones(3) / 3, "same")
    tallest = _TALLEST * min(ink.shape)
    # A busy background adds to every row, so a line is judged against the strongest rows near it.
    near = np.lib.stride_tricks.sliding_window_view(np.pad(crossed, _FEWEST_ROWS), 2 * _FEWEST_ROWS + 1)
    inked = crossed >= np.maximum(_STROKES_IN_A_ROW, near.max(axis=1) / 3)
    edges = np.flatnonzero(np.diff(inked, prepend=False, append=False)).tolist()
    return [
        (top, bottom)
        for top, bottom in list(pairwise(edges))[::2]
        if _FEWEST_ROWS <= bottom - top <= tallest and _is_dense(ink[top:bottom])
    ]


def _is_dense(line: Mask) -> bool:
    window = 3 * len(line)
    return bool(np.convolve(line.mean(axis=0), np.ones(window)).max() >= _DENSITY * window)


def _alike(one: Mask, other: Mask) -> bool:
    return bool(np.count_nonzero(one & other) > 0.6 * np.count_nonzero(one | other))
