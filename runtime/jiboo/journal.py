"""What has been worked out so far about a long file, so that a run that is cut short need not repeat it.

The next run goes through the same steps and takes each answer from here, so it writes what the first would
have. A line is a checksum, a key and a value. The first line says what they all depend on.
"""

import hashlib
import os
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import IO, Any, TypeVar

from jiboo import __version__, atomic, plain
from jiboo.errors import OutputError

FORMAT_VERSION = 1
SHORTEST_MS = 60_000  # a shorter file is simply begun again

_SYNC_EVERY_S = 5.0  # the most that a power cut loses

T = TypeVar("T")


class Journal:
    """As it is first made, it remembers nothing. Several threads may use one."""

    def __init__(self) -> None:
        self._known: dict[str, bytes] = {}
        self._file: IO[bytes] | None = None
        self._check: Callable[[], None] = lambda: None
        self._lock = threading.Lock()
        self._synced = monotonic()

    def __contains__(self, key: str) -> bool:
        return key in self._known

    def remembered(self, key: str, kind: Any, work: Callable[[], T]) -> T:
        """What `work` gives, which is of the type `kind`, or what it gave an earlier run."""
        self._check()
        if key in self._known:
            with suppress(ValueError):
                known: T = plain.load(kind, self._known[key])
                return known
        value = work()
        if self._file:
            self._append(_line(key, plain.dump(value).encode()))
        return value

    def _append(self, line: bytes) -> None:
        with self._lock, suppress(OSError):  # a full disk only means doing it again
            if self._file:
                self._file.write(line)
                if monotonic() > self._synced + _SYNC_EVERY_S:
                    self._synced = monotonic()
                    os.fsync(self._file.fileno())


def place(folder: Path, source: Path) -> Path:
    return folder / f"{zlib.crc32(os.fsencode(source.name)):08x}.journal"


@contextmanager
def opened(path: Path, basis: object, check: Callable[[], None]) -> Iterator[Journal]:
    """One that was kept on another `basis` is forgotten. `check` is called at each step, and may raise."""
    journal, head = Journal(), _head(basis)
    journal._known, journal._check = _read(path, head), check
    with suppress(OSError, OutputError):
        # A new file, since the old one may end in half a line, or be another user's.
        atomic.write_all({path: head + b"".join(_line(*each) for each in journal._known.items())})
        journal._file = path.open("ab", buffering=0)
    try:
        yield journal
    finally:
        with journal._lock, suppress(OSError):
            file, journal._file = journal._file, None
            if file:
                file.close()
                if path.stat().st_size == len(head):
                    path.unlink()


def is_begun(path: Path, basis: object) -> bool:
    return bool(_read(path, _head(basis)))


def discard(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _head(basis: object) -> bytes:
    digest = hashlib.sha256(plain.dump([__version__, basis]).encode()).hexdigest()
    return f"jiboo journal {FORMAT_VERSION} {digest}\n".encode()


def _line(key: str, value: bytes) -> bytes:
    entry = b"%s\t%s\n" % (key.encode(), value)
    return b"%08x\t%s" % (zlib.crc32(entry), entry)


def _read(path: Path, head: bytes) -> dict[str, bytes]:
    known = {}
    with suppress(OSError), path.open("rb") as file:
        for line in file if file.read(len(head)) == head else ():
            with suppress(ValueError):
                _, key, value = line.removesuffix(b"\n").split(b"\t")
                if _line(key.decode(), value) == line:
                    known[key.decode()] = value
    return known
