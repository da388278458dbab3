"""Work that several processes share. The system frees a lock when its holder dies."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout


def _lock(path: Path) -> FileLock:
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path.with_name(f".{path.name}.lock"))


def is_locked(path: Path) -> bool:
    try:
        with _lock(path).acquire(blocking=False):
            return False
    except Timeout:
        return True


@contextmanager
def locked(path: Path, waiting: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Hold a file or folder, which need not exist. `waiting` is called if another process has it."""
    if is_locked(path):
        waiting()
    with _lock(path):
        yield


def once(folder: Path, fill: Callable[[Path], None]) -> Path:
    """The folder, filled by whichever process asks first. It appears whole or not at all."""
    if not folder.exists():
        with locked(folder):
            if not folder.exists():
                unfinished = folder.with_name(f"{folder.name}.part")
                shutil.rmtree(unfinished, ignore_errors=True)
                unfinished.mkdir()
                fill(unfinished)
                unfinished.rename(folder)
    return folder
