"""From a recording or the microphone to what the acoustic model hears in it."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jiboo.ctc.emissions import AcousticModel, Emissions
from jiboo.errors import MediaError, UsageError
from jiboo.features import FRAME_MS
from jiboo.hokkien import FINALS, FIRST_FINAL, INITIALS
from jiboo.media import Media
from jiboo.recogniser import SAMPLE_RATE, Floats, Span
from jiboo.speech import LIKELY, WINDOW, SpeechDetector, finite

LONGEST_S = 120
PATIENCE_S = 10  # for the learner to begin
PAUSE_S = 2  # after speech, which ends an attempt


class Speech(NamedTuple):
    """A recording without its long pauses."""

    emissions: Emissions
    frames_ms: NDArray[np.int64]  # where each frame is in the recording

    def syllables(self) -> list[str]:
        """The likeliest sounds, with no regard to any sentence or word."""
        found, initial = [], ""
        for unit, _ in groupby(self.emissions.units.argmax(axis=1).tolist()):
            if unit >= FIRST_FINAL:
                found.append(initial + FINALS[unit - FIRST_FINAL])
                initial = ""
            elif unit:
                initial = INITIALS[unit - 1]
        return found


def hear(spans: Iterable[Span], model: AcousticModel) -> Speech | None:
    heard = [(model.listen(span.samples), span.start_ms) for span in spans]
    if not heard:
        return None
    emissions = Emissions(*map(np.concatenate, zip(*(each for each, _ in heard), strict=True)))
    frames_ms = [start_ms + FRAME_MS * np.arange(len(each.speech)) for each, start_ms in heard]
    return Speech(emissions, np.concatenate(frames_ms))


def _limited(audio: Iterable[Floats], name: object) -> list[Floats]:
    blocks, samples = [], 0
    for block in audio:
        blocks.append(block)
        if (samples := samples + len(block)) > LONGEST_S * SAMPLE_RATE:
            raise MediaError(f"{name}: is over {LONGEST_S // 60} minutes long; record one sentence at a time")
    return blocks


def recorded(path: Path) -> list[Floats]:
    with closing(Media.open(path).audio()) as audio:
        return _limited(audio, path)


def given(samples: Floats) -> list[Floats]:
    if (array := np.asarray(samples)).ndim != 1 or array.dtype.kind != "f":
        raise UsageError("samples must be one row of floats from -1 to 1, at 16 kHz")
    return _limited([array.astype(np.float32)], "the recording")


def microphone(choice: str) -> Generator[Floats, None, None]:
    from jiboo.live.connection import Dropped
    from jiboo.live.inflow import Inflow
    from jiboo.live.microphone import Microphone

    source = Microphone(choice, None, wait=False)
    try:
        with closing(source.pieces(Inflow(can_wait=False))) as pieces:
            yield from (piece.samples for piece in pieces)
    except Dropped as cause:
        raise MediaError(f"{source.name}: {cause}") from cause


def until_pause(audio: Iterable[Floats], detector: SpeechDetector) -> Iterator[Floats]:
    """Ends once the learner has stopped, or has not begun."""
    listener, held = detector.listener(), np.empty(0, np.float32)
    now, deadline = 0, PATIENCE_S * SAMPLE_RATE
    for block in audio:
        held = np.concatenate([held, finite(block)])
        while len(held) >= WINDOW:
            window, held, now = held[:WINDOW], held[WINDOW:], now + WINDOW
            if now > min(deadline, LONGEST_S * SAMPLE_RATE):
                return
            if listener.hear(window)[0] >= LIKELY:
                deadline = now + PAUSE_S * SAMPLE_RATE
            yield window
