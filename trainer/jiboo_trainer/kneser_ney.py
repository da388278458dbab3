"""Modified Kneser-Ney models of several corpora, mixed into one back-off model.

The corpora differ in size and trust (a small dictionary, a large and noisy newsroom), so each gets
its own model and a weight. Pooling their counts would let the largest decide.
"""

from array import array
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jiboo.ngram import BOUNDARY, Ngram, level_ends

Numbers = NDArray[np.int32]
Reals = NDArray[np.float64]
_Level = tuple[NDArray[Any], NDArray[Any], NDArray[Any]]  # as in `Grams`, for one length

_UNSEEN = -25.0  # the log probability of a token that is newer than the model


class Grams(NamedTuple):
    """The nodes of a trie, in the order that `Ngram` has them."""

    history: Numbers  # the node without the newest token
    token: Numbers
    shorter: Numbers

    def model(self, log_prob: NDArray[Any], backoff: NDArray[Any]) -> Ngram:
        children = np.bincount(self.history[1:], minlength=len(self.token))
        first_child = np.cumsum(np.concatenate([[1], children]), dtype=np.int32)
        return Ngram(
            self.token, np.asarray(log_prob, "f4"), np.asarray(backoff, "f4"), first_child, self.shorter
        )


def estimate(
    corpora: Sequence[tuple[Iterable[Sequence[int]], float]], vocabulary: int, order: int, most: int
) -> Ngram:
    """Mix (clauses, weight) corpora over tokens 1 to `vocabulary` - 1, keeping about `most` n-grams."""
    grams, levels, longest = _collected([clauses for clauses, _ in corpora], vocabulary, order)
    mixed, total = np.zeros(len(grams.token)), sum(weight for _, weight in corpora)
    for nodes, (_, weight) in zip(longest, corpora, strict=True):
        mixed += weight / total * _probabilities(grams, levels, np.bincount(nodes, minlength=len(mixed)))
    return _finished(grams, levels, mixed, most)


def interpolated(models: Sequence[tuple[Ngram, float]], most: int) -> Ngram:
    """Mix (model, weight) pairs whose corpora are not at hand. A larger vocabulary must extend a smaller."""
    grams, levels, places = _united([model for model, _ in models])
    mixed, total = np.zeros(len(grams.token)), sum(weight for _, weight in models)
    for (model, weight), nodes in zip(models, places, strict=True):
        score, backoff = np.full(len(mixed), np.nan), np.zeros(len(mixed))
        score[levels[0]] = _UNSEEN
        score[nodes], backoff[nodes] = model.log_prob, model.backoff * (np.diff(model.first_child) > 0)
        for level in levels[1:]:
            backed_off = backoff[grams.history[level]] + score[grams.shorter[level]]
            score[level] = np.where(np.isnan(score[level]), backed_off, score[level])
        mixed += weight / total * np.exp(score)
    # Stored scores are rounded, so a history's tokens may claim all that there is, and more.
    claimed = np.bincount(grams.history[1:], mixed[1:], len(mixed))
    mixed[levels[0].stop :] /= np.maximum(claimed / 0.995, 1)[grams.history[levels[0].stop :]]
    mixed[levels[0]] /= claimed[0]
    return _finished(grams, levels, mixed, most)


