"""A pass over the audio that keeps when there was speech, and only a bounded sample of the sound."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from jiboo.recogniser import SAMPLE_RATE, Character, Floats, Recogniser, Span, Word
from jiboo.retiming.evidence import WINDOW_MS
from jiboo.speech import find_spans
from jiboo.workers import in_order

# Each call starts again at time 0, and yields pieces of audio with the probability of speech in each window.
Listen = Callable[[], Iterable[tuple[Floats, Floats]]]

SAMPLE_SPANS = 48  # at most, and at least half as many
SAMPLE_LENGTH = 6 * SAMPLE_RATE  # of each, so that the sample never takes more than 19 MB
BATCH = 4  # spans

Item = TypeVar("Item")


class Survey:
    def __init__(self, listen: Listen, recogniser: Recogniser) -> None:
        self._listen, self._recogniser = listen, recogniser
        self._sample: list[Span] = []
        self._heard: dict[int, list[Character]] = {}  # by the start of their span
        self._ends: dict[int, int] = {}  # up to where each of those spans was heard
        activity, times, stride = bytearray(), [], 1

        def noted() -> Iterator[tuple[Floats, Floats]]:
            for samples, speech in listen():
                activity.extend(speech.astype(np.float32).tobytes())
                yield samples, speech

        for number, span in enumerate(find_spans(noted())):
            times.append((span.start_ms, span.end_ms))
            if number % stride == 0:
                self._sample.append(Span(span.start_ms, span.samples[:SAMPLE_LENGTH].copy()))
            if len(self._sample) > SAMPLE_SPANS:
                self._sample, stride = self._sample[::2], 2 * stride
        self.activity: Floats = np.frombuffer(activity, np.float32)
        self.spans: NDArray[np.int64] = np.array(times, np.int64).reshape(-1, 2)

    @property
    def heard(self) -> list[Character]:
        return [character for start_ms in sorted(self._heard) for character in self._heard[start_ms]]

    def corrected_activity(self) -> Floats:
        """Where it has listened, the recogniser has half of the say: it is not fooled by music or a crowd."""
        activity = self.activity.copy()
        for start_ms, end_ms in self._ends.items():
            activity[start_ms // WINDOW_MS : end_ms // WINDOW_MS] /= 2
        spoken = np.zeros_like(activity)
        for character in self.heard:
            spoken[character.start_ms // WINDOW_MS + 1 : character.end_ms // WINDOW_MS + 1] = 0.5
        return activity + spoken

    def hear_sample(self, enough: Callable[[], bool]) -> bool:
        """Recognise the sample a few spans at a time, from all over the file, until that is `enough`."""
        sample = scattered(self._sample)
        for first in range(0, len(sample), BATCH):
            self._hear(sample[first : first + BATCH])
            if enough():
                return True
        return False

    def hear_again(self, wanted: Sequence[int], most_ms: int) -> bool:
        """In another pass, recognise the spans with these numbers, or a spread of them. Were any new?"""
        new = [(start, end) for start, end in self.spans[wanted].tolist() if self._ends.get(start) != end]
        spans = np.array(scattered(new), np.int64).reshape(-1, 2)
        starts = set(spans[np.cumsum(spans[:, 1] - spans[:, 0]) <= most_ms, 0].tolist())
        if starts:
            self._hear(span for span in find_spans(self._listen()) if span.start_ms in starts)
        return bool(starts)

    def _hear(self, spans: Iterable[Span]) -> None:
        with closing(in_order(self._recognise, ((span,) for span in spans))) as heard:
            for span, words in heard:
                self._heard[span.start_ms] = [character for word in words for character in word.characters]
                self._ends[span.start_ms] = span.end_ms

    def _recognise(self, span: Span) -> tuple[Span, tuple[Word, ...]]:
        # With the guide, the recogniser would lean towards the very words that are on trial.
        return span, self._recogniser.recognise([span], [()])[0].words


def scattered(items: Sequence[Item]) -> list[Item]:
    """In an order of which any first few are spread evenly: by multiples of the golden ratio."""
    return [items[at] for at in np.argsort((np.arange(len(items)) + 1) * (5**0.5 - 1) / 2 % 1)]
