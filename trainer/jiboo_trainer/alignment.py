"""Which token translates which, learnt from sentence pairs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

NULL = -1  # the source of a target token that translates nothing

Pair = tuple[Sequence[int], Sequence[int]]


class Table(NamedTuple):
    """P(target | source) for all tokens that ever share a pair, sorted by source and then target."""

    source: NDArray[np.int32]
    target: NDArray[np.int32]
    probability: NDArray[np.float64]


class _Grid:
    """A row for each target token of each pair, with a cell for NULL and one for each source token."""

    def __init__(self, pairs: Sequence[Pair], weights: Sequence[float] | None) -> None:
        sources = np.array([token for source, _ in pairs for token in (NULL, *source)], np.int64)
        targets = np.array([token for _, target in pairs for token in target], np.int64)
        width = np.array([len(source) + 1 for source, _ in pairs], np.int64)
        height = np.array([len(target) for _, target in pairs], np.int64)
        self.row_weight = np.repeat(np.ones(len(pairs)) if weights is None else weights, height)
        self.row_width = np.repeat(width, height)
        self.row_start = np.cumsum(self.row_width) - self.row_width
        place = self.spread(np.repeat(np.cumsum(width) - width, height) - self.row_start)
        place += np.arange(len(place))
        size = targets.max(initial=0) + 1
        keys, self.entry = np.unique(sources[place] * size + self.spread(targets), return_inverse=True)
        self.source, self.target = (part.astype(np.int32) for part in np.divmod(keys, size))

    def spread(self, rows: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(rows, self.row_width)

    def maximise(self, cells: NDArray[np.float64]) -> NDArray[np.float64]:
        """The table that best explains cells which, within a row, are in proportion to belief in them."""
        shares = cells * self.spread(self.row_weight / np.add.reduceat(cells, self.row_start))
        counts = np.bincount(self.entry, shares) + 1e-12
        return counts / np.bincount(self.source - NULL, counts)[self.source - NULL]


def ibm1(pairs: Sequence[Pair], weights: Sequence[float] | None = None, iterations: int = 5) -> Table:
    """IBM Model 1 of (source, target) pairs of tokens from 0 up. A pair counts `weight` times."""
    grid = _Grid(pairs, weights)
    probability = np.ones(len(grid.source))
    for _ in range(iterations):
        probability = grid.maximise(probability[grid.entry])
    return Table(grid.source, grid.target, probability)
