"""Writing files so that each is whole or untouched, whatever goes wrong."""

import errno
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from jiboo.errors import OutputError


def check_writable(folder: Path, paths: Iterable[Path]) -> None:
    """Find out now what `write_all` would find out after an hour of recognition."""
    trial = _temporary(folder)
    try:
        with _writing(folder):
            _write(trial, b"\n")
    finally:
        _discard(trial)
    for path in paths:
        _check_replaceable(path)


def write_all(files: Mapping[Path, bytes], check: Callable[[], None] = lambda: None) -> None:
    """Put the files in place in order, once all are safely on the disk and `check` has not raised."""
    staged = {path: _temporary(path.parent) for path in files}
    try:
        for path, content in files.items():
            with _writing(path):
                _write(staged[path], content)
            _check_replaceable(path)
        check()
        for path, temporary in staged.items():
            with _writing(path):
                temporary.replace(path)
    finally:
        for temporary in staged.values():
            _discard(temporary)


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """A temporary file for another program to write, which becomes `path` if the block ends well."""
    temporary = _temporary(path.parent)
    try:
        with _writing(path):
            yield temporary
            with temporary.open("r+b") as file:
                os.fsync(file.fileno())
            temporary.replace(path)
    finally:
        _discard(temporary)


def remove(path: Path) -> None:
    with _writing(path):
        path.unlink(missing_ok=True)


def _check_replaceable(path: Path) -> None:
    with _writing(path), suppress(FileNotFoundError):
        if not path.stat().st_mode & stat.S_IWUSR:
            raise OutputError(f"{path}: cannot be replaced, as it is read-only")
        path.open("r+b").close()
        if os.name == "nt":
            path.rename(path)  # fails while any program holds the file open, as replacing it would


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        locked = error.errno in (errno.EACCES, errno.EBUSY) and os.path.isfile(path)  # noqa: PTH113
        advice = "; close any program that has it open" if locked else ""
        raise OutputError(f"{path}: cannot be written ({error.strerror}){advice}") from error


def _temporary(folder: Path) -> Path:
    return folder / f".jiboo-{os.urandom(6).hex()}.tmp"


def _discard(temporary: Path) -> None:
    with suppress(OSError):
        temporary.unlink()


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
