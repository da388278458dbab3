"""How much likelier each Hokkien character becomes, given the Mandarin subtitle on screen.

This only chooses among characters that fit the sound, so the guide's wording cannot leak.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jiboo.ctc.emissions import STEP_MS
from jiboo.hokkien import HAN
from jiboo.recogniser import Floats, GuideCue

_SLACK_MS = 400  # subtitles lead and lag their speech
_MOST_CLUES = 1000  # for one span; ten times what can be read


class Guidance(NamedTuple):
    """At a step, the odds of a character are multiplied by `attention[step] @ odds[character]`."""

    attention: Floats  # [steps, clues]
    odds: Floats  # [characters, clues]


def clues(mandarin: str) -> list[tuple[int, float]]:
    """Each character and each pair of neighbours as a number, with its place in the line from 0 to 1."""
    codes = [ord(character) for character in HAN.findall(mandarin)]
    singles = [(code, (at + 0.5) / len(codes)) for at, code in enumerate(codes)]
    return singles + [(codes[at - 1] << 21 | codes[at], at / len(codes)) for at in range(1, len(codes))]


class GuideTable:
    """P(Hokkien character | clue) / P(Hokkien character), as sparse rows in the order of their clues."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as arrays:
            self._clues, self._first = arrays["clues"], arrays["first"]
            self._character, self._odds = arrays["character"], arrays["odds"]

    def guidance(
        self, guide: Sequence[GuideCue], start_ms: int, steps: int, characters: int, spread: float
    ) -> Guidance:
        """The two languages keep much the same order, so a clue counts most near its place in the line."""
        found = [(cue, clue, place) for cue in guide for clue, place in clues(cue.text)]
        rows = np.searchsorted(self._clues, [clue for _, clue, _ in found]).clip(max=len(self._clues) - 1)
        known = [(*item, row) for item, row in zip(found, rows, strict=True) if self._clues[row] == item[1]]
        known = known[:_MOST_CLUES]
        odds = np.zeros((characters, len(known)), np.float32)
        for column, (*_, row) in enumerate(known):
            cells = slice(self._first[row], self._first[row + 1])
            odds[self._character[cells], column] = self._odds[cells]
        begins, ends, places = np.reshape([(c.start_ms, c.end_ms, at) for c, _, at, _ in known], (-1, 3)).T
        times = start_ms + STEP_MS * np.arange(steps)[:, None]
        distance = np.abs(times - begins - places * (ends - begins)) / (spread * (ends - begins) + _SLACK_MS)
        attention = np.exp(-distance) * (times > begins - _SLACK_MS) * (times < ends + _SLACK_MS)
        attention /= attention.sum(axis=1, keepdims=True) + 1e-9
        return Guidance(attention.astype(np.float32), odds)
