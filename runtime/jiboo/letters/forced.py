"""Forced alignment of letters: the likeliest CTC path that spells a given text."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from jiboo.errors import JibooError
from jiboo.letters.alphabet import BLANK
from jiboo.recogniser import Floats

MOST_CELLS = 10**9  # steps times states, of a byte each: about a quarter of an hour of speech with its text
UNKNOWN_COST = 1.0  # for each step of a letter that the alphabet lacks, for which any other will do


class AlignmentError(JibooError):
    """A text is too long to be aligned at once."""


class Path(NamedTuple):
    steps: NDArray[np.int64]  # [letters, 2] the first step of each, and the step after its last
    log_prob: float


def best_path(log_probs: Floats) -> tuple[NDArray[np.int64], Path]:
    """The letters of greedy decoding, and where they are."""
    best = log_probs.argmax(axis=1)
    edges = np.flatnonzero(np.diff(best, prepend=-1, append=-1))
    steps = np.stack([edges[:-1], edges[1:]], axis=1)[best[edges[:-1]] != BLANK]
    return best[steps[:, 0]], Path(steps, float(log_probs.max(axis=1).sum(dtype=np.float64)))


def force(log_probs: Floats, letters: Sequence[int]) -> Path | None:
    """None if there are too few steps for them."""
    labels = np.zeros(2 * len(letters) + 1, np.int64)
    labels[1::2] = letters
    if len(log_probs) < len(letters) + np.count_nonzero(np.diff(labels[1::2]) == 0):
        return None
    if len(log_probs) * len(labels) > MOST_CELLS:
        raise AlignmentError(f"{len(letters):,} letters are too many to align at once; divide the recording")
    # The last column is the one that ANY, which is -1, picks.
    scores = np.column_stack([log_probs, log_probs[:, 1:].max(axis=1) - np.float32(UNKNOWN_COST)])
    states, log_prob = _viterbi(np.ascontiguousarray(scores), labels)
    spoken = np.arange(1, len(labels), 2)
    return Path(np.stack([np.searchsorted(states, spoken + after) for after in (0, 1)], axis=1), log_prob)


@njit(cache=True, nogil=True)
def _viterbi(scores: Floats, labels: NDArray[np.int64]) -> tuple[NDArray[Any], float]:
    """The state at each step. Even states are blanks."""
    moves = np.zeros((len(scores), len(labels)), np.int8)
    best = np.full(len(labels), -np.inf)
    best[0] = 0
    for step in range(len(scores)):
        for state in range(min(2 * step + 1, len(labels) - 1), -1, -1):
            score, move = best[state], 0
            if state and best[state - 1] > score:
                score, move = best[state - 1], 1
            if state > 1 and labels[state] != labels[state - 2] and best[state - 2] > score:
                score, move = best[state - 2], 2
            best[state], moves[step, state] = score + scores[step, labels[state]], move
    state = len(labels) - 1
    if state and best[state - 1] > best[state]:
        state -= 1
    log_prob, states = best[state], np.empty(len(scores), np.int64)
    for step in range(len(scores) - 1, -1, -1):
        states[step] = state
        state -= moves[step, state]
    return states, log_prob
