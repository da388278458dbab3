"""Which parts of a span a stored entry can stand for. The detector seldom cuts a recurrence as it did."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from jiboo.cache.entry import Entry, moved, moved_words
from jiboo.recogniser import SAMPLES_PER_MS, GuideCue, Span, Word

SLIVER_MS = 70  # holds no syllable; two of the detector's windows
GUIDE_SLACK_MS = 300  # a guide that is timed this much otherwise steers the same
_SILENT = 10 ** (-60 / 20)  # of the span's peak
_LEAST_MS = 300


@dataclass(frozen=True)
class Match:
    """Times are those of the span that is being recognised."""

    number: int
    entry: Entry
    origin_ms: int  # where the entry starts
    start_ms: int  # and the part of it that is used
    end_ms: int
    is_exact: bool = False  # the very same samples

    @classmethod
    def verified(
        cls, number: int, entry: Entry, span: Span, guess: int, taken: Sequence[Self]
    ) -> Self | None:
        """If the two sound the same wherever they overlap. `guess` is about the sample where it starts."""
        start = entry.signature.place(span.samples, guess)
        if start is None or not entry.signature.difference(span.samples, start) <= 1:  # NaN is no match
            return None
        origin_ms = span.start_ms + round(start / SAMPLES_PER_MS)
        last_ms = origin_ms + entry.length // SAMPLES_PER_MS
        free = ((max(a, origin_ms), min(b, last_ms)) for a, b in _between(span, taken))
        start_ms, end_ms = max(free, key=lambda part: part[1] - part[0])
        by_ms = origin_ms - entry.start_ms
        start_ms, end_ms = _whole_words(entry.words, start_ms - by_ms, end_ms - by_ms)
        if end_ms - start_ms < _LEAST_MS:
            return None
        return cls(number, entry, origin_ms, start_ms + by_ms, end_ms + by_ms)

    def kept_words(self, guide: Sequence[GuideCue]) -> list[Word] | None:
        """As they were first decoded, unless that was under another guide."""
        by_ms = self.origin_ms - self.entry.start_ms
        earlier = [moved(cue, by_ms) for cue in self.entry.guide]
        words = self.own(self.entry.words, by_ms)
        if self.is_exact:
            return words if earlier == list(guide) else None
        start_ms, end_ms = (words[0].start_ms, words[-1].end_ms) if words else (self.start_ms, self.end_ms)

        def are_among(cues: Sequence[GuideCue], others: Sequence[GuideCue]) -> bool:
            over = (cue for cue in cues if cue.start_ms < end_ms and start_ms < cue.end_ms)
            return all(any(_alike(cue, other) for other in others) for cue in over)

        return words if are_among(earlier, guide) and are_among(guide, earlier) else None

    def own(self, words: Sequence[Word], by_ms: int = 0) -> list[Word]:
        """Of words for the whole entry, those of the part that is used."""
        if self.is_exact:
            return moved_words(words, by_ms, (-math.inf, math.inf))
        inside = (w for w in words if self.start_ms <= (w.start_ms + w.end_ms) / 2 + by_ms < self.end_ms)
        return moved_words(inside, by_ms, (self.start_ms, self.end_ms))


def unmatched(span: Span, matches: Sequence[Match]) -> list[Span]:
    """The parts that may hold speech and still have to be heard."""
    parts = (part(span, *times) for times in _between(span, matches) if times[1] - times[0] > SLIVER_MS)
    return [each for each in parts if np.abs(each.samples).max() > _SILENT * np.abs(span.samples).max()]


def part(span: Span, start_ms: int, end_ms: int) -> Span:
    first, last = (max(ms - span.start_ms, 0) * SAMPLES_PER_MS for ms in (start_ms, end_ms))
    return Span(max(start_ms, span.start_ms), span.samples[first:last])


def _between(span: Span, matches: Sequence[Match]) -> Iterator[tuple[int, int]]:
    edges = [
        span.start_ms,
        *sorted(ms for each in matches for ms in (each.start_ms, each.end_ms)),
        span.end_ms,
    ]
    return zip(edges[::2], edges[1::2], strict=True)


def _alike(cue: GuideCue, other: GuideCue) -> bool:
    apart_ms = max(abs(cue.start_ms - other.start_ms), abs(cue.end_ms - other.end_ms))
    return cue.text == other.text and apart_ms <= GUIDE_SLACK_MS


def _whole_words(words: Sequence[Word], start_ms: int, end_ms: int) -> tuple[int, int]:
    """An end that would cut a word, or a line that a model wrote as one, is moved in to a clause's end."""
    if not words:
        return start_ms, end_ms
    joints = [(a, b) for a, b in pairwise(words) if not (a.mandarin and a.mandarin == b.mandarin)]
    pauses = [(before.end_ms, after.start_ms) for before, after in joints if before.ends_clause]

    def is_joint(ms: int) -> bool:
        return any(before.end_ms - SLIVER_MS <= ms <= after.start_ms + SLIVER_MS for before, after in joints)

    if start_ms > words[0].start_ms + SLIVER_MS and not is_joint(start_ms):
        later = ((a + b) // 2 for a, b in pauses if start_ms < a)
        start_ms = next(later, max(start_ms, words[-1].end_ms))
    if end_ms < words[-1].end_ms - SLIVER_MS and not is_joint(end_ms):
        earlier = ((a + b) // 2 for a, b in reversed(pauses) if end_ms > b)
        end_ms = next(earlier, min(end_ms, words[0].start_ms))
    return start_ms, end_ms
