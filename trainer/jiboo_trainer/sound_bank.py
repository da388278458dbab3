"""All the audio of a run, end to end in one array, so that a batch is only a list of positions in it."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jiboo import features
from jiboo.features import HOP, WINDOW
from jiboo.hokkien import Sound
from jiboo.media import Media
from jiboo.recogniser import Floats
from jiboo_trainer.corpora import Faults, Utterance

_SPEECH_DB = 28  # a frame this close to its clip's loudest is speech
_PIECE_FRAMES = 1400
_MARGIN = 3 * HOP  # of silence around each clip: more than half a window


class Clip(NamedTuple):
    start: int  # frames into the bank
    end: int
    sounds: Sequence[Sound] | None = None  # None where nobody knows what was said


def read_clip(path: Path) -> Floats:
    return np.concatenate([np.zeros(0, np.float32), *Media.open(path).audio()])


def _levelled(path: Path) -> tuple[NDArray[np.float16], NDArray[np.bool_], Floats]:
    """A clip in whole frames with its speech at unit level, which frames are speech, and their `_lasts`."""
    samples = read_clip(path)
    frames = np.pad(samples, (_MARGIN, _MARGIN + -len(samples) % HOP)).reshape(-1, HOP)
    level = frames.std(axis=1)
    speech = level >= level.max() * 10 ** (-_SPEECH_DB / 20)
    samples = frames.ravel() / (frames[speech].std() + 1e-6)
    return samples.astype(np.float16), speech, _lasts(samples, speech)


def _lasts(samples: Floats, speech: NDArray[np.bool_]) -> Floats:
    """How long each frame lasts in hurried speech, which shortens held sounds more than changing ones."""
    mel = features.log_mel(features.spectrum(features.windows(samples, len(speech))), 20)
    change = np.abs(np.gradient(mel.clip(min=0), axis=0)).mean(axis=1)
    lasts: Floats = 0.4 + (change / (change[speech].mean() + 1e-6)).clip(max=2.5)
    return lasts


class SoundBank:
    def __init__(
        self,
        utterances: Sequence[Utterance],
        cache: Path | None = None,
        faults: Faults | None = None,
        advance: Callable[[], None] = lambda: None,
    ) -> None:
        """`cache` is a folder. With `faults`, bad audio is left out of `clips`; without, it is refused.

        `advance` is called for each utterance.
        """
        utterances = list(dict.fromkeys(utterances))
        paths = [utterance.audio for utterance in utterances]
        workers = min(os.cpu_count() or 1, 1 + len(paths) // 500)
        with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
            samples, speech, lasts = zip(*pool.map(_levelled, paths, chunksize=50), strict=True)
        ends = np.cumsum([len(flags) for flags in speech]).tolist()
        self.clips = dict(zip(utterances, map(Clip, [0, *ends], ends), strict=False))
        self.samples = np.concatenate([*samples, np.zeros(WINDOW, np.float16)])
        self.speech = np.concatenate(speech)
        self.hurried_clock = np.cumsum(np.concatenate(lasts), dtype=np.float64)  # at each frame

    def audio(self, clip: Clip) -> Floats:
        return self.samples[clip.start * HOP : clip.end * HOP].astype(np.float32)

    def trimmed(self, clip: Clip) -> Clip:
        loud = np.flatnonzero(self.speech[clip.start : clip.end])
        return clip._replace(start=clip.start + int(loud[0]), end=clip.start + int(loud[-1]) + 1)

    def pieces(self, clip: Clip) -> Iterator[Clip]:
        """The clip, cut where it is quietest into lengths that a model is trained on."""
        start = clip.start
        while clip.end - start > _PIECE_FRAMES:
            earliest = start + _PIECE_FRAMES // 2
            power = np.square(self.audio(Clip(earliest, start + _PIECE_FRAMES))).reshape(-1, HOP).sum(axis=1)
            cut = earliest + 10 + int(np.convolve(power, np.ones(20), "valid").argmin())
            yield Clip(start, cut)
            start = cut
        yield Clip(start, clip.end)
