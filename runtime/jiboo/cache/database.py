"""The cache's one SQLite file. Whatever goes wrong with it only means that something is not found."""

import os
import sqlite3
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

FORMAT_VERSION = 1
FILE_NAME = "speech.sqlite"
PATIENCE_S = 10.0  # with another process that holds the lock, and may have been suspended
# Room is made as a file begins, and seldom, since it takes a pass over all the keys.
CROWDED, ROOMY = 0.75, 0.7
_LAST = 2**62

_SCHEMA = f"""
    PRAGMA auto_vacuum = FULL;
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS recordings (
        recording INTEGER PRIMARY KEY AUTOINCREMENT, identity INTEGER UNIQUE, used INTEGER);
    CREATE TABLE IF NOT EXISTS entries (
        id INTEGER PRIMARY KEY AUTOINCREMENT, recording INTEGER, start_ms INTEGER,
        length_ms INTEGER, size INTEGER, used INTEGER, UNIQUE (recording, start_ms));
    CREATE TABLE IF NOT EXISTS contents (id INTEGER PRIMARY KEY, content BLOB);
    CREATE TABLE IF NOT EXISTS keys (
        code INTEGER, entry INTEGER, at INTEGER, PRIMARY KEY (code, entry)) WITHOUT ROWID;
    CREATE TRIGGER IF NOT EXISTS forget AFTER DELETE ON entries
        BEGIN DELETE FROM contents WHERE id = old.id; END;
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""
# The last two are a version that SQLite cannot read, or tables other than ours.
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_ERROR)


class Sighting(NamedTuple):
    """A key, in an entry."""

    code: int
    at: int
    entry: int
    recording: int
    start_ms: int


class Usage(NamedTuple):
    spans: int = 0
    recordings: int = 0
    speech_ms: int = 0


class Database:
    """As one recording sees it. For one thread at a time.

    Recordings are numbered as they first come, and none sees a later one's entries, so a rerun sees no more.
    """

    def __init__(self, folder: Path, limit_bytes: int, identity: int | None = None) -> None:
        self.path, self._limit, self._identity = folder / FILE_NAME, limit_bytes, identity
        self._recording = _LAST
        self._connection: sqlite3.Connection | None = None
        self._may_start_again = True
        self._open()

    def sightings(self, keys: Collection[int], before_ms: int) -> list[Sighting]:
        """In earlier recordings, and in this one up to a time."""
        rows = self._read(
            f"SELECT {', '.join(Sighting._fields)} FROM json_each(?) AS sought "
            "CROSS JOIN keys ON keys.code = sought.value CROSS JOIN entries ON entries.id = keys.entry "
            "WHERE (recording, start_ms) < (?, ?)",
            *(str(list(keys)), self._recording, before_ms),
        )
        # Damage can leave anything in a column.
        return [Sighting(*row) for row in rows if set(map(type, row)) == {int} and row[0] in keys]

    def content(self, number: int) -> bytes:
        rows = self._read("SELECT CAST(content AS BLOB) FROM contents WHERE id = ?", number)
        return (rows and rows[0][0]) or b""

    def usage(self) -> Usage:
        rows = self._read("SELECT count(), count(DISTINCT recording), total(length_ms) FROM entries")
        return Usage(*map(int, rows[0])) if rows else Usage()

    def add(self, start_ms: int, length_ms: int, content: bytes, keys: Mapping[int, int]) -> None:
        if not (connection := self._connection) or self._recording == _LAST:
            return
        with self._forgiving(), connection:
            row = self._recording, start_ms, length_ms, len(content), time.time_ns()
            connection.execute("DELETE FROM entries WHERE recording = ? AND start_ms = ?", row[:2])
            number = connection.execute("INSERT INTO entries VALUES (NULL,?,?,?,?,?)", row).lastrowid
            connection.execute("INSERT INTO contents VALUES (?,?)", (number, content))
            connection.executemany("INSERT INTO keys VALUES (?,?,?)", ((k, number, keys[k]) for k in keys))

    def touch(self, numbers: Collection[int]) -> None:
        if connection := self._connection:
            with self._forgiving(), connection:
                rows = ((time.time_ns(), number) for number in numbers)
                connection.executemany("UPDATE entries SET used = ? WHERE id = ?", rows)

    def fullness(self) -> float:
        """The share of the limit that earlier recordings take, or 0 if that is well short of crowded."""
        if size(self.path.parent) < ROOMY * self._limit:
            return 0.0
        rows = self._read("SELECT total(size) FROM entries WHERE +recording < ?", self._recording)
        return float(rows[0][0]) / self._limit if rows else 0.0

    def make_room(self) -> None:
        """Forget what was used longest ago. Only earlier recordings count, so a rerun forgets no more."""
        if self.fullness() <= CROWDED or not (connection := self._connection):
            return
        newer = "total(size) OVER (ORDER BY used DESC, id DESC) AS kept"
        old = f"SELECT id FROM (SELECT id, {newer} FROM entries WHERE recording < ?) WHERE kept > ?"
        with self._forgiving():
            with connection:
                forget = f"DELETE FROM entries WHERE id IN ({old})"
                connection.execute(forget, (self._recording, ROOMY * self._limit))
                connection.execute("DELETE FROM keys WHERE entry NOT IN (SELECT id FROM entries)")
                connection.execute(
                    "DELETE FROM recordings WHERE used < (SELECT min(used) FROM entries) "
                    "AND recording NOT IN (SELECT recording FROM entries)"
                )
            self._cap(connection)

    def close(self) -> None:
        if connection := self._connection:
            self._connection = None
            connection.close()

    def _open(self) -> None:
        self._recording = _LAST
        with self._forgiving():
            # The folder keeps others out: what is in it was said in the user's recordings.
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            if self.path.parent.stat().st_mode & 0o077:
                self.path.parent.chmod(0o700)
            connection = sqlite3.connect(
                self.path, PATIENCE_S, isolation_level="IMMEDIATE", check_same_thread=False
            )
            self._connection = connection
            # A write-ahead log would not work in a home folder on the network, nor in a read-only one.
            connection.executescript("PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = OFF;")
            if not (version := connection.execute("PRAGMA user_version").fetchone()[0]):
                connection.executescript(_SCHEMA)
            elif version != FORMAT_VERSION:
                raise sqlite3.DatabaseError("another version")
            if self._identity is not None:
                self._enrol(connection)
            self._cap(connection)

    def _enrol(self, connection: sqlite3.Connection) -> None:
        found = "SELECT recording FROM recordings WHERE identity = ?"
        if not (rows := connection.execute(found, [self._identity]).fetchall()):
            with connection:
                row = self._identity, time.time_ns()
                connection.execute("INSERT OR IGNORE INTO recordings VALUES (NULL,?,?)", row)
                rows = connection.execute(found, [self._identity]).fetchall()
        self._recording = rows[0][0] if rows else _LAST

    def _cap(self, connection: sqlite3.Connection) -> None:
        pages = self._limit // connection.execute("PRAGMA page_size").fetchone()[0]
        connection.execute(f"PRAGMA max_page_count = {max(pages, 1)}").fetchall()

    def _read(self, query: str, *values: object) -> list[Any]:
        if self._connection:
            with self._forgiving():
                return self._connection.execute(query, values).fetchall()
        return []

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except OSError:
            self.close()
        except (sqlite3.Error, UnicodeDecodeError) as error:  # its message may quote the damage
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)
            if code & 0xFF in _DAMAGED:
                self._start_again(damaged=True)
            elif code == sqlite3.SQLITE_READONLY_DBMOVED:  # another process has cleared it
                self._start_again(damaged=False)
            elif code & 0xFF == sqlite3.SQLITE_BUSY:
                self.close()

    def _start_again(self, *, damaged: bool) -> None:
        self.close()
        if self._may_start_again:
            self._may_start_again = False
            with suppress(OSError):
                if damaged:
                    clear(self.path.parent)
                self._open()


def files(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"{FILE_NAME}*"), reverse=True)


def size(folder: Path) -> int:
    with suppress(OSError):
        return sum(map(os.path.getsize, files(folder)))
    return 0


def clear(folder: Path) -> None:
    for path in files(folder):
        path.unlink(missing_ok=True)


def shrink(folder: Path, limit_bytes: int) -> None:
    if not limit_bytes:
        clear(folder)
    elif size(folder) > limit_bytes:
        with closing(Database(folder, limit_bytes)) as database:
            database.make_room()
