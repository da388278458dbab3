"""Languages of a QuickTime file's tracks.

FFmpeg writes only the classic Macintosh codes there, which have no Hokkien. The format takes ISO's too.
"""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

_HANDLER_NAME_AT = 24
_LANGUAGE_FROM_END = 4  # of the media header, whose start differs between versions


def set_languages(path: Path, languages: Mapping[str, str]) -> None:
    """`languages` has a three-letter code by the name of the track's handler."""
    codes = {bytes([len(name.encode())]) + name.encode(): code for name, code in languages.items()}
    with path.open("r+b") as file:
        for media in list(_boxes(file, [b"moov", b"trak", b"mdia"], 0, file.seek(0, os.SEEK_END))):
            start, end = next(_boxes(file, [b"hdlr"], *media))
            file.seek(start + _HANDLER_NAME_AT)
            if code := codes.get(file.read(end - file.tell())):
                first, second, third = (letter - 0x60 for letter in code.encode())
                _, end = next(_boxes(file, [b"mdhd"], *media))
                file.seek(end - _LANGUAGE_FROM_END)
                file.write((first << 10 | second << 5 | third).to_bytes(2))


def _boxes(file: BinaryIO, names: list[bytes], start: int, end: int) -> Iterator[tuple[int, int]]:
    """Where the content of each box with this path of names starts and ends."""
    while start < end:
        file.seek(start)
        size, name = int.from_bytes(file.read(4)), file.read(4)
        size = int.from_bytes(file.read(8)) if size == 1 else size or end - start
        if name == names[0]:
            content = file.tell(), start + size
            yield from _boxes(file, names[1:], *content) if names[1:] else [content]
        start += size
