"""Finds the words with which another person starts to speak.

A span's words are first cut wherever that makes the pieces more of one voice each, which is too often.
Then the least convincing cuts are undone, one at a time, so that the others are judged on more speech.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from jiboo.recogniser import Floats, Word
from jiboo.voices.prints import directions

CUT_COST = 0.17  # in seconds of clear speech
SHORTEST_MS = 400  # of speech in a turn
CONTEXT_MS = 2000  # after a longer silence, a new cue starts whoever speaks
MEMORY_MS = 5000  # of earlier spans, so that a turn that was missed is soon forgotten
SAME = 0.92  # the likeness of one voice to itself
MARGIN = 0.2  # how far below that a turn begins, given long speech on both sides and no pause
DOUBT_MS = 700  # the margin doubles for so little speech on one side
PAUSE_MS, PAUSE_GAIN = 140, 0.42  # people seldom take over without a pause
HINT = 0.72  # weaker evidence says nothing


class _Piece(NamedTuple):
    first: int  # word
    voice: Floats
    speech_ms: int
    start_ms: int
    end_ms: int

    def joined(self, other: "_Piece") -> "_Piece":
        voice, speech_ms = self.voice + other.voice, self.speech_ms + other.speech_ms
        return _Piece(self.first, voice, speech_ms, self.start_ms, other.end_ms)


class Turns:
    """For the spans of one recording, in order."""

    def __init__(self) -> None:
        self._last: _Piece | None = None

    def marked(self, words: Sequence[Word], prints: Floats) -> list[Word]:
        """One span's words with their `turn`, given the print of each."""
        if not words:
            return []
        pieces, marked = _cut(words, prints), list(words)
        if self._last and words[0].start_ms - self._last.end_ms < CONTEXT_MS:
            pieces.insert(0, self._last._replace(first=-1))
        signs = [_evidence(*pair) for pair in pairwise(pieces)]
        while signs and signs[at := signs.index(min(signs))] < HINT:
            pieces[at : at + 2] = [pieces[at].joined(pieces[at + 1])]
            signs = [_evidence(*pair) for pair in pairwise(pieces)]
        for piece, sign in zip(pieces[1:], signs, strict=True):
            marked[piece.first] = replace(words[piece.first], turn=sign)
        last, kept_ms = pieces[-1], min(pieces[-1].speech_ms, MEMORY_MS)
        self._last = last._replace(voice=last.voice * (kept_ms / max(last.speech_ms, 1)), speech_ms=kept_ms)
        return marked


def carried(heard: Iterable[Word], rewrite: Callable[[Iterable[Word]], Iterable[Word]]) -> Iterator[Word]:
    """The words that `rewrite` makes of those `heard`, such as a script's, with turns at the same times."""
    turns = deque[Word]()

    def noted() -> Iterator[Word]:
        for word in heard:
            if word.turn:
                turns.append(word)
            yield word

    for word in rewrite(noted()):
        while turns and 2 * turns[0].start_ms < word.start_ms + word.end_ms:
            word = replace(word, turn=max(word.turn, turns.popleft().turn))
        yield word


def _cut(words: Sequence[Word], prints: Floats) -> list[_Piece]:
    """Prints of one voice add up to a longer one than those of two."""
    sums = np.concatenate([np.zeros_like(prints[:1]), prints]).cumsum(0, dtype=np.float64)
    times = np.array([(word.start_ms, word.end_ms) for word in words])
    speech_ms = np.r_[0, np.diff(times).cumsum()]
    products = sums @ sums.T
    squares = products.diagonal()
    lengths = np.sqrt((squares[:, None] + squares - 2 * products).clip(min=0))
    lengths *= speech_ms[-1] / 1000 / (lengths.diagonal(1).sum() + 1e-9)
    pauses = np.r_[0, times[1:, 0] - times[:-1, 1], 0].clip(0, PAUSE_MS) / PAUSE_MS
    gains = lengths - CUT_COST * (1 - pauses / 2)
    gains[speech_ms[:, None] - speech_ms < min(SHORTEST_MS, speech_ms[-1])] = -np.inf
    totals, starts = np.zeros(len(sums)), [0]
    for stop in range(1, len(sums)):
        ways = totals[:stop] + gains[stop, :stop]
        starts.append(int(ways.argmax()))
        totals[stop] = ways[starts[-1]]
    pieces, stop = list[_Piece](), len(words)
    while stop:
        start = starts[stop]
        heard_ms = int(speech_ms[stop] - speech_ms[start])
        edges = words[start].start_ms, words[stop - 1].end_ms
        pieces.append(_Piece(start, sums[stop] - sums[start], heard_ms, *edges))
        stop = start
    return pieces[::-1]


def _evidence(before: _Piece, after: _Piece) -> float:
    """1 is just enough for a turn."""
    if min(before.speech_ms, after.speech_ms) < SHORTEST_MS:
        return 0.0
    one, other = directions(np.stack([before.voice, after.voice]), (before.speech_ms, after.speech_ms))
    unlike = SAME - float(one @ other)
    margin = MARGIN * (1 + DOUBT_MS / before.speech_ms + DOUBT_MS / after.speech_ms)
    pause = min(max(after.start_ms - before.end_ms, 0) / PAUSE_MS, 1)
    return unlike / (margin * (1 - PAUSE_GAIN * pause))
