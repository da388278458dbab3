"""How far a file has got, for whoever asked to be told."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from jiboo.cue import Cue
from jiboo.recogniser import SAMPLES_PER_MS, Floats

# In the order in which they come. Only "recognising" always does.
Stage = Literal[
    "waiting for another run",
    "reading the picture",
    "fitting the guide",
    "recognising",
    "finding shot changes",
    "muxing",
    "burning",
]


@dataclass(frozen=True)
class Progress:
    source: Path
    stage: Stage
    done_ms: int  # of the file, by this stage
    total_ms: int | None
    cue: Cue | None = None  # the cue just made, if that is the news


OnProgress = Callable[[Progress], None]
OnNotice = Callable[[str], None]  # given a line for the user that is no file's result


def waiting(source: Path) -> Progress:
    return Progress(source, "waiting for another run", 0, None)


class Cancelled(BaseException):
    """Carries an exception from the caller's own callback past the handlers for a failing file."""


@dataclass
class Reporter:
    source: Path
    total_ms: int | None
    on_progress: OnProgress | None = None
    done_ms: int = 0

    def __call__(self, stage: Stage, done_ms: int, cue: Cue | None = None) -> None:
        self.done_ms = done_ms
        total_ms = self.total_ms and max(self.total_ms, done_ms)
        try:
            if self.on_progress:
                self.on_progress(Progress(self.source, stage, done_ms, total_ms, cue))
        except Exception as error:
            raise Cancelled(error) from error

    def following(self, stage: Stage, audio: Iterable[Floats]) -> Iterator[Floats]:
        samples = 0
        self(stage, 0)
        for block in audio:
            yield block
            samples += len(block)
            self(stage, samples // SAMPLES_PER_MS)
