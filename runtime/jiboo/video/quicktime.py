"""Languages of a QuickTime file's tracks.

FFmpeg writes only the classic Macintosh codes there, which have no Hokkien. The format takes ISO's too.
"""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

_LANGUAGE_FROM_END = 4  # of the media header, whose start differs between versions


def set_languages(path: Path, languages: Mapping[int, str]) -> None:
    """`languages` has a three-letter code by the track's index."""
    with path.open("r+b") as file:
        header_ends = list(_ends(file, [b"moov", b"trak", b"mdia", b"mdhd"], 0, file.seek(0, os.SEEK_END)))
        for index, language in languages.items():
            first, second, third = (letter - 0x60 for letter in language.encode())
            file.seek(header_ends[index] - _LANGUAGE_FROM_END)
            file.write((first << 10 | second << 5 | third).to_bytes(2))


def _ends(file: BinaryIO, names: list[bytes], start: int, end: int) -> Iterator[int]:
    """Where each box with this path of names ends."""
    while start < end:
        file.seek(start)
        size, name = int.from_bytes(file.read(4)), file.read(4)
        size = int.from_bytes(file.read(8)) if size == 1 else size or end - start
        if name == names[0]:
            yield from _ends(file, names[1:], file.tell(), start + size) if names[1:] else [start + size]
        start += size
