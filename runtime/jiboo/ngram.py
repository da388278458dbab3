"""A back-off n-gram model held as arrays, so that compiled searches can score with it.

The n-grams form a trie in breadth-first order. Node 0 is the empty history, and node t + 1 is the
unigram of token t. A state is the node of the longest history that matters.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

BOUNDARY = 0  # the token that both ends a clause and starts the next


class Ngram(NamedTuple):
    token: NDArray[np.int32]
    log_prob: NDArray[np.float32]  # natural logarithms
    backoff: NDArray[np.float32]
    first_child: NDArray[np.int32]  # one longer than the rest: node n's children end at first_child[n + 1]
    shorter: NDArray[np.int32]  # the node of the same n-gram without its oldest token


START = BOUNDARY + 1  # the state at the start of a clause


@njit(cache=True, nogil=True, inline="always")
def advance(model: Ngram, state: int, token: int) -> tuple[float, int]:
    """The log probability of `token` in `state`, and the state after it."""
    cost, node = 0.0, token + 1
    while state:
        low, end = model.first_child[state], model.first_child[state + 1]
        high = end
        while low < high:
            middle = (low + high) >> 1
            if model.token[middle] < token:
                low = middle + 1
            else:
                high = middle
        if low < end and model.token[low] == token:
            node = low
            break
        cost += model.backoff[state]
        state = model.shorter[state]
    cost += model.log_prob[node]
    if token == BOUNDARY:
        return cost, START
    while node and model.first_child[node] == model.first_child[node + 1]:
        node = model.shorter[node]
    return cost, node


def clause_log_prob(model: Ngram, tokens: Iterable[int]) -> float:
    total, state = 0.0, START
    for token in (*tokens, BOUNDARY):
        cost, state = advance(model, state, token)
        total += cost
    return total


def to_arrays(model: Ngram) -> dict[str, NDArray[Any]]:
    """The stored form, for `numpy.savez_compressed`. Scores are kept to a sixteenth of a nat."""
    return {
        "token": model.token,
        "log_prob": np.round(model.log_prob * 16).astype(np.int16),
        "backoff": np.round(model.backoff * 16).astype(np.int16),
        "children": np.diff(model.first_child),
        "shorter": np.diff(model.shorter, prepend=np.int32(0)),
    }


def from_arrays(arrays: Mapping[str, NDArray[Any]]) -> Ngram:
    return Ngram(
        arrays["token"].astype(np.int32),
        np.divide(arrays["log_prob"], 16, dtype=np.float32),
        np.divide(arrays["backoff"], 16, dtype=np.float32),
        np.cumsum(np.concatenate([[1], arrays["children"]]), dtype=np.int32),
        np.cumsum(arrays["shorter"], dtype=np.int32),
    )


def check(model: Ngram, vocabulary: int) -> None:
    """Raises ValueError where `advance`, which tests no bounds, would leave the arrays or never end."""
    nodes = np.arange(len(model.token))
    if not (
        {array.shape for array in model._replace(first_child=model.first_child[1:])} == {nodes.shape}
        and model.first_child[1] == vocabulary + 1
        and model.first_child[-1] == len(nodes)
        and (np.diff(model.first_child) >= 0).all()
        and (model.first_child[:-1] > nodes).all()
        and ((model.shorter >= 0) & (model.shorter < nodes))[1:].all()
    ):
        raise ValueError("its n-grams do not form a tree")


def level_ends(model: Ngram) -> list[int]:
    """The node after the last unigram, after the last bigram, and so on."""
    ends = [int(model.first_child[1])]
    while ends[-1] < len(model.token):
        ends.append(int(model.first_child[ends[-1]]))
    return ends


def shortened(model: Ngram, order: int) -> Ngram:
    """Without the n-grams that are longer than `order`."""
    size = level_ends(model)[:order][-1]
    kept = Ngram._make(array[:size] for array in model)
    return kept._replace(first_child=np.minimum(model.first_child[: size + 1], size))
