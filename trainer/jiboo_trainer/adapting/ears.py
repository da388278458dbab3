"""What a pack's model hears in each line, kept on disk so that it listens only once."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from jiboo.ctc.emissions import FRAMES_PER_STEP, Emissions
from jiboo.hokkien import TONES, UNITS
from jiboo.pack import Pack
from jiboo.recogniser import Floats
from jiboo.workers import in_order
from jiboo_trainer.corpora import Utterance
from jiboo_trainer.ctc_teachers import PackedModel, Teacher
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.sound_bank import SoundBank

_VERSION = 1
TOGETHER = 64  # lines, which are saved at once and fill several of a large model's windows
_WIDTH = UNITS + TONES + FRAMES_PER_STEP


class Ears:
    def __init__(self, pack: Pack, bank: SoundBank, cache: Path, device: torch.device) -> None:
        self._folder, self._bank, self._device = pack.folder, bank, device
        self._path = cache / f"heard-{_VERSION}-{pack.component('recogniser').sha256[:16]}.sqlite"

    def groups(
        self, lines: Sequence[Utterance], is_late: Callable[[], bool] = lambda: False
    ) -> Iterator[list[Emissions]]:
        """Of some lines at a time. Once it `is_late`, they end at the next that it has not heard before."""
        for at in range(0, len(lines), TOGETHER):
            clips = [self._bank.audio(self._bank.clips[line]) for line in lines[at : at + TOGETHER]]
            keys = [hashlib.sha256(clip.tobytes()).digest()[:16] for clip in clips]
            with self._database() as database:
                query = f"SELECT key, steps FROM heard WHERE key IN ({','.join('?' * len(keys))})"
                known = dict(database.execute(query, keys))
                if wanted := {key: clip for key, clip in zip(keys, clips, strict=True) if key not in known}:
                    if at and is_late():
                        return
                    new = dict(zip(wanted, map(_packed, self._listen(list(wanted.values()))), strict=True))
                    database.executemany("INSERT OR IGNORE INTO heard VALUES (?, ?)", new.items())
                    known |= new
            yield [_unpacked(known[key]) for key in keys]

    def hear(self, lines: Sequence[Utterance]) -> Iterator[Emissions]:
        return (emissions for group in self.groups(lines) for emissions in group)

    @cached_property
    def _teacher(self) -> Teacher:
        return Teacher(str(self._folder), self._device)

    def _listen(self, clips: list[Floats]) -> list[Emissions]:
        listener = self._teacher.listener
        if isinstance(listener, PackedModel):  # which alone keeps to one thread
            return [heard for (heard,) in in_order(listener.listen, (([clip],) for clip in clips))]
        return listener.listen(clips)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS heard (key BLOB PRIMARY KEY, steps BLOB)")
                yield database
        except sqlite3.Error as error:
            raise TrainingError(f"{self._path}: {error}; if it is damaged, delete it") from error


def _packed(heard: Emissions) -> bytes:
    steps = np.hstack([heard.units, heard.tones, heard.speech.reshape(-1, FRAMES_PER_STEP)])
    return steps.astype(np.float16).tobytes()


def _unpacked(stored: bytes) -> Emissions:
    steps = np.frombuffer(stored, np.float16).reshape(-1, _WIDTH)
    units, tones, speech = (part.astype(np.float32) for part in np.hsplit(steps, [UNITS, UNITS + TONES]))
    return Emissions(units, tones, speech.ravel())
