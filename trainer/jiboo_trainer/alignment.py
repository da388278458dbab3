"""Which token translates which, learnt from sentence pairs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

NULL = -1  # the source of a target token that translates nothing

_NULL_SHARE = 0.1
_SAME_TOKEN_COUNT = 3.0  # as if each token had already been seen to translate itself this often
_LINK_BELIEF = 0.3

Pair = tuple[Sequence[int], Sequence[int]]
Floats = NDArray[np.float64]


class Table(NamedTuple):
    """P(target | source) for all tokens that ever share a pair."""

    source: NDArray[np.int32]
    target: NDArray[np.int32]
    probability: Floats


class Alignment(NamedTuple):
    links: list[NDArray[np.bool_]]  # for each pair, a row per source token and a column per target token
    forward: Table
    backward: Table  # with the two languages exchanged


class _Grid:
    """A row for each target token of each pair, with a cell for NULL and one for each source token."""

    def __init__(self, pairs: Sequence[Pair], weights: Sequence[float] | None) -> None:
        sources = np.array([token for source, _ in pairs for token in (NULL, *source)], np.int64)
        targets = np.array([token for _, target in pairs for token in target], np.int64) - NULL
        width = np.array([len(source) + 1 for source, _ in pairs], np.int64)
        height = np.array([len(target) for _, target in pairs], np.int64)
        self.row_weight = np.repeat(np.ones(len(pairs)) if weights is None else weights, height)
        self.row_width = np.repeat(width, height)
        self.row_start = np.cumsum(self.row_width) - self.row_width
        place = self.spread(np.repeat(np.cumsum(width) - width, height) - self.row_start)
        place += np.arange(len(place))
        size = targets.max(initial=0) + 1
        keys, self.entry = np.unique(sources[place] * size + self.spread(targets), return_inverse=True)
        self.source, self.target = (keys // size).astype(np.int32), (keys % size + NULL).astype(np.int32)

    def spread(self, rows: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(rows, self.row_width)

    def count(self, beliefs: Floats) -> Floats:
        """Weighted sums over the cells of each (source, target) entry; never zero."""
        return np.bincount(self.entry, beliefs * self.spread(self.row_weight)).astype(np.float64) + 1e-12


def _conditional(counts: Floats, given: NDArray[np.int32]) -> Floats:
    totals = np.bincount(given - NULL, counts).astype(np.float64)
    return counts / totals[given - NULL]


def ibm1(pairs: Sequence[Pair], weights: Sequence[float] | None = None, iterations: int = 5) -> Table:
    """IBM Model 1 of (source, target) pairs of tokens from 0 up, sorted by source and then target."""
    grid = _Grid(pairs, weights)
    probability = np.ones(len(grid.source))
    for _ in range(iterations):
        cells = probability[grid.entry]
        cells /= grid.spread(np.add.reduceat(cells, grid.row_start))
        probability = _conditional(grid.count(cells), grid.source)
    return Table(grid.source, grid.target, probability)


def align(pairs: Sequence[Pair], weights: Sequence[float], iterations: int = 4) -> Alignment:
    """Link tokens by two hidden Markov models, one in each direction, trained to agree.

    It suits kindred languages in one script: both sides share their token numbers, a token is likely
    to translate itself, and the order seldom changes.
    """
    grid = _Grid([(source, (NULL, *target)) for source, target in pairs], weights)
    shapes = np.array([(len(target) + 1, len(source) + 1) for source, target in pairs])
    prior = _SAME_TOKEN_COUNT * ((grid.source == grid.target) & (grid.source != NULL))
    step = np.arange(shapes.max() + 1) - np.arange(shapes.max() + 1)[:, None]
    jump = 0.35 ** np.abs(step - 1.0) + 0.01
    ahead = back = grid.spread(1 / grid.row_width) * (1 + 10 * prior)[grid.entry]
    for _ in range(iterations):
        forward = _conditional(grid.count(ahead) + prior, grid.source)
        backward = _conditional(grid.count(back) + prior, grid.target)
        ahead, back = forward[grid.entry], backward[grid.entry]
        _agree(ahead, back, shapes, jump)
    linked = np.split(ahead + back > 2 * _LINK_BELIEF, np.cumsum(shapes.prod(axis=1))[:-1])
    return Alignment(
        [cells.reshape(shape)[1:, 1:].T for cells, shape in zip(linked, shapes, strict=True)],
        Table(grid.source, grid.target, forward),
        Table(grid.target, grid.source, backward),
    )


@njit(cache=True)
def _agree(ahead: Floats, back: Floats, shapes: NDArray[np.int64], jump: Floats) -> None:
    """Turn each direction's probabilities into beliefs in links, tempered by the other's, in place."""
    start = 0
    for height, width in shapes:
        one = ahead[start : start + height * width].reshape(height, width)
        other = back[start : start + height * width].reshape(height, width)
        start += height * width
        p, q = _beliefs(one, jump), _beliefs(other.T.copy(), jump)
        for j in range(height):
            for i in range(width):
                one[j, i], other[j, i] = p[j, i], q[i, j]
                if i and j:
                    # A plain product would forbid one token to become two.
                    one[j, i] *= np.sqrt(q[i, j] + 1e-3)
                    other[j, i] *= np.sqrt(p[j, i] + 1e-3)


@njit(cache=True, fastmath=True)
def _beliefs(emit: Floats, jump: Floats) -> Floats:
    """Forward-backward over one pair: the belief that row j comes from column i.

    Row 0 is the start. Column 0 is NULL, which leaves the position in the source where it was.
    """
    height, width = emit.shape
    move = np.zeros((width, width))
    for k in range(width):
        scale = (1 - _NULL_SHARE) / jump[k, 1:width].sum()
        for i in range(1, width):
            move[k, i] = jump[k, i] * scale
    reach, linked = np.zeros((height, width)), np.zeros((height, width))
    reach[0, 0] = 1
    for j in range(1, height):
        for k in range(width):
            for i in range(width):
                linked[j, i] += reach[j - 1, k] * move[k, i] * emit[j, i]
        total = linked[j].sum() + _NULL_SHARE * emit[j, 0]
        for i in range(width):
            linked[j, i] /= total
            reach[j, i] = linked[j, i] + reach[j - 1, i] * _NULL_SHARE * emit[j, 0] / total
    rest = jump[:width, width].copy()
    for j in range(height - 1, 0, -1):
        rest /= (rest * reach[j]).sum()
        earlier = rest * (_NULL_SHARE * emit[j, 0])
        for k in range(width):
            linked[j, k] *= rest[k]
            for i in range(width):
                earlier[k] += move[k, i] * emit[j, i] * rest[i]
        linked[j, 0] = max(1 - linked[j].sum(), 0.0)
        rest = earlier
    return linked
