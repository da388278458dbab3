"""A session's files, which grow by a cue at a time and are whole after each."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from jiboo import formats
from jiboo.cue import Cue
from jiboo.document import GROWING, GROWN, Document, Entry, cue_line, ending, opening
from jiboo.errors import OutputError
from jiboo.live.events import Notice
from jiboo.outputs import OutputSet
from jiboo.records import Record, Target


class _ChangedError(Exception):
    """Someone else has written, moved or removed this file."""


@dataclass
class _File:
    """It is opened for each write, so that no program is ever kept from it."""

    path: Path
    size: int = 0  # without the tail
    tail: bytes = b""  # which each write replaces
    hashed: "hashlib._Hash" = field(default_factory=hashlib.sha256)
    digests: dict[int, str] = field(default_factory=dict)

    def check(self) -> None:
        try:
            with self.path.open("rb") as file:
                is_ours = self.size and file.seek(0, os.SEEK_END) == self.size + len(self.tail)
                file.seek(self.size)
                is_ours = is_ours and file.read() == self.tail
        except FileNotFoundError:
            is_ours = not self.size
        if not is_ours:
            raise _ChangedError(self.path)

    def grown(self, more: bytes, tail: bytes = b"") -> "_File":
        """It is left as it was if this fails."""
        with self.path.open("r+b" if self.size else "xb", buffering=0) as file:
            try:
                file.seek(self.size)
                left = memoryview(more + tail)
                while left:
                    left = left[file.write(left) :]
            except OSError:
                file.close()
                self.restore()
                raise
        (hashed := self.hashed.copy()).update(more)
        return replace(self, size=self.size + len(more), tail=tail, hashed=hashed)

    def restore(self) -> None:
        with suppress(OSError):
            if not self.size:
                self.path.unlink()
                return
            with self.path.open("r+b") as file:
                file.seek(self.size)
                file.write(self.tail)
                file.truncate()


class Transcript:
    def __init__(self, folder: Path, stem: str, blank: Document, targets: Mapping[str, Target]) -> None:
        """`blank` has no cues, and "live" among its added fields."""
        self._folder, self._stem, self._blank, self._targets = folder, stem, blank, targets
        self._unsaved: list[Entry] = []
        self._is_synced, self._fault = True, ""
        self.cues = 0
        self.written: list[Path] = []
        try:
            self._begin()
        except OSError as error:
            raise OutputError(f"{folder}: cannot be written ({error.strerror})") from error

    @property
    def json(self) -> Path:
        return self._json.path

    def add(self, cue: Cue) -> list[Notice]:
        """A cue that cannot be saved now is saved with the next, since captions on air must go on."""
        self.cues += 1
        self._unsaved.append(Entry(self.cues, cue))
        return self._save()

    def sync(self) -> None:
        """Against a power cut. A write already outlives the process."""
        if not self._is_synced:
            self._is_synced = True
            for each in (*self._files.values(), self._json):
                with suppress(OSError), each.path.open("r+b") as file:
                    os.fsync(file.fileno())

    def discard_if_empty(self) -> None:
        """A session that failed before its first cue did not hear that there was no speech."""
        with suppress(OSError, _ChangedError):
            self._json.check()
            if not self.cues:
                self.written.remove(self.json)
                self.json.unlink()

    def close(self) -> None:
        if self._unsaved:
            self._save()
        with suppress(OSError, _ChangedError):
            self._json.check()
            with self.json.open("r+b") as file:
                file.seek(opening(self._blank).index(GROWING))
                file.write(GROWN)
        self._is_synced = False
        self.sync()
        if self._unsaved:
            raise OutputError(f"{self._fault}; the last {len(self._unsaved)} cue(s) were not saved")

    def _begin(self) -> None:
        """Take the first stem that no file has."""
        self._folder.mkdir(parents=True, exist_ok=True)
        for version in count(1):
            names = OutputSet(self._folder, self._stem if version == 1 else f"{self._stem}.v{version}")
            if not any(os.path.lexists(names.path(suffix)) for suffix in self._targets):
                with suppress(FileExistsError):
                    self._json = _File(names.json).grown(opening(self._blank), ending({}))
                    break
        self._files = {suffix: _File(names.path(suffix)) for suffix in self._targets}
        self._is_empty = True
        self.written.append(self.json)

    def _save(self) -> list[Notice]:
        notices = []
        try:
            try:
                for file in (*self._files.values(), self._json):
                    file.check()
            except _ChangedError as changed:
                self._begin()
                notices.append(Notice("files", f"{changed}: was changed, so later cues go to {self.json}"))
            self._append(self._unsaved)
        except OSError as error:
            was_failing = self._fault
            self._fault = f"{error.filename or self._folder}: cannot be written ({error.strerror})"
            return notices if was_failing else [Notice("files", f"{self._fault}; cues are kept until it can")]
        if self._fault:
            notices.append(Notice("files", f"{self.json}: all cues are saved again"))
        self._unsaved, self._fault, self._is_synced = [], "", False
        return notices

    def _append(self, entries: Sequence[Entry]) -> None:
        """To every file, or to none."""
        more, grown = replace(self._blank, entries=tuple(entries)), {}
        try:
            for suffix, file in self._files.items():
                target = self._targets[suffix]
                if digests := target.digests(more):
                    text = formats.render(target.format, more, target.view, first=len(file.digests) + 1)
                    grown[suffix] = replace(file.grown(text), digests=file.digests | digests)
            # The records let `render` tell an edit from what was written, however the session ends.
            records = {
                suffix: Record(self._targets[suffix], file.hashed.hexdigest(), file.digests).fields()
                for suffix, file in (self._files | grown).items()
                if file.size
            }
            lines = (cue_line(entry, self._is_empty and not at) for at, entry in enumerate(entries))
            self._json = self._json.grown(b"".join(lines), ending(records))
        except OSError:
            for suffix in grown:
                self._files[suffix].restore()
            raise
        self.written += [file.path for suffix, file in grown.items() if not self._files[suffix].size]
        self._files, self._is_empty = self._files | grown, False
