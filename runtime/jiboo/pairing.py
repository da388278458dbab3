"""Decides which guide cue each word was spoken under.

A guide may lead or lag, so time alone would put the words at a cue's edge under its neighbour.
A Viterbi search weighs time against pauses and against the characters that both languages share,
and learns the lead as it goes.
Its states run in order: 2n + 1 is guide cue n, and 2n is speech without a guide just before it.
"""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from jiboo.lines import has_words
from jiboo.recogniser import GuideCue, Span, Word

TOGETHER_MS = 500  # guide cues that start this close cannot be shown one after the other
OVERLAP_MS = 300  # how long a guide cue goes on claiming speech once the next has begun
LINGER_MS = 7000  # and how long when it is only left up, with a second more for each character
SPAN_SLACK_MS = 100  # beyond the span's own padding

REACH_MS = 1500
LOOKAHEAD_MS = 8000
BEAM = 15.0
TOLERANCE_MS = 300  # a character this far outside its guide cue costs 1
UNGUIDED_COST = 1.0  # for each character
COVERED_COST = 2.0  # and for each word, if a guide cue is on screen as it starts
SHARED_GAIN = 2.0  # for each character that the guide cue has too
SHORT_WORD = 3  # letters, which any line in the same alphabet may have by chance
SKIP_COST = 2.0  # for a guide cue that gets no word
CHANGE_COST = 3.5  # for a change of state with no pause; it falls to nothing at PAUSE_MS
STAY_COST = 2.0  # at most, for one guide cue across a pause longer than that
PAUSE_MS = 400
ONSET_COST = 1.5  # at most, for a guide cue that does not start where its lead predicts
LEAD_RATE = 0.2  # the share of that error which goes into the lead; more for the first few cues
MOST_LEAD_MS = 600


class _Path(NamedTuple):
    cost: float
    undecided: tuple[int, ...]  # a state for each word that is still waiting
    lead_ms: float  # how far ahead of the speech the guide has lately run


class Pairing:
    """A guide's cues in order of time, however they were ordered or overlapped in their file."""

    def __init__(self, cues: Iterable[GuideCue]) -> None:
        groups: list[list[GuideCue]] = []
        for cue in sorted((cue for cue in cues if has_words(cue.text)), key=attrgetter("start_ms")):
            if groups and cue.start_ms - groups[-1][0].start_ms < TOGETHER_MS:
                groups[-1].append(cue)
            else:
                groups.append([cue])
        self.cues = [_joined(group) for group in groups]
        for number, (cue, following) in enumerate(pairwise(self.cues)):
            self.cues[number] = replace(cue, end_ms=min(cue.end_ms, following.start_ms + OVERLAP_MS))

    def _near(self, start_ms: int, end_ms: int) -> range:
        first, last = (bisect_left(self.cues, ms, key=attrgetter("start_ms")) for ms in (start_ms, end_ms))
        return range(max(0, first - 2), last)

    def during(self, span: Span) -> list[GuideCue]:
        start_ms, end_ms = span.start_ms - SPAN_SLACK_MS, span.end_ms + SPAN_SLACK_MS
        return [self.cues[n] for n in self._near(start_ms, end_ms) if self.cues[n].end_ms > start_ms]

    def pair(self, words: Iterable[Word]) -> Iterator[tuple[int, Word]]:
        """Each word with its state, which never goes down."""
        if not self.cues:
            yield from ((0, word) for word in words)
            return
        paths = {0: _Path(0.0, (), 0.0)}
        waiting: deque[Word] = deque()
        for word in words:
            paths = self._extend(paths, word, word.start_ms - waiting[-1].end_ms if waiting else PAUSE_MS)
            waiting.append(word)
            while word.start_ms - waiting[0].start_ms > LOOKAHEAD_MS:
                decided = self._best(paths).undecided[0]
                paths = {
                    state: path._replace(undecided=path.undecided[1:])
                    for state, path in paths.items()
                    if path.undecided[0] == decided
                }
                yield decided, waiting.popleft()
        yield from zip(self._best(paths).undecided, waiting, strict=True)

    def _best(self, paths: dict[int, _Path]) -> _Path:
        end = 2 * len(self.cues)
        return paths[min(paths, key=lambda state: paths[state].cost + SKIP_COST * len(skipped(state, end)))]

    def _extend(self, paths: dict[int, _Path], word: Word, pause_ms: int) -> dict[int, _Path]:
        near = self._near(word.start_ms - REACH_MS, word.start_ms + REACH_MS)
        extended = {
            state: min(
                self._step(path, last, state, word, pause_ms) for last, path in paths.items() if last <= state
            )
            for state in range(max(2 * near.start, min(paths)), max(2 * near.stop, *paths) + 1)
        }
        limit = min(extended.values()).cost + BEAM
        return {state: path for state, path in extended.items() if path.cost <= limit}

    def _step(self, path: _Path, last: int, state: int, word: Word, pause_ms: int) -> _Path:
        cost, lead_ms, pause = path.cost, path.lead_ms, max(pause_ms / PAUSE_MS, word.opens_turn)
        if state != last:
            cost += CHANGE_COST * max(0.0, 1 - pause) + SKIP_COST * len(skipped(last, state))
        if state % 2 == 0:
            neighbours = self.cues[max(0, state // 2 - 1) : state // 2 + 1]
            cost += COVERED_COST * any(c.start_ms <= word.start_ms - lead_ms < c.end_ms for c in neighbours)
            return _Path(cost + UNGUIDED_COST * len(word.characters), (*path.undecided, state), lead_ms)
        cue = self.cues[state // 2]
        if state == last:
            cost += min(STAY_COST, max(0.0, pause - 1))
        else:
            shown_ms = max(-MOST_LEAD_MS, min(MOST_LEAD_MS, word.start_ms - cue.start_ms))
            cost += ONSET_COST * min(1.0, abs(shown_ms - lead_ms) / TOLERANCE_MS)
            lead_ms += (shown_ms - lead_ms) * max(LEAD_RATE, 1 / (state // 2 + 1.5))
        for character in word.characters:
            middle = (character.start_ms + character.end_ms) / 2 - lead_ms
            cost += (max(0, cue.start_ms - middle, middle - cue.end_ms) / TOLERANCE_MS) ** 2
            is_telling = not word.gap or len(character.text) > SHORT_WORD
            cost -= SHARED_GAIN * (is_telling and character.text in cue.text)
        return _Path(cost, (*path.undecided, state), lead_ms)


def skipped(last: int, state: int) -> range:
    """The numbers of the guide cues that lie between two states."""
    return range((last + 1) // 2, state // 2)


def _joined(group: Sequence[GuideCue]) -> GuideCue:
    text, start_ms = "\n".join(cue.text for cue in group), max(0, group[0].start_ms)
    end_ms = max(start_ms, *(cue.end_ms for cue in group))
    return GuideCue(start_ms, min(end_ms, start_ms + LINGER_MS + 1000 * len(text)), text)
