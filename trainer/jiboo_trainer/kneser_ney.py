"""Modified Kneser-Ney models of several corpora, mixed into one back-off model.

The corpora differ in size and trust (a small dictionary, a large and noisy newsroom), so each gets
its own model and a weight. Pooling their counts would let the largest decide.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from jiboo.ngram import BOUNDARY, Ngram

Gram = tuple[int, ...]


class _Model:
    """Interpolated Kneser-Ney probabilities of one corpus."""

    def __init__(self, clauses: Iterable[Sequence[int]], order: int, vocabulary: int) -> None:
        self.uniform = 1 / vocabulary
        self.share: dict[Gram, float] = {}  # what an n-gram keeps of its history's mass
        self.spare: dict[Gram, float] = {}  # what a history leaves to the shorter one
        for counts in _adjusted_counts(clauses, order):
            discounts = _discounts(counts)
            total: Counter[Gram] = Counter()
            for gram, count in counts.items():
                total[gram[:-1]] += count
            for gram, count in counts.items():
                history, discount = gram[:-1], discounts[min(count, 3) - 1]
                self.share[gram] = (count - discount) / total[history]
                self.spare[history] = self.spare.get(history, 0.0) + discount / total[history]

    def probability(self, gram: Gram, shorter: float) -> float:
        return self.share.get(gram, 0.0) + self.spare.get(gram[:-1], 1.0) * shorter


def _adjusted_counts(clauses: Iterable[Sequence[int]], order: int) -> list[Counter[Gram]]:
    """Plain counts for the longest n-grams, and counts of distinct predecessors for the rest."""
    counts: list[Counter[Gram]] = [Counter() for _ in range(order)]
    for clause in clauses:
        tokens = (BOUNDARY, *clause, BOUNDARY)
        for end in range(2, len(tokens) + 1):
            gram = tokens[max(end - order, 0) : end]
            counts[len(gram) - 1][gram] += 1
    for longer in range(order - 1, 0, -1):
        counts[longer - 1].update(gram[1:] for gram in counts[longer])
    return counts


def _discounts(counts: Counter[Gram]) -> list[float]:
    seen = Counter(counts.values())
    if not all(seen[count] for count in (1, 2, 3, 4)):
        return [0.5, 1.0, 1.5]
    ratio = seen[1] / (seen[1] + 2 * seen[2])
    return [max(k - (k + 1) * ratio * seen[k + 1] / seen[k], 0.1) for k in (1, 2, 3)]


def estimate(
    corpora: Sequence[tuple[Iterable[Sequence[int]], float]], vocabulary: int, order: int, most: int
) -> Ngram:
    """Mix (clauses, weight) corpora over tokens 1 to `vocabulary` - 1, keeping about `most` n-grams."""
    models = [_Model(clauses, order, vocabulary) for clauses, _ in corpora]
    weights = [weight / sum(weight for _, weight in corpora) for _, weight in corpora]
    grams = {(token,) for token in range(vocabulary)}.union(*(model.share for model in models))
    each: dict[Gram, list[float]] = {(): [model.uniform for model in models]}
    mixed: dict[Gram, float] = {(): 1.0}
    joint: dict[Gram, float] = {(): 1.0}
    worth: dict[Gram, float] = {}
    for gram in sorted(grams, key=len):
        each[gram] = [model.probability(gram, p) for model, p in zip(models, each[gram[1:]], strict=True)]
        mixed[gram] = sum(weight * p for weight, p in zip(weights, each[gram], strict=True))
        joint[gram] = joint[gram[:-1]] * mixed[gram]
        worth[gram] = joint[gram] * math.log(mixed[gram] / mixed[gram[1:]]) if len(gram) > 1 else math.inf
    kept: set[Gram] = {()}
    for gram in sorted(worth, key=lambda gram: (-worth[gram], gram)):
        if len(kept) > most and len(gram) > 1:
            break
        _keep(gram, kept)
    return _trie(sorted(kept, key=lambda gram: (len(gram), gram)), mixed)


def _keep(gram: Gram, kept: set[Gram]) -> None:
    """The trie needs each n-gram's history and its shorter form too."""
    if gram not in kept:
        kept.add(gram)
        _keep(gram[1:], kept)
        _keep(gram[:-1], kept)


def _trie(grams: list[Gram], probability: dict[Gram, float]) -> Ngram:
    node = {gram: number for number, gram in enumerate(grams)}
    children = np.zeros(len(grams), np.int32)
    covered: defaultdict[Gram, float] = defaultdict(float)
    covered_shorter: defaultdict[Gram, float] = defaultdict(float)
    for gram in grams[1:]:
        children[node[gram[:-1]]] += 1
        covered[gram[:-1]] += probability[gram]
        covered_shorter[gram[:-1]] += probability[gram[1:]]
    backoff = [max(1 - covered[gram], 1e-9) / max(1 - covered_shorter[gram], 1e-9) for gram in grams]
    return Ngram(
        np.array([gram[-1] if gram else BOUNDARY for gram in grams], np.int32),
        np.log([probability[gram] for gram in grams]).astype(np.float32),
        np.log(backoff).astype(np.float32),
        np.cumsum(np.concatenate([[1], children]), dtype=np.int32),
        np.array([node[gram[1:]] for gram in grams], np.int32),
    )
