"""Free decoding of clips on every core, and the time that it takes."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from typing import Generic, TypeVar

from jiboo.recogniser import SAMPLE_RATE, Floats
from jiboo.workers import in_order
from jiboo_trainer.evaluation.conditions import Condition
from jiboo_trainer.evaluation.listeners import Listener
from jiboo_trainer.progress import Reporter

_CLIPS_AT_ONCE = 200
_WARM_UP = 3 * SAMPLE_RATE

Result = TypeVar("Result")


@dataclass
class Decoded(Generic[Result]):
    heard: list[Result] = field(default_factory=list)
    audio_s: float = 0
    elapsed_s: float = 0
    processor_s: float = 0

    @property
    def real_time_factor(self) -> float:
        return self.elapsed_s / self.audio_s if self.audio_s else 0


def decode(
    hear: Callable[[Floats, str], Result],
    clips: Iterable[Floats],
    guides: Mapping[Condition, Sequence[str]],
    reporter: Reporter,
) -> dict[Condition, Decoded[Result]]:
    """Every clip under each condition. Reading audio and loading models are not timed."""
    results, waiting = {condition: Decoded[Result]() for condition in guides}, iter(clips)
    with reporter.steps("decoding", 0, sum(map(len, guides.values()))) as advance:
        while batch := list(islice(waiting, _CLIPS_AT_ONCE)):
            for condition, decoded in results.items():
                if not decoded.heard:  # parts of a recogniser load, or compile, when they are first used
                    hear(batch[0][:_WARM_UP], next(filter(None, guides[condition]), ""))
                jobs = zip(batch, guides[condition][len(decoded.heard) :], strict=False)
                started_s, used_s = time.perf_counter(), time.process_time()
                if isinstance(hear, Listener):
                    hear.expect(batch)
                with closing(in_order(hear, jobs)) as outcomes:
                    for heard in outcomes:
                        decoded.heard.append(heard)
                        advance()
                decoded.elapsed_s += time.perf_counter() - started_s
                decoded.processor_s += time.process_time() - used_s
                decoded.audio_s += sum(map(len, batch)) / SAMPLE_RATE
    return results
