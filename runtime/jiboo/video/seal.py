"""A mark at the end of a video, which says that Jiboo wrote it and what from.

A tag would survive an editor's export, and the editor's work would pass for ours. Padding does not survive.
"""

import hashlib
import os
from pathlib import Path
from typing import BinaryIO

_MAGIC = b"Jiboo seal 1 "
_DIGITS = 64
_LENGTH = len(_MAGIC) + 2 * _DIGITS
_FREE_BOX = (8 + _LENGTH).to_bytes(4) + b"free"
_VOID_ELEMENT = b"\xec" + (1 << 56 | _LENGTH).to_bytes(8)
_MATROSKA = b"\x1a\x45\xdf\xa3"
_SEGMENT = b"\x18\x53\x80\x67\x01"  # with the first byte of an eight-byte size, which is what FFmpeg writes
_SAMPLE = 2**20  # headers, indexes and tags, which is what tools edit in place, are at either end


def seal(path: Path, recipe: str) -> None:
    """`recipe` is a SHA-256 digest of all that decides the content."""
    with path.open("r+b") as file:
        head, padding = file.read(_LENGTH), _FREE_BOX
        if head.startswith(_MATROSKA):  # there, padding belongs inside the segment
            at, padding = head.index(_SEGMENT) + len(_SEGMENT), _VOID_ELEMENT
            file.seek(at)
            file.write((int.from_bytes(head[at : at + 7]) + len(padding) + _LENGTH).to_bytes(7))
        file.seek(0, os.SEEK_END)
        file.write(padding)
        end = file.tell()
        digest = _digest(file, end)
        file.seek(end)
        file.write(_MAGIC + digest + recipe.encode())


def sealed_recipe(path: Path) -> str | None:
    """None unless the file is as Jiboo left it."""
    with path.open("rb") as file:
        end = file.seek(max(0, path.stat().st_size - _LENGTH))
        mark = file.read()
        intact = mark[:-_DIGITS] == _MAGIC + _digest(file, end)
    return mark[-_DIGITS:].decode(errors="replace") if intact else None


def _digest(file: BinaryIO, end: int) -> bytes:
    digest = hashlib.sha256(end.to_bytes(8))
    for start in (0, max(0, end - _SAMPLE)):
        file.seek(start)
        digest.update(file.read(min(_SAMPLE, end)))
    return digest.hexdigest().encode()
