"""Any writer as a recogniser for a language that has no aligner.

Where the writer gives no times, its letters are spread evenly over the part of the audio that has a voice.
"""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from jiboo.glossary import Glossary
from jiboo.lines import cuts, has_words
from jiboo.pack import Pack
from jiboo.recogniser import SAMPLES_PER_MS, Character, GuideCue, Hypothesis, Span, Word
from jiboo.whisper.inventions import invented
from jiboo.whisper.text import unspoken
from jiboo.whisper.writer import Stamp, Writer, Writing

STEP_MS = 10
VOICED_SHARE = 0.3  # of the way from a span's quiet level to its loud one, in decibels
LEAST_PAUSE_MS = 200  # a shorter silence is part of a word
FASTEST_MS = 20  # for each letter; more text than that was made up

_GRAPHEME = regex.compile(r"\X")
_CLAUSE_END = regex.compile(r"[\p{Term}…—]\W*$")


class _Letter(NamedTuple):
    text: str
    stamp: int  # the number of the stamp that it is from


class UnalignedRecogniser:
    guesses_times = True

    def __init__(self, writer: Writer, pack: Pack, glossary: Glossary | None = None) -> None:
        self.writer, self.language, self.takes_guide = writer, pack.language, writer.takes_guide
        self.unreadable_terms = [term.text for term in glossary.terms] if glossary else []

    def recognise(self, spans: Sequence[Span], guides: Sequence[Sequence[GuideCue]]) -> list[Hypothesis]:
        return [
            Hypothesis(tuple(word for part in self._parts(span) for word in self._words(part, guide)))
            for span, guide in zip(spans, guides, strict=True)
        ]

    def _parts(self, span: Span) -> Iterator[Span]:
        """None is longer than the writer can take. Each cut is at the quietest moment near the middle."""
        levels = _levels(span)
        if span.end_ms - span.start_ms <= self.writer.longest_ms or len(levels) < 4:
            yield span
            return
        around = np.convolve(levels, np.ones(LEAST_PAUSE_MS // STEP_MS), "same")
        at_ms = STEP_MS * (len(levels) // 4 + int(around[len(levels) // 4 : 3 * len(levels) // 4].argmin()))
        before, after = np.split(span.samples, [at_ms * SAMPLES_PER_MS])
        yield from self._parts(Span(span.start_ms, before))
        yield from self._parts(Span(span.start_ms + at_ms, after))

    def _words(self, span: Span, guide: Sequence[GuideCue]) -> Iterator[Word]:
        if not (voiced := _voiced(span)).size:
            return
        over = (cue.text for cue in guide if cue.start_ms < span.end_ms and span.start_ms < cue.end_ms)
        stamps = _stamps(self.writer.write(span.samples, " ".join(over)), span)
        letters = _spoken(stamps)
        text = "".join(letter.text for letter in letters)
        if not has_words(text) or len(letters) * FASTEST_MS > span.end_ms - span.start_ms:
            return
        timed = list(_timed(letters, stamps, voiced, span))
        starts = {at for at, _ in cuts(text)}
        offsets = np.cumsum([0, *(len(letter.text) for letter in letters)]).tolist()
        edges = [0, *(number for number, at in enumerate(offsets) if at in starts), len(letters)]
        for start, stop in pairwise(edges):
            written = text[offsets[start] : offsets[stop]]
            said = tuple(_with_marks([each for each in timed[start:stop] if not each.text.isspace()]))
            is_last, gap = _CLAUSE_END.search(written) is not None, " " * written[-1].isspace()
            yield Word(said, "", is_last, written=" ".join(written.split()), gap=gap)


def _stamps(writing: Writing, span: Span) -> Sequence[Stamp]:
    whole = Stamp(writing.text, 0, span.end_ms - span.start_ms, math.exp(min(writing.score, 0)))
    return [each._replace(text=unicodedata.normalize("NFC", each.text)) for each in writing.stamps or [whole]]


def _spoken(stamps: Sequence[Stamp]) -> list[_Letter]:
    text = "".join(stamp.text for stamp in stamps)
    owners = [number for number, stamp in enumerate(stamps) for _ in stamp.text]
    dropped = {at for start, stop in (*unspoken(text), *invented(text)) for at in range(start, stop)}
    kept = [at for at in range(len(text)) if at not in dropped]
    found = _GRAPHEME.finditer("".join(text[at] for at in kept))
    return [_Letter(letter[0], owners[kept[letter.start()]]) for letter in found]


def _timed(
    letters: Sequence[_Letter], stamps: Sequence[Stamp], voiced: NDArray[np.int64], span: Span
) -> Iterator[Character]:
    """In order and within the span. Whisper counts a pause with a word beside it, and this does not."""
    done = 0
    for number, own in groupby(letters, lambda letter: letter.stamp):
        texts, stamp = [letter.text for letter in own], stamps[number]
        first, last = np.searchsorted(voiced, [stamp.start_ms, stamp.end_ms]).tolist()
        first = max(first, done)
        done = max(first, last)
        shares = np.cumsum([0, *map(has_words, texts)])
        edges = (first + (done - first) * shares // max(1, shares[-1])).tolist()
        for text, (start, stop) in zip(texts, pairwise(edges), strict=True):
            start_ms = int(voiced[start]) if start < len(voiced) else int(voiced[-1]) + STEP_MS
            end_ms = int(voiced[stop - 1]) + STEP_MS if stop > start else start_ms
            yield Character(
                text, span.start_ms + start_ms, span.start_ms + end_ms, round(stamp.confidence, 2)
            )


def _with_marks(word: Sequence[Character]) -> Iterator[Character]:
    """Punctuation takes no time, and keeps to its own side of a pause."""
    letters = [each for each in word if has_words(each.text)] or word
    for each in word:
        at_ms = min(max(each.start_ms, letters[0].start_ms), letters[-1].end_ms)
        yield each if has_words(each.text) else replace(each, start_ms=at_ms, end_ms=at_ms)


def _levels(span: Span) -> NDArray[np.float64]:
    step = STEP_MS * SAMPLES_PER_MS
    frames = span.samples[: len(span.samples) // step * step].reshape(-1, step).astype(np.float64)
    levels: NDArray[np.float64] = 10 * np.log10((frames**2).mean(axis=1) + 1e-12)
    return levels


def _voiced(span: Span) -> NDArray[np.int64]:
    """The time in the span of each step that is not in a pause."""
    if not (levels := _levels(span)).size:
        return np.empty(0, np.int64)
    quiet, loud = np.percentile(levels, [5, 95])
    steps = np.flatnonzero(levels >= loud - (1 - VOICED_SHARE) * min(loud - quiet, 45))
    runs = np.split(steps, np.flatnonzero(np.diff(steps) > LEAST_PAUSE_MS // STEP_MS) + 1)
    return np.concatenate([STEP_MS * np.arange(run[0], run[-1] + 1) for run in runs])
