"""All the audio of a run, end to end in one array, so that a batch is only a list of positions in it."""

import hashlib
import os
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, nullcontext, suppress
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jiboo import features
from jiboo.features import FRAME_MS, HOP
from jiboo.hokkien import Sound
from jiboo.recogniser import Floats
from jiboo.workers import usable_cores
from jiboo_trainer.corpora import Faults, Utterance
from jiboo_trainer.corpora.audio import by_file, cut, size
from jiboo_trainer.corpora.checks import silent, too_wordy
from jiboo_trainer.sound_store import Levelled, SoundStore

_SPEECH_DB = 28  # a frame this close to its clip's loudest is speech
_PIECE_FRAMES = 1400
_MARGIN = 3 * HOP  # of silence around each clip: more than half a window
_SPECTRUM_FRAMES = 6000  # at once; an hour's would take gigabytes
_JOB = 200  # utterances that are decoded, and then saved, together
_CLIP_BYTES = 2**18  # a long recording counts as the clips that it would make
_WORTH_A_WORKER = 500
_MOST_WORKERS = 8  # each holds an episode's speech

_Decoded = list[tuple[Utterance, Levelled | str]]


class Clip(NamedTuple):
    start: int  # frames into the bank
    end: int
    sounds: Sequence[Sound] | None = None  # None where nobody knows what was said


def _levelled(utterance: Utterance, samples: Floats) -> Levelled | str:
    """In whole frames, with its speech at unit level."""
    if cause := silent(utterance, samples):
        return cause
    frames = np.pad(samples, (_MARGIN, _MARGIN + -len(samples) % HOP)).reshape(-1, HOP)
    level = frames.std(axis=1)
    speech = level >= level.max() * 10 ** (-_SPEECH_DB / 20)
    samples = frames.ravel() / (frames[speech].std() + 1e-6)
    return Levelled(samples.astype(np.float16), speech, _lasts(samples, speech))


