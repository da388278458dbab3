"""Places that a pack is fetched from. Each gives files by their names in the manifest, and no others."""

import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol, TypeVar

from jiboo.errors import PackError
from jiboo.pack import CARD, MANIFEST

BLOCK = 2**20
MOST_BYTES = 50 * 10**9  # a pack of the largest Whisper, with a translator, is under a tenth of this
MOST_MEMBERS = 10_000
_MOST_EXPANSION = 100  # weights hardly compress at all

Root = TypeVar("Root", str, Path)


class AbsentError(PackError):
    """The source has no such file."""


class Source(Protocol):
    called: str  # in messages

    def read(self, file: str) -> Iterator[bytes]: ...


class Folder:
    def __init__(self, folder: Path) -> None:
        # Unzipping often leaves a folder within a folder.
        within = (
            [] if (folder / MANIFEST).exists() else [each.parent for each in folder.glob(f"*/{MANIFEST}")]
        )
        self.called = str(folder)
        self._folder = _only(within, self.called) if within else folder

    def read(self, file: str) -> Iterator[bytes]:
        path = self._folder / file
        # No checksum vouches for the card, so a link could pass off any private file as one.
        if not path.is_file() or (file == CARD and not path.resolve().is_relative_to(self._folder.resolve())):
            raise AbsentError(f"{self.called}: not a whole model pack (it has no {file})")
        try:
            with path.open("rb") as opened:
                while block := opened.read(BLOCK):
                    yield block
        except OSError as error:
            raise PackError(f"{path}: cannot be read ({error.strerror})") from error


class Archive:
    def __init__(self, archive: zipfile.ZipFile, called: str) -> None:
        self.called, self._archive = called, archive
        members = archive.infolist()
        whole, packed = sum(each.file_size for each in members), os.path.getsize(archive.filename or "")  # noqa: PTH202
        if len(members) > MOST_MEMBERS or whole > min(MOST_BYTES, _MOST_EXPANSION * max(packed, BLOCK)):
            raise PackError(
                f"{called}: unpacks to {len(members)} files and {whole / 1e9:.1f} GB, as no pack does"
            )
        self._members = {
            each.filename.replace("\\", "/"): each for each in members
        }  # as PowerShell wrote them
        roots = [name.removesuffix(MANIFEST) for name in self._members if f"/{name}".endswith(f"/{MANIFEST}")]
        self._root = "" if "" in roots or not roots else _only(roots, called)

    def read(self, file: str) -> Iterator[bytes]:
        if not (member := self._members.get(self._root + file)):
            raise AbsentError(f"{self.called}: not a whole model pack (it has no {file})")
        if member.flag_bits & 1:
            raise PackError(f"{self.called}: has a password; unzip it, and add the folder")
        # Python puts no limit on what one block of bzip2 or LZMA expands to.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise PackError(f"{self.called}: is compressed in an unusual way; unzip it, and add the folder")
        with _unzipping(self.called), self._archive.open(member) as opened:
            while block := opened.read(BLOCK):
                yield block


@contextmanager
def on_disk(path: Path, called: str = "") -> Iterator[Source]:
    """A pack's folder, its manifest, or a zip file of it."""
    called = called or str(path)
    if not path.exists():
        raise PackError(f"{called}: there is no such folder or file")
    if path.is_dir() or path.name == MANIFEST:
        yield Folder(path if path.is_dir() else path.parent)
        return
    with _unzipping(called):
        archive = zipfile.ZipFile(path)
    with archive:
        yield Archive(archive, called)


def _only(roots: list[Root], called: str) -> Root:
    if len(roots) > 1:
        some = ", ".join(sorted(Path(root).name for root in roots)[:5])
        raise PackError(f"{called}: holds several packs ({some}); add each one's own folder")
    return roots[0]


@contextmanager
def _unzipping(called: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        raise PackError(f"{called}: is not a whole zip file ({error}); copy it again") from error
    except OSError as error:
        raise PackError(f"{called}: cannot be read ({error.strerror})") from error