def _united(models: Sequence[Ngram]) -> tuple[Grams, list[slice], list[NDArray[np.int64]]]:
    """The n-grams of any model, the nodes of each length, and where each model's own nodes are among them."""
    ends = [level_ends(model) for model in models]
    vocabulary = max(each[0] for each in ends) - 1
    places = [np.arange(len(model.token)) for model in models]
    histories = [
        np.append(0, np.repeat(own, np.diff(m.first_child))) for m, own in zip(models, places, strict=True)
    ]
    parts, bounds = _unigrams(vocabulary)
    for length in range(1, max(map(len, ends))):
        spans = [slice(*each[length - 1 : length + 1]) if length < len(each) else slice(0) for each in ends]
        each = list(zip(models, places, histories, spans, strict=True))
        own = [nodes[history[span]] * vocabulary + model.token[span] for model, nodes, history, span in each]
        shorter = np.concatenate([nodes[model.shorter[span]] for model, nodes, _, span in each])
        keys, first = np.unique(np.concatenate(own), return_index=True)
        parts.append((keys // vocabulary, keys % vocabulary, shorter[first]))
        for nodes, span, wanted in zip(places, spans, own, strict=True):
            nodes[span] = bounds[-1] + np.searchsorted(keys, wanted)
        bounds.append(bounds[-1] + len(keys))
    return *_trie(parts, bounds), places


def _unigrams(vocabulary: int) -> tuple[list[_Level], list[int]]:
    none = np.zeros(vocabulary + 1, np.int32)
    return [(none, np.append(BOUNDARY, np.arange(vocabulary)), none)], [1, vocabulary + 1]


def _trie(parts: Sequence[_Level], bounds: Sequence[int]) -> tuple[Grams, list[slice]]:
    grams = Grams(*(np.concatenate(each, dtype=np.int32) for each in zip(*parts, strict=True)))
    return grams, [slice(*pair) for pair in pairwise(bounds)]


def _finished(grams: Grams, levels: Sequence[slice], mixed: Reals, most: int) -> Ngram:
    """Pruned, with the back-off weights that make each history's chances sum to one."""
    mixed[0] = 1
    if len(mixed) > most:
        kept = _worth_keeping(grams, levels, mixed, most)
        number = np.cumsum(kept, dtype=np.int32) - 1
        grams = Grams(number[grams.history[kept]], grams.token[kept], number[grams.shorter[kept]])
        mixed = mixed[kept]
    left, left_shorter = (
        np.maximum(1 - np.bincount(grams.history[1:], chances[1:], len(mixed)), 1e-9)
        for chances in (mixed, mixed[grams.shorter])
    )
    return grams.model(np.log(mixed), np.log(left / left_shorter))


def _collected(
    corpora: Sequence[Iterable[Sequence[int]]], vocabulary: int, order: int
) -> tuple[Grams, list[slice], list[Numbers]]:
    """Every n-gram, the nodes of each length, and for each corpus the longest that ends at each token."""
    text, starts, ends = array("i"), array("q"), []
    for clauses in corpora:
        for clause in clauses:
            starts.append(len(text))
            text.extend((BOUNDARY, *clause, BOUNDARY))
        ends.append(len(text))
    tokens, opens = np.array(text, np.int32), np.zeros(len(text), np.bool_)
    opens[starts] = True
    node, reaching = tokens + 1, np.flatnonzero(~opens)
    parts, bounds = _unigrams(vocabulary)
    for length in range(2, order + 1):
        keys = node[reaching - 1].astype(np.int64) * vocabulary + tokens[reaching]
        keys, first, places = np.unique(keys, return_index=True, return_inverse=True)
        parts.append((keys // vocabulary, keys % vocabulary, node[reaching[first]]))
        node[reaching] = bounds[-1] + places
        bounds.append(bounds[-1] + len(keys))
        reaching = reaching[~opens[reaching - length + 1]]
    longest = [node[start:end][~opens[start:end]] for start, end in pairwise([0, *ends])]
    return *_trie(parts, bounds), longest


def _probabilities(grams: Grams, levels: Sequence[slice], counts: NDArray[Any]) -> Reals:
    """Interpolated, of one corpus. A shorter n-gram is counted by its distinct predecessors."""
    for level in reversed(levels[1:]):
        counts += np.bincount(grams.shorter[level][counts[level] > 0], minlength=len(counts))
    chances = np.full(len(counts), 1 / (levels[0].stop - 1))
    for level in levels:
        history, count = grams.history[level], counts[level]
        discount = np.array([0, *_discounts(count)])[np.minimum(count, 3)]
        total, spare = (np.bincount(history, each)[history] for each in (count, discount))
        shorter = chances[grams.shorter[level]]
        chances[level] = np.where(total, (count - discount + spare * shorter) / np.maximum(total, 1), shorter)
    return chances


def _discounts(counts: NDArray[Any]) -> list[float]:
    seen = np.bincount(np.minimum(counts, 5), minlength=5).tolist()
    if not all(seen[1:5]):
        return [0.5, 1.0, 1.5]
    ratio = seen[1] / (seen[1] + 2 * seen[2])
    return [max(k - (k + 1) * ratio * seen[k + 1] / seen[k], 0.1) for k in (1, 2, 3)]


def _worth_keeping(grams: Grams, levels: Sequence[slice], chances: Reals, most: int) -> NDArray[np.bool_]:
    """Every unigram, and the n-grams that predict most beyond their shorter forms."""
    joint = chances.copy()
    for level in levels:
        joint[level] *= joint[grams.history[level]]
    rank = np.empty(len(chances), np.int64)
    rank[np.argsort(-joint * np.log(chances / chances[grams.shorter]), kind="stable")] = np.arange(len(rank))
    rank[: levels[0].stop] = -1
    for level in reversed(levels[1:]):  # the trie needs each n-gram's history and its shorter form too
        for needed in grams.history, grams.shorter:
            np.minimum.at(rank, needed[level], rank[level].copy())
    kept: NDArray[np.bool_] = rank <= np.partition(rank, most)[most]
    return kept
