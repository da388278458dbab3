"""The files behind a sound bank. They only grow, so what was decoded once is never decoded again."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jiboo.features import HOP, WINDOW
from jiboo.recogniser import Floats
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.locks import locked

_VERSION = 1  # of these files, and of how their sound is levelled
# By name, each array's type, its values in a frame, and the zeros that follow its last frame.
_ARRAYS = {"samples": (np.float16, HOP, WINDOW), "speech": (np.bool_, 1, 0), "clock": (np.float64, 1, 0)}


class Levelled(NamedTuple):
    samples: NDArray[np.float16]  # in whole frames, with silence at both ends
    speech: NDArray[np.bool_]  # for each frame
    lasts: Floats


class SoundStore:
    def __init__(self, cache: Path, name: str = "all") -> None:
        self._cache, self._folder = cache, cache / f"sound-{_VERSION}" / name
        self.places: dict[str, tuple[int, int]] = {}  # by key, the first frame and the one after the last
        self._frames = 0

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Other processes wait, and then find the work done."""
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with locked(self._folder):
                self._read_index()
                yield
        except OSError as error:
            raise TrainingError(f"{self._folder}: cannot be written ({error.strerror or error})") from error

    def _read_index(self) -> None:
        """It ends at whatever a kill or a deletion has left unfinished."""
        for name in (*_ARRAYS, "index"):
            (self._folder / name).touch()
        stored = min(
            ((self._folder / name).stat().st_size // np.dtype(kind).itemsize - tail) // width
            for name, (kind, width, tail) in _ARRAYS.items()
        )
        with (self._folder / "index").open("r+b") as index:
            listed = 0
            for line in index:
                try:
                    key, frames = json.loads(line)
                except ValueError:
                    break
                if not line.endswith(b"\n") or self._frames + frames > stored:
                    break
                self._place(key, frames)
                listed += len(line)
            index.truncate(listed)

    def _place(self, key: str, frames: int) -> None:
        self.places[key] = self._frames, self._frames + frames
        self._frames += frames

    def add(self, sounds: Iterable[tuple[str, Levelled]]) -> None:
        """The index is written last, so that it lists only what is on the disk."""
        lines = []
        with ExitStack() as stack:
            files = {name: stack.enter_context((self._folder / name).open("r+b")) for name in _ARRAYS}
            files["clock"].seek(8 * max(0, self._frames - 1))
            now = np.frombuffer(files["clock"].read(8) if self._frames else bytes(8))
            for name, (kind, width, _) in _ARRAYS.items():
                files[name].seek(self._frames * width * np.dtype(kind).itemsize)
            for key, sound in sounds:
                clock = np.cumsum(np.concatenate([now, sound.lasts]))[1:]
                for file, array in zip(files.values(), (sound.samples, sound.speech, clock), strict=True):
                    file.write(array.tobytes())
                now = clock[-1:]
                lines.append(json.dumps([key, len(clock)]) + "\n")
                self._place(key, len(clock))
            for name, (kind, _, tail) in _ARRAYS.items():
                files[name].write(np.zeros(tail, kind).tobytes())
                files[name].flush()
                os.fsync(files[name].fileno())
        with (self._folder / "index").open("ab") as index:
            index.write("".join(lines).encode())

    def arranged(self, keys: Sequence[str]) -> "SoundStore":
        """Just these sounds in this order, so that training does not depend on what else was ever decoded."""
        if list(self.places)[: len(keys)] == list(keys):
            store = copy(self)
            store._frames = self.places[keys[-1]][1] if keys else 0
            return store
        store = SoundStore(self._cache, hashlib.sha256("".join(keys).encode()).hexdigest()[:16])
        with store.opened():
            if rest := keys[len(store.places) :]:
                store.add(self._sounds(rest))
        return store

    def _sounds(self, keys: Iterable[str]) -> Iterator[tuple[str, Levelled]]:
        samples, speech, clock = map(self.array, _ARRAYS)
        for key in keys:
            start, end = self.places[key]
            lasts = np.diff(clock[start:end], prepend=clock[start - 1] if start else 0).astype(np.float32)
            yield key, Levelled(samples[start * HOP : end * HOP], speech[start:end], lasts)

    def array(self, name: str) -> NDArray[Any]:
        """Mapped, so processes share it. A write, which torch insists on being allowed, stays private."""
        kind, width, tail = _ARRAYS[name]
        shape = (self._frames * width + tail,)
        if not self._frames:
            return np.zeros(shape, kind)
        try:
            return np.asarray(np.memmap(self._folder / name, kind, "c", shape=shape))
        except OSError:  # the system will not promise a private copy of more than its memory
            return np.asarray(np.memmap(self._folder / name, kind, "r", shape=shape))
