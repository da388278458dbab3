"""A stock Whisper's encoder, given several clips at a time.

It hears well only in the 30 seconds that it was trained on, which cost the same however little they hold.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from pathlib import Path
from typing import TypeVar

import ctranslate2
import numpy as np

from jiboo import allocation, features
from jiboo.ctc.emissions import FRAMES_PER_STEP, LONGEST_STEPS, frames_for, model_input
from jiboo.devices import CPU, Device
from jiboo.recogniser import Floats
from jiboo.whisper import engine
from jiboo.workers import usable_cores

WINDOW_FRAMES = LONGEST_STEPS * FRAMES_PER_STEP
FRAMES_PER_STATE = 2

T = TypeVar("T")


def in_windows(items: Iterable[T], samples: Callable[[T], Floats]) -> Iterator[list[T]]:
    """In order, as many at a time as a window holds."""
    window, room = list[T](), WINDOW_FRAMES
    for item in items:
        if (frames := frames_for(len(samples(item)))) > room and window:
            yield window
            window, room = [], WINDOW_FRAMES
        window.append(item)
        room -= frames
    if window:
        yield window


class Encoder:
    def __init__(self, folder: Path, device: Device = CPU, threads: int = 0) -> None:
        """It works on one window at a time, with every core unless `threads` says otherwise."""
        # Each layer's attention takes 180 MB. Getting that anew from the system would be 40% of the time.
        allocation.keep_freed_memory()
        with engine.loading(folder):
            self.whisper = ctranslate2.models.Whisper(
                str(folder), intra_threads=threads or usable_cores(), **device.ctranslate2
            )
        self.bands: int = self.whisper.n_mels

    def mel(self, samples: Floats) -> Floats:
        return model_input(samples, self.bands, frames_for(len(samples)))

    def encode(self, mels: Sequence[Floats]) -> tuple[ctranslate2.StorageView, list[Floats]]:
        """One window as the decoder takes it, and the [states, width] of each clip in it."""
        window = np.full((1, self.bands, WINDOW_FRAMES), features.SILENCE, np.float32)
        edges = [0, *accumulate(map(len, mels))]
        window[0, :, : edges[-1]] = np.concatenate(mels).T
        encoded = self.whisper.encode(ctranslate2.StorageView.from_array(window))
        states = np.array(encoded.to(ctranslate2.DataType.float32).to_device(ctranslate2.Device.cpu))[0]
        return encoded, [states[a // FRAMES_PER_STATE : b // FRAMES_PER_STATE] for a, b in pairwise(edges)]

    def states(self, clips: Iterable[Floats]) -> Iterator[Floats]:
        for window in in_windows(clips, lambda clip: clip):
            yield from self.encode(list(map(self.mel, window)))[1]
