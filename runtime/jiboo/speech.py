"""Finds the spans of a stream of audio that probably hold speech, with the Silero detector."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from jiboo.onnx import open_session
from jiboo.recogniser import SAMPLE_RATE, SAMPLES_PER_MS, Floats, Span

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

# Lengths are in samples.
WINDOW = 512  # the detector gives one probability for each
CONTEXT = 64  # and also reads this much of the window before
BATCH = 64 * WINDOW
PAD = 200 * SAMPLES_PER_MS
LONGEST = 14 * SAMPLE_RATE

# A span is a run of windows that may be speech, of which one at least is likely to be. Both
# thresholds are low: the recogniser can reject a span, but never hears what is left out here.
MAYBE = 0.07
LIKELY = 0.4

# The detector misses speech that is very quiet or very loud, so recent peaks are brought to one level.
TARGET_DB = -24.0
FLOOR_DB = -90.0
RELEASE_DB = 3.0 * WINDOW / SAMPLE_RATE  # for each window: 3 dB a second

_FRESH = np.zeros((1, 1, 128), np.float32)


class SpeechDetector:
    def __init__(self, model: Path) -> None:
        self._session = open_session(model)

    def spans(self, audio: Iterable[Floats]) -> Iterator[Span]:
        """Spans in order and without overlap. They do not depend on how `audio` is divided into blocks."""
        return find_spans(self.listen(audio))

    def listen(self, audio: Iterable[Floats]) -> Iterator[tuple[Floats, Floats]]:
        """The audio in batches, each with the probability of speech in each of its windows."""
        listener = self.listener()
        return ((batch, listener.hear(batch)) for batch in batches(audio))

    def listener(self) -> "Listener":
        return Listener(self._session)


class Listener:
    """The detector's memory of one stream."""

    def __init__(self, session: "InferenceSession") -> None:
        self._session = session
        self._hidden = self._cell = _FRESH
        self._context, self._peak_db = np.zeros(CONTEXT, np.float32), FLOOR_DB
        self._lately = np.empty(0, np.float32)
        self._room = BATCH

    def hear(self, samples: Floats) -> Floats:
        """The probability of speech in each window. Only the last samples of a stream may end inside one."""
        if len(samples) > (room := self._room):
            return np.concatenate([self.hear(samples[:room]), self.hear(samples[room:])])
        padded = np.concatenate([self._context, samples, np.zeros(-len(samples) % WINDOW, np.float32)])
        windows, self._peak_db = _level(
            sliding_window_view(padded, CONTEXT + WINDOW)[::WINDOW], self._peak_db
        )
        speech: Floats
        speech, self._hidden, self._cell = self._session.run(
            None, {"input": windows, "h": self._hidden, "c": self._cell}
        )
        self._context, self._lately = padded[-CONTEXT:], np.concatenate([self._lately, speech])[-8:]
        self._room = room - len(samples) or BATCH
        if self._room == BATCH and self._lately.max() < MAYBE:
            # The longer it has heard no speech, the later the detector notices the next.
            self._hidden = self._cell = _FRESH
        return speech


def batches(audio: Iterable[Floats]) -> Iterator[Floats]:
    batch, filled = np.empty(BATCH, np.float32), 0
    for block in audio:
        while len(block):
            taken = min(len(block), BATCH - filled)
            batch[filled : filled + taken] = block[:taken]
            block, filled = block[taken:], filled + taken
            if filled == BATCH:
                yield finite(batch)
                filled = 0
    if filled:
        yield finite(batch[:filled])


def finite(samples: Floats) -> Floats:
    """A copy without NaN or infinity, one of which would deafen the detector for the rest of the file."""
    return np.where(np.abs(samples) < 1e9, samples, np.float32(0))


def _level(windows: Floats, peak_db: float) -> tuple[Floats, float]:
    """The windows at the target level, and the peak to go on from."""
    centred = windows - windows.mean(axis=1, keepdims=True)
    power = np.einsum("ij,ij->i", centred, centred) / centred.shape[1]
    released = RELEASE_DB * np.arange(1, len(windows) + 1)
    peaks = np.maximum.accumulate(np.maximum(_decibels(power) + released, peak_db)) - released
    centred *= (10 ** ((TARGET_DB - peaks) / 20)).astype(np.float32)[:, None]
    return centred, float(peaks[-1])


