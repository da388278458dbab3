"""The packs that a user has installed, each in a folder with its name."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from jiboo import folders
from jiboo.errors import PackError, no_such
from jiboo.pack import MANIFEST, STARTER, stays_inside

BUILT_IN, LARGE = "starter", "large"
LARGE_FOLDER = STARTER.parent / LARGE  # an installed pack of that name takes its place
_NAME = re.compile(r"\w[\w.+-]{0,79}")
_SCRATCH = ".partial-"
_ABANDONED_S = 24 * 3600


def packs() -> Path:
    return folders.home() / "packs"


def is_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and stays_inside(name)


def names() -> list[str]:
    with touching(packs()), suppress(FileNotFoundError):
        there = (path.name for path in packs().iterdir() if not path.is_file() and is_name(path.name))
        return [
            BUILT_IN,
            LARGE,
            *sorted(name for name in there if name.lower() != BUILT_IN and name != LARGE),
        ]
    return [BUILT_IN, LARGE]


def installed(name: str) -> Path | None:
    """The folder of the pack with this name."""
    if name.lower() == BUILT_IN:
        return STARTER
    if is_name(name) and os.path.lexists(packs() / name):
        return packs() / name
    return LARGE_FOLDER if name == LARGE else None


def find(model: str | os.PathLike[str]) -> Path:
    """The folder that `--model` means: the starter, a folder with a model, or else an installed pack.

    A path object is always a folder. What names nothing comes back as a path, for `Pack.open` to refuse.
    """
    if isinstance(model, str) and (model == BUILT_IN or not holds_model(Path(model))):
        return installed(model) or Path(model)
    return Path(model)


def holds_model(folder: Path) -> bool:
    """A folder of videos may well have the name of their series' pack."""
    return any(os.path.lexists(folder / file) for file in (MANIFEST, "config.json"))


def refuse_unexported(folder: Path) -> None:
    """A stage's folder looks like any Whisper's, but expects other features and may need its guides."""
    is_run = os.path.lexists(folder / "run.json") and not holds_model(folder)
    if is_run or (os.path.lexists(folder / "model.json") and not os.path.lexists(folder / MANIFEST)):
        what = "a training run" if is_run else "a stage of a training run"
        raise PackError(f"{folder}: is {what}; make a pack of the run with `jiboo export`")


def removable(name: str) -> Path:
    if not (folder := installed(name)):
        raise PackError(no_such("installed model", name, names()))
    if folder in (STARTER, LARGE_FOLDER):
        raise PackError(f"{name} is part of Jiboo, and cannot be removed")
    check_ours(folder)
    return folder


def check_ours(folder: Path) -> None:
    """JIBOO_HOME may name a folder that already held other things."""
    if not (folder.is_symlink() or os.path.lexists(folder / MANIFEST)):
        raise PackError(f"{folder}: has no {MANIFEST}, so it may be no pack; delete it yourself if it is one")


def discard(folder: Path) -> None:
    """It goes all at once. Of a link, only the link goes."""
    with touching(folder), _scratch(folder.parent) as scratch:
        folder.rename(scratch / "old")


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """An empty folder, which takes the place of `folder` if the block ends well."""
    with touching(folder), _scratch(folder.parent) as scratch:
        new, old = scratch / "new", scratch / "old"
        new.mkdir()
        yield new
        try:
            if os.path.lexists(folder):
                folder.rename(old)
            new.rename(folder)
        except BaseException:
            if os.path.lexists(old) and not os.path.lexists(folder):
                old.rename(folder)
            raise


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """On the store's own disk, since a system's temporary folder is often small."""
    with touching(packs()), _scratch(packs()) as scratch:
        yield scratch


@contextmanager
def touching(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PackError(f"{path}: {error.strerror or error}") from error


def size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@contextmanager
def _scratch(parent: Path) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    for left in parent.glob(f"{_SCRATCH}*"):  # by a run that was killed
        with suppress(OSError):
            if time.time() - max(path.lstat().st_mtime for path in (left, *left.rglob("*"))) > _ABANDONED_S:
                shutil.rmtree(left)
    scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH, dir=parent))
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
