"""Which lines each batch holds. A batch depends on its number alone, so a run resumes exactly."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from jiboo_trainer.whisper.lines import Line

_SORTED_TOGETHER = 24  # batches: more need less padding, but follow a curriculum less closely


@lru_cache(maxsize=8)
def _epoch(seed: int, which: int, number: int, lines: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, which, number]).permutation(lines)


class Syllabus:
    """Each set is gone through in shuffled epochs, at its share.

    The longest line grows from `first` frames to `last` over the first `growing` batches.
    """

    def __init__(
        self,
        sets: Sequence[tuple[Sequence[Line], float]],
        rows: int,
        first: float,
        last: float,
        growing: float,
        seed: int,
    ) -> None:
        self._sets = [sorted(lines, key=lambda line: line.frames) for lines, _ in sets]
        shares = np.cumsum([0, *(share for _, share in sets)])
        self._counts = np.diff(np.round(shares / shares[-1] * rows * _SORTED_TOGETHER)).astype(int).tolist()
        self._rows, self._curriculum, self._seed = rows, ((0, growing), (first, last)), seed
        self._kept: tuple[int, list[Line]] = -1, []

    def __getitem__(self, number: int) -> list[Line]:
        group, place = divmod(number, _SORTED_TOGETHER)
        if self._kept[0] != group:
            self._kept = group, sorted(self._drawn(group), key=lambda line: line.frames)
        first = self._rows * int(_epoch(self._seed, len(self._sets), group, _SORTED_TOGETHER)[place])
        return self._kept[1][first : first + self._rows]

    def _drawn(self, group: int) -> list[Line]:
        longest, drawn = float(np.interp(group * _SORTED_TOGETHER, *self._curriculum)), []
        for which, (lines, count) in enumerate(zip(self._sets, self._counts, strict=True)):
            usable = max(bisect_right(lines, longest, key=lambda line: line.frames), 1)
            for turn in range(group * count, (group + 1) * count):
                drawn.append(lines[_epoch(self._seed, which, turn // usable, usable)[turn % usable]])
        return drawn
