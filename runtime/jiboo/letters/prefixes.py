"""A tree of all the beginnings of some words, as arrays that a compiled search can walk."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jiboo.beam import inner

ROOT, OUTSIDE = 0, -1


class Tree(NamedTuple):
    """In breadth-first order."""

    token: NDArray[np.int32]
    first_child: NDArray[np.int32]  # one longer than the rest
    word: NDArray[np.int32]  # the number of the heaviest that ends here, or -1
    log_weight: NDArray[np.float32]  # of all the words that begin so


def prefix_tree(words: Sequence[Sequence[int]], weights: NDArray[np.float64]) -> Tree:
    """Empty words are left out."""
    lengths = np.fromiter(map(len, words), np.int64, len(words))
    letters, starts = np.fromiter(chain.from_iterable(words), np.int64), np.cumsum(lengths) - lengths
    node, going = np.zeros(len(words), np.int64), np.flatnonzero(lengths)
    levels, sums, size = [np.zeros(1, np.int64)], [np.array([weights[going].sum()])], 1
    for depth in range(lengths.max(initial=0)):
        going = going[lengths[going] > depth]
        keys, places = np.unique(node[going] << 32 | letters[starts[going] + depth], return_inverse=True)
        node[going], size = size + places, size + len(keys)
        levels.append(keys)
        sums.append(np.bincount(places, weights[going]))
    keys, word = np.concatenate(levels), np.full(size, -1, np.int32)
    heaviest = np.argsort(-weights, kind="stable")
    ends, first = np.unique(node[heaviest], return_index=True)
    word[ends], word[ROOT] = heaviest[first], -1
    first_child = np.searchsorted(keys[1:] >> 32, np.arange(size + 1)) + 1
    log_weight = np.log(np.concatenate(sums) + 1e-30).astype(np.float32)
    return Tree((keys & 0xFFFFFFFF).astype(np.int32), first_child.astype(np.int32), word, log_weight)


@inner
def child(tree: Tree, node: int, token: int) -> int:
    if node != OUTSIDE:
        for each in range(tree.first_child[node], tree.first_child[node + 1]):
            if tree.token[each] == token:
                return each
    return OUTSIDE
