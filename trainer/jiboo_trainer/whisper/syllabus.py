"""Which lines each batch holds. A batch depends on its number alone, so a run resumes exactly."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from jiboo.features import FRAME_MS
from jiboo_trainer.materials import Materials
from jiboo_trainer.stage import Batched
from jiboo_trainer.whisper.lines import Line

_SORTED_TOGETHER = 24  # batches: more need less padding, but follow a curriculum less closely
_FEWEST_LINES = 8  # of each set among them, so that rounding does not distort its share
_CURRICULUM = 0.5  # the share of the steps over which utterances grow to their full length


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
        together: int = _SORTED_TOGETHER,
    ) -> None:
        self._sets = [sorted(lines, key=lambda line: line.frames) for lines, _ in sets]
        shares, self._together = np.cumsum([0, *(share for _, share in sets)]), together
        self._counts = np.diff(np.round(shares / shares[-1] * rows * together)).astype(int).tolist()
        self._rows, self._curriculum, self._seed = rows, ((0, growing), (first, last)), seed
        self._kept: tuple[int, list[Line]] = -1, []

    @classmethod
    def of(
        cls,
        lines: Mapping[str, Sequence[Line]],
        materials: Materials,
        seed: int,
        first_s: float | None = None,
    ) -> Self:
        """For a stage's speech sets, whose size settles the length of one in epochs."""
        materials.pace(lines)
        stage, together = materials.stage, _SORTED_TOGETHER
        assert isinstance(stage, Batched)
        sets = [
            (lines[name], n * (len(lines[name]) if stage.epochs else 1)) for name, n in stage.shares.items()
        ]
        if stage.epochs or materials.language:  # sorting several epochs would fill a batch with one line
            rarest = min(share for _, share in sets) / sum(share for _, share in sets)
            together = min(sum(map(len, lines.values())) // stage.batch, together)
            together = max(together, math.ceil(_FEWEST_LINES / rarest / stage.batch))
        first, last = (s * 1000 / FRAME_MS for s in (first_s or stage.longest_seconds, stage.longest_seconds))
        growing = _CURRICULUM * stage.steps * materials.batches_per_step
        return cls(sets, stage.batch, first, last, growing, seed, together)

    def __getitem__(self, number: int) -> list[Line]:
        group, place = divmod(number, self._together)
        if self._kept[0] != group:
            self._kept = group, sorted(self._drawn(group), key=lambda line: line.frames)
        first = self._rows * int(_epoch(self._seed, len(self._sets), group, self._together)[place])
        return self._kept[1][first : first + self._rows]

    def _drawn(self, group: int) -> list[Line]:
        longest, drawn = float(np.interp(group * self._together, *self._curriculum)), []
        for which, (lines, count) in enumerate(zip(self._sets, self._counts, strict=True)):
            usable = max(bisect_right(lines, longest, key=lambda line: line.frames), 1)
            for turn in range(group * count, (group + 1) * count):
                drawn.append(lines[_epoch(self._seed, which, turn // usable, usable)[turn % usable]])
        return drawn
