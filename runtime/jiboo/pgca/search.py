"""Greedy and beam decoding over any model that predicts one token at a time."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jiboo.recogniser import SAMPLE_RATE, Floats

# Fast speech has 8 syllables a second, and a rare character takes up to 3 of Whisper's tokens.
TOKENS_PER_SECOND = 20
_SPARE_TOKENS = 8

Ints = NDArray[np.int64]
# From [rows, n] new tokens and [rows] parents to the [rows, vocabulary] logits of the next token.
# A row continues the row of the previous call that its parent names, so the model picks its cache by them.
# The first call gives the whole prompt, with one row for each clip. Later calls give one token a row.
Step = Callable[[Ints, Ints], Floats]


class Found(NamedTuple):
    tokens: tuple[int, ...]  # without the prompt and the end
    score: float  # the mean log probability of a token, the end included
    ended: bool  # False if the limit cut it short


class _Row(NamedTuple):
    clip: int
    parent: int
    tokens: tuple[int, ...]
    total: float


def most_tokens(samples: int, room: int, per_second: int = TOKENS_PER_SECOND) -> int:
    """More than anyone says in so much audio. `room` is the decoder's positions, less the prompt."""
    return min(_SPARE_TOKENS + samples * per_second // SAMPLE_RATE, room)


def search(
    step: Step,
    prompt: Sequence[int],
    end: int,
    limits: Sequence[int],
    beam: int = 1,
    banned: Sequence[int] | Ints = (),
) -> list[Found]:
    """The best tokens for each clip, of which there is one for each limit. A finished row costs no more."""
    found: list[list[Found]] = [[] for _ in limits]
    rows = [_Row(clip, clip, (), 0.0) for clip in range(len(limits))]
    tokens = np.tile(np.array(prompt, np.int64), (len(rows), 1))
    while rows:
        logits = step(tokens, np.array([row.parent for row in rows], np.int64))
        choices: dict[int, list[_Row]] = {}
        for parent, (row, best) in enumerate(zip(rows, _best(logits, beam, banned), strict=True)):
            choices.setdefault(row.clip, []).extend(
                _Row(row.clip, parent, (*row.tokens, token), row.total + score) for token, score in best
            )
        rows = []
        for clip, longer in choices.items():
            # Each finished text narrows the beam, so the search stops when the likely texts do.
            for row in sorted(longer, key=lambda row: -row.total)[: beam - len(found[clip])]:
                score = row.total / len(row.tokens)
                if row.tokens[-1] == end:
                    found[clip].append(Found(row.tokens[:-1], score, True))
                elif len(row.tokens) >= limits[clip]:
                    found[clip].append(Found(row.tokens, score, False))
                else:
                    rows.append(row)
        tokens = np.array([row.tokens[-1:] for row in rows], np.int64)
    # A loop is sure of every token, so its mean alone would beat a real sentence.
    return [max(texts, key=lambda text: (text.ended, text.score)) for texts in found]


def _best(logits: Floats, count: int, banned: Sequence[int] | Ints) -> list[list[tuple[int, float]]]:
    """Each row's likeliest tokens, with their log probabilities."""
    scores = logits.astype(np.float32)
    scores[:, np.asarray(banned, np.int64)] = -np.inf
    scores -= scores.max(1, keepdims=True)
    totals = np.log(np.exp(scores).sum(1))
    count = min(count, scores.shape[1])
    tokens = scores.argmax(1)[:, None] if count == 1 else np.argpartition(scores, -count)[:, -count:]
    return [
        [(int(token), float(row[token] - total)) for token in best if row[token] > -np.inf]
        for best, row, total in zip(tokens, scores, totals, strict=True)
    ]
