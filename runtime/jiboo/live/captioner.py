"""Audio in as it happens, and cues out as soon as they are safe to show. Its only clock is the audio's.

Speech that is still going on is recognised again and again. Words become a cue at a pause, or when they fill
a line, and from then on they are only context for the words that follow. A slow recogniser leaves all that
to its aligner, and hears each cue's audio once.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import regex

from jiboo import breaks, numerals
from jiboo.cue import Cue
from jiboo.layout import PARTICLE
from jiboo.pairing import Pairing
from jiboo.pipeline import Pipeline
from jiboo.recogniser import SAMPLE_RATE, SAMPLES_PER_MS, Floats, Span, Word
from jiboo.recognisers import quickest
from jiboo.speech import PAD, WINDOW, SpanFinder, finite
from jiboo.timing import Timing
from jiboo.voices.turns import Turns

LOOK_MS = 190  # between two recognitions of open speech
ONSET_MS = 100  # a syllable that began later than this may not have been noticed yet
LONGEST_WAIT_MS = 400  # for a pause to prove itself, whatever the profile calls one
SETTLE_MS = 350  # of later audio, before a word in running speech is trusted
TURN_MS = 450  # of another voice, before it is believed
CONTEXT_MS = 1500  # of audio before the first word that is not in a cue yet
TIMELY_MS = 650  # a break that is further back than this costs 1 for each LATE_MS
LATE_MS = 50

_SYLLABLE = regex.compile(r"[- ]*[^- ]+")


class Captioner:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._profile = pipeline, pipeline.profile
        self._layout, self._timing = pipeline.layout(sparing=True), Timing(pipeline.profile, None)
        self._pause_ms = min(self._profile.utterance_pause_ms, LONGEST_WAIT_MS)
        self._pending: Sequence[Word] = ()
        self._done_ms = 0  # the speech before this is in cues
        self._look_ms = 0
        self._paused_ms: int | None = None  # when the silence after the pending words will be a pause
        self._restart(0)

    def _restart(self, samples: int) -> None:
        self._samples, self._rest = samples, np.empty(0, np.float32)
        self._listener, self._finder = self._pipeline.detector.listener(), SpanFinder(self.now_ms)

    def warm_up(self) -> None:
        """Load every model now, so that the first words do not wait for it."""
        self._pipeline.warm_up()
        if self._pipeline.separation.mode != "off":
            self._pipeline.separation.separator.speech(np.zeros(SAMPLE_RATE, np.float32))

    @property
    def now_ms(self) -> int:
        return self._samples // SAMPLES_PER_MS

    @property
    def partial(self) -> Cue | None:
        """The words that are not in a cue yet."""
        return self._layout.draft(self._pending) if self._pending else None

    @property
    def wants_look(self) -> bool:
        return self.now_ms >= self._look_ms

    @property
    def expects_cue(self) -> bool:
        """Whether a look now would probably make one."""
        return bool(self._pending) and self._paused_ms is not None and self.now_ms >= self._paused_ms

    def hear(self, samples: Floats) -> list[Cue]:
        """The cues of speech that the detector finds to have ended. Alone, this costs what a file does."""
        held = np.concatenate([self._rest, finite(samples)])
        whole, self._rest = np.split(held, [len(held) // WINDOW * WINDOW])
        if not len(whole):
            return []
        self._samples += len(whole)
        spans = self._finder.add(whole, self._listener.hear(whole))
        return [cue for span in spans for cue in self._commit(span, self._new_words(span), span.end_ms)]

    def look(self) -> list[Cue]:
        """Recognise the speech that is still open, for `partial` and for any cue that is ready."""
        if (span := self._finder.open_span()) is None:
            return []
        words = self._pending = self._new_words(span)
        self._look_ms, self._paused_ms = self.now_ms + LOOK_MS, None
        if not words:
            self._finder.forget(self.now_ms - 2 * CONTEXT_MS)
            self._finder.doubt()
            return []
        if getattr(self._pipeline.recogniser, "guesses_times", False):  # so only the detector can end a cue
            return []
        paused_ms = words[-1].end_ms + self._pause_ms
        if self.now_ms >= paused_ms:
            return self._commit(span, words, self.now_ms - ONSET_MS)
        if words[-1].end_ms <= self.now_ms - ONSET_MS:
            self._look_ms, self._paused_ms = min(self._look_ms, paused_ms), paused_ms
        count = self._ready(words)
        return self._commit(span, words[:count], words[count].start_ms, words[count:]) if count else []

    def skip(self, samples: int = 0) -> list[Cue]:
        """The audio breaks off, so all that has been heard becomes cues. It may go on `samples` later."""
        span = self._finder.open_span()
        cues = self._commit(span, self._new_words(span), self.now_ms) if span else []
        self._restart(self._samples + len(self._rest) + samples)
        return cues

    def _new_words(self, span: Span) -> list[Word]:
        heard = self._pipeline.words(span, quickly=True) if span.end_ms > self._done_ms + ONSET_MS else ()
        new = list(filter(None, (_after(word, self._done_ms) for word in heard)))
        return list(numerals.whole(self._pipeline.in_turns(span, new, Turns())))

    def _ready(self, words: Sequence[Word]) -> int:
        """How many of these words should not wait for the speaker to stop."""
        costs = breaks.costs(words, self._profile)
        places = [
            count
            for count in range(1, len(words))
            if words[count - 1].end_ms <= self.now_ms - SETTLE_MS
            and not words[count].roman.startswith(PARTICLE)
        ]
        for count in reversed(places):
            pause_ms = words[count].start_ms - words[count - 1].end_ms
            is_readable = words[count].start_ms - words[0].start_ms >= self._profile.min_duration_ms
            if pause_ms >= self._pause_ms or (pause_ms >= self._profile.comma_pause_ms and is_readable):
                return count
            if words[count].opens_turn and is_readable and words[count].start_ms <= self.now_ms - TURN_MS:
                return count
        if not places or self._layout.fits([replace(word, turn=0) for word in words]):
            return 0

        def cost(count: int) -> float:
            return costs[count] + max(0, self.now_ms - words[count - 1].end_ms - TIMELY_MS) / LATE_MS

        best = min((count for count in places if self._layout.fits(words[:count])), key=cost, default=0)
        # After a long wait there is more than one cue, and the layout divides them better.
        is_long_ago = not best or not self._layout.fits(words[best:])
        return places[-1] if is_long_ago else best

    def _commit(
        self, span: Span, words: Sequence[Word], quiet_until_ms: int, rest: Sequence[Word] = ()
    ) -> list[Cue]:
        self._pending = rest
        if not words:
            return []
        start_ms = max(self._done_ms, words[0].start_ms - PAD // SAMPLES_PER_MS)
        self._done_ms = words[-1].end_ms + min(max(0, quiet_until_ms - words[-1].end_ms) // 2, ONSET_MS)
        self._finder.forget(self._done_ms - CONTEXT_MS)
        if quickest(self._pipeline.recogniser) is not self._pipeline.recogniser:
            words = self._pipeline.words(_part(span, start_ms, self._done_ms)) or words
        spoken = list(self._pipeline.cleaned(words, Pairing(()), self._layout))
        starts = [*(cue.start_ms for cue in spoken[1:]), rest[0].start_ms if rest else None]
        return [
            self._timing.timed(cue, next_ms, lambda: quiet_until_ms)
            for cue, next_ms in zip(spoken, starts, strict=True)
        ]


def _part(span: Span, start_ms: int, end_ms: int) -> Span:
    first, last = (max(0, ms - span.start_ms) * SAMPLES_PER_MS for ms in (start_ms, end_ms))
    return Span(max(start_ms, span.start_ms), span.samples[first:last])


def _after(word: Word, done_ms: int) -> Word | None:
    """What is left of a word whose first characters may be in a cue already."""
    kept = tuple(each for each in word.characters if each.start_ms + each.end_ms > 2 * done_ms)
    if not kept:
        return None
    roman = word.roman
    if dropped := len(word.characters) - len(kept):
        roman = "".join(_SYLLABLE.findall(roman)[dropped:]).lstrip("- ")
    first = replace(kept[0], start_ms=max(kept[0].start_ms, done_ms))
    return replace(word, characters=(first, *kept[1:]), roman=roman, written="" if dropped else word.written)