def _decibels(power: Floats) -> Floats:
    return np.asarray(10 * np.log10(power + 10 ** (FLOOR_DB / 10)), np.float32)


def find_spans(heard: Iterable[tuple[Floats, Floats]]) -> Iterator[Span]:
    """Spans from consecutive pieces of audio, each with the probability of speech in its windows."""
    finder = SpanFinder()
    for samples, probabilities in heard:
        yield from finder.add(samples, probabilities)
    if last := finder.open_span():
        yield last


class SpanFinder:
    def __init__(self, start_ms: int = 0) -> None:
        self._start_ms = start_ms
        self._held = self._speech = np.empty(0, np.float32)  # from `_origin` on: audio and its probabilities
        self._origin = self._now = self._voiced_until = 0
        self._start: int | None = None  # of the open span
        self._likely = False

    def add(self, samples: Floats, probabilities: Floats) -> list[Span]:
        """The spans that end in this piece."""
        held = self._held = np.concatenate([self._held, samples])
        speech = np.concatenate([self._speech, probabilities])
        origin, now, start, likely = self._origin, self._now, self._start, self._likely
        spans = []
        for probability in probabilities.tolist():
            now += WINDOW
            if probability >= MAYBE:
                start = max(0, now - WINDOW - PAD) if start is None else start
                self._voiced_until, likely = now, likely or probability >= LIKELY
            if start is None:
                continue
            if now - self._voiced_until >= 2 * PAD:
                if likely:
                    spans.append(self._span(start, self._voiced_until + PAD))
                start, likely = None, False
            elif now + WINDOW - start > LONGEST:
                # Neither piece may be so short that the recogniser has no context.
                first, last = start + 5 * SAMPLE_RATE - origin, now - SAMPLE_RATE - origin
                cut = origin + first + _best_cut(held[first:last], speech.repeat(WINDOW)[first:last])
                if likely:
                    spans.append(self._span(start, cut))
                start = cut
        spent = max(0, (now - PAD if start is None else min(start, now - PAD)) - origin) // WINDOW
        self._held, self._speech, self._origin = (
            held[spent * WINDOW :],
            speech[spent:],
            origin + spent * WINDOW,
        )
        self._now, self._start, self._likely = now, start, likely
        return spans

    def open_span(self) -> Span | None:
        """The span that has not ended yet, as far as it goes."""
        if self._start is None or not self._likely:
            return None
        return self._span(self._start, self._voiced_until + PAD)

    def forget(self, before_ms: int) -> None:
        """Start the open span no earlier than this."""
        if self._start is not None:
            latest = min((before_ms - self._start_ms) * SAMPLES_PER_MS, self._voiced_until - WINDOW)
            self._start = max(self._start, latest)

    def doubt(self) -> None:
        """Judge the open span by what is left of it."""
        if self._start is not None:
            self._likely = bool((self._speech[(self._start - self._origin) // WINDOW :] >= LIKELY).any())

    def _span(self, first: int, last: int) -> Span:
        samples = self._held[first - self._origin : last - self._origin].copy()
        return Span(self._start_ms + first // SAMPLES_PER_MS, samples)


def _best_cut(samples: Floats, speech: Floats) -> int:
    """The middle of the best pause or, failing that, of the deepest dip between two syllables."""
    frame = 5 * SAMPLES_PER_MS
    power = np.square(samples[: len(samples) // frame * frame]).reshape(-1, frame).mean(axis=1)
    around = sliding_window_view(power, 41)
    # The short average finds the bottom of a dip, and the long one prefers a pause to a stop consonant.
    loudness = _decibels(around[:, 16:25].mean(axis=1)) + _decibels(around.mean(axis=1))
    middles = (np.arange(len(around)) + 20) * frame
    return int(middles[np.argmin(loudness + 20 * speech[middles])])