def _lasts(samples: Floats, speech: NDArray[np.bool_]) -> Floats:
    """How long each frame lasts in hurried speech, which shortens held sounds more than changing ones."""
    pieces = np.array_split(features.windows(samples, len(speech)), 1 + len(speech) // _SPECTRUM_FRAMES)
    mel = np.concatenate([features.log_mel(features.spectrum(piece), 20) for piece in pieces])
    change = np.abs(np.gradient(mel.clip(min=0), axis=0)).mean(axis=1)
    lasts: Floats = 0.4 + (change / (change[speech].mean() + 1e-6)).clip(max=2.5)
    return lasts


def _decode(files: Sequence[Sequence[Utterance]]) -> _Decoded:
    sounds = {
        utterance: sound if isinstance(sound, str) else _levelled(utterance, sound)
        for file in files
        for utterance, sound in cut(file)
    }
    return [(utterance, sounds[utterance]) for utterance in chain(*files)]


def _decoded(utterances: Sequence[Utterance]) -> Generator[_Decoded, None, None]:
    jobs: list[list[list[Utterance]]] = []
    count = _JOB
    for file in by_file(utterances):
        if count >= _JOB:
            jobs.append([])
            count = 0
        jobs[-1].append(file)
        count += max(len(file), size(file[0].audio) // _CLIP_BYTES)
    workers = min(usable_cores(), _MOST_WORKERS, len(jobs), 1 + len(utterances) // _WORTH_A_WORKER)
    if workers <= 1:
        yield from map(_decode, jobs)
        return
    pool = ProcessPoolExecutor(workers, get_context("spawn"))
    try:
        yield from pool.map(_decode, jobs)
    finally:
        pool.shutdown(cancel_futures=True)


def _key(utterance: Utterance) -> str:
    """Like make and rsync, this trusts a file whose place, size and time are as they were."""
    stamp = None
    with suppress(OSError):  # decoding will say why
        status = utterance.audio.stat()
        stamp = status.st_size, status.st_mtime_ns
    sound = os.path.abspath(utterance.audio), stamp, utterance.start_ms, utterance.end_ms, utterance.feeds  # noqa: PTH100
    return hashlib.sha256(ascii(sound).encode()).hexdigest()[:24]


def _fill(store: SoundStore, keys: Mapping[Utterance, str], advance: Callable[[], None]) -> dict[str, str]:
    """Decode what the store lacks. Gives, by key, why any could not be."""
    causes: dict[str, str] = {}
    with store.opened():
        wanted = {key: utterance for utterance, key in keys.items() if key not in store.places}
        for _ in range(len(keys) - len(wanted)):
            advance()
        with closing(_decoded(list(wanted.values()))) as jobs:
            for job in jobs:
                store.add((keys[each], sound) for each, sound in job if not isinstance(sound, str))
                causes |= {keys[each]: sound for each, sound in job if isinstance(sound, str)}
                for _ in job:
                    advance()
    return causes


class SoundBank:
    def __init__(
        self,
        utterances: Sequence[Utterance],
        cache: Path | None = None,
        faults: Faults | None = None,
        advance: Callable[[], None] = lambda: None,
    ) -> None:
        """`cache` is a folder; without one, all is held in memory. `advance` is called for each utterance.

        With `faults`, bad audio is left out of `clips`. Without, it is refused.
        """
        found = Faults() if faults is None else faults
        keys = {utterance: _key(utterance) for utterance in chain(*by_file(utterances))}
        with nullcontext(cache) if cache else TemporaryDirectory() as folder:
            store = SoundStore(Path(folder))
            causes = _fill(store, keys, advance)
            store = store.arranged([key for key in dict.fromkeys(keys.values()) if key not in causes])
            self._store = store if cache else None
            self._map(store.array if cache else lambda name: store.array(name).copy())
        self.clips: dict[Utterance, Clip] = {}
        for utterance in utterances:
            clip = Clip(*store.places.get(keys[utterance], (0, 0)))
            length_ms = (clip.end - clip.start - 2 * _MARGIN // HOP) * FRAME_MS
            if cause := causes.get(keys[utterance]) or too_wordy(utterance, length_ms):
                found.add(utterance, cause)
            else:
                self.clips[utterance] = clip
        found.heard.update(utterances)
        if faults is None:
            found.settle()

    def _map(self, array: Callable[[str], NDArray[Any]]) -> None:
        self.samples: NDArray[np.float16] = array("samples")
        self.speech: NDArray[np.bool_] = array("speech")
        self.hurried_clock: NDArray[np.float64] = array("clock")  # at each frame

    def __getstate__(self) -> dict[str, Any]:
        """A data loader's worker maps the files again, and is not sent their contents."""
        return {"clips": self.clips, "_store": self._store} if self._store else vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._store:
            self._map(self._store.array)

    def audio(self, clip: Clip) -> Floats:
        return self.samples[clip.start * HOP : clip.end * HOP].astype(np.float32)

    def trimmed(self, clip: Clip) -> Clip:
        loud = np.flatnonzero(self.speech[clip.start : clip.end])
        return clip._replace(start=clip.start + int(loud[0]), end=clip.start + int(loud[-1]) + 1)

    def pieces(self, clip: Clip, most_frames: int = _PIECE_FRAMES) -> Iterator[Clip]:
        """The clip, cut where it is quietest into lengths that a model is trained on."""
        start, frames = clip.start, min(most_frames, _PIECE_FRAMES)
        while clip.end - start > frames:
            earliest = start + frames // 2
            power = np.square(self.audio(Clip(earliest, start + frames))).reshape(-1, HOP).sum(axis=1)
            quietest = earliest + 10 + int(np.convolve(power, np.ones(20), "valid").argmin())
            yield Clip(start, quietest)
            start = quietest
        yield Clip(start, clip.end)
