"""Writing files so that each is whole or untouched, whatever goes wrong."""

import errno
import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from jiboo.errors import OutputError

_PREFIX = ".jiboo-"

_staging: ContextVar[tuple[Path, Callable[[], None]] | None] = ContextVar("staging", default=None)
_rehearsal: ContextVar[list[Path] | None] = ContextVar("rehearsal", default=None)


class _RehearsedError(Exception):
    """Ends a rehearsal at a file that another program would write."""


@contextmanager
def staging_in(folder: Path, confirm: Callable[[], None]) -> Iterator[None]:
    """Files for this folder's parent are made in it, and none is put in place if `confirm` raises."""
    token = _staging.set((folder, confirm))
    try:
        yield
    finally:
        _staging.reset(token)


def staging_folder() -> Path | None:
    return staging[0] if (staging := _staging.get()) else None


def discard_staged(paths: Iterable[Path]) -> None:
    """Those among these that a killed run was still making."""
    for path in paths:
        if path.name.startswith(_PREFIX) and path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        elif path.name.startswith(_PREFIX):
            _discard(path)


@contextmanager
def rehearsing() -> Iterator[list[Path]]:
    """Nothing is changed. The list gets the files that would have been."""
    changed: list[Path] = []
    token = _rehearsal.set(changed)
    try:
        with suppress(_RehearsedError):
            yield changed
    finally:
        _rehearsal.reset(token)


def _rehearsed(*paths: Path) -> bool:
    if (changed := _rehearsal.get()) is not None:
        changed += paths
    return changed is not None


def check_writable(folder: Path, paths: Iterable[Path]) -> None:
    """Find out now what `write_all` would find out after an hour of recognition."""
    trial = _temporary(folder)
    try:
        with writing(folder):
            if _rehearsed():
                _check_permitted(folder)
            else:
                _write(trial, b"\n", lasting=False)
    finally:
        _discard(trial)
    for path in paths:
        _check_replaceable(path)


def write_all(files: Mapping[Path, bytes], check: Callable[[], None] = lambda: None) -> None:
    """Put the files in place in order, once all are safely on the disk and `check` has not raised."""
    if _rehearsed(*files):
        return
    staged = {path: _temporary(path.parent) for path in files}
    try:
        for path, content in files.items():
            with writing(path):
                _write(staged[path], content)
            _check_replaceable(path)
            with suppress(OSError):  # whoever could write the old file, or could not read it, still does
                shutil.copymode(path, staged[path])
        check()
        _confirm()
        for path, temporary in staged.items():
            with writing(path):
                temporary.replace(path)
    finally:
        for temporary in staged.values():
            _discard(temporary)


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """A temporary file for another program to write, which becomes `path` if the block ends well."""
    if _rehearsed(path):
        raise _RehearsedError
    temporary = _temporary(path.parent)
    try:
        with writing(path):
            yield temporary
            _confirm()
            with temporary.open("r+b") as file:
                os.fsync(file.fileno())
            temporary.replace(path)
    finally:
        _discard(temporary)


def remove(path: Path) -> None:
    if _rehearsed(path):
        return
    _confirm()
    with writing(path):
        path.unlink(missing_ok=True)


def _confirm() -> None:
    if staging := _staging.get():
        staging[1]()


def _check_permitted(folder: Path) -> None:
    nearest = next(above for above in (folder, *folder.absolute().parents) if above.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        number = errno.EACCES if nearest.is_dir() else errno.ENOTDIR
        raise OSError(number, os.strerror(number))


def _check_replaceable(path: Path) -> None:
    with writing(path), suppress(FileNotFoundError):
        if not path.stat().st_mode & stat.S_IWUSR:
            raise OutputError(f"{path}: cannot be replaced, as it is read-only")
        path.open("r+b").close()
        if os.name == "nt":
            path.rename(path)  # fails while any program holds the file open, as replacing it would


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        locked = error.errno in (errno.EACCES, errno.EBUSY) and os.path.isfile(path)  # noqa: PTH113
        advice = "; close any program that has it open" if locked else ""
        raise OutputError(f"{path}: cannot be written ({error.strerror}){advice}") from error


def _temporary(folder: Path) -> Path:
    if (inside := staging_folder()) and inside.parent == folder:
        folder = inside
    return folder / f"{_PREFIX}{os.urandom(6).hex()}.tmp"


def _discard(temporary: Path) -> None:
    with suppress(OSError):
        temporary.unlink()


def _write(path: Path, content: bytes, lasting: bool = True) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        if lasting:
            os.fsync(file.fileno())
