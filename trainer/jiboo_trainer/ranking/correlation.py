"""Spearman's rank correlation, with a p-value that holds for a handful of languages."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

FEWEST = 3
_ORDERS = math.factorial(8)  # so up to eight sources the test is exact


class Correlation(NamedTuple):
    rho: float
    n: int
    p: float  # two-sided


def ranks(values: Sequence[float]) -> NDArray[np.float64]:
    """From 0 for the least. Equal values share the mean of their ranks."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    shared: NDArray[np.float64] = (np.cumsum(counts) - (counts + 1) / 2)[which]
    return shared


def spearman(first: Sequence[float], second: Sequence[float]) -> Correlation | None:
    """None if there are too few, or one side is all alike. The usual t test is far too bold at this size."""
    if len(first) < FEWEST or len(set(first)) == 1 or len(set(second)) == 1:
        return None
    x, y = (ranks(values) - (len(values) - 1) / 2 for values in (first, second))
    by_chance = np.abs(x[_orders(len(x))] @ y) >= abs(x @ y)  # exact, since ranks are halves
    return Correlation(float(x @ y / math.sqrt((x @ x) * (y @ y))), len(x), float(by_chance.mean()))


@cache
def _orders(count: int) -> NDArray[np.int64]:
    """Every order, or else the one observed and a seeded sample of the rest."""
    if math.factorial(count) <= _ORDERS:
        return np.array(list(permutations(range(count))))
    orders = np.tile(np.arange(count), (_ORDERS, 1))
    orders[1:] = np.random.default_rng(0).permuted(orders[1:], axis=1)
    return orders
