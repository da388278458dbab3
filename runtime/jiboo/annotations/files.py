"""An ELAN or Praat file on the disk: which it is, how it is encoded, and which recording it is of."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from jiboo.annotations.elan import Elan
from jiboo.annotations.textgrid import TextGrid
from jiboo.annotations.tiers import AnnotationError, AnnotationFile
from jiboo.inputs import is_media
from jiboo.sidecars import fold
from jiboo.textfile import encoding_of

LARGEST_BYTES = 128 * 2**20  # five hours with every phone and gloss

_RELATIVE = re.compile(r"(?:\./)?(?:\.\./){0,2}(?:(?!\.\.?/)[^/:\0]+/)*[^/:\0]+")


class Opened(NamedTuple):
    file: AnnotationFile
    encoding: str

    def to_bytes(self) -> bytes:
        """As it was encoded, if that can hold what has been written since."""
        text = self.file.to_text()
        try:
            return text.encode(self.encoding, "xmlcharrefreplace" if self.file.format == "eaf" else "strict")
        except UnicodeEncodeError:
            return text.encode()


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_BYTES + 1)
    except OSError as error:
        raise AnnotationError(f"{path}: cannot be read ({error.strerror})") from error
    if len(data) > LARGEST_BYTES:
        raise AnnotationError(f"{path}: is over {LARGEST_BYTES >> 20} MB, which is too large")
    return data


def parse(data: bytes, path: Path | str) -> Opened:
    """The content tells the format, whatever the name says."""
    if data.startswith(b"ooBinaryFile"):
        raise AnnotationError(f"{path}: is a binary Praat file; in Praat, use Save as text file")
    encoding = "utf-16-be" if data.startswith(codecs.BOM_UTF16_BE) else encoding_of(data)  # as Praat saves
    encoding = "utf-8" if encoding == "ascii" else encoding
    try:
        text = data.decode(encoding)
        if (start := text[:1000].lstrip("\ufeff \t\r\n")).startswith("<"):
            return Opened(Elan(text), encoding)
        if "ooTextFile" in start[:100] or "Praat chronological" in start[:100]:
            return Opened(TextGrid(text), encoding)
    except (UnicodeError, LookupError) as error:
        raise AnnotationError(f"{path}: is not text in one known encoding; save it as UTF-8") from error
    except ValueError as error:
        raise AnnotationError(f"{path}: {error}") from error
    raise AnnotationError(f"{path}: {'is neither an ELAN file nor a TextGrid' if start else 'is empty'}")


def recording_of(path: Path, file: AnnotationFile) -> Path | None:
    """The first that a link leads to, or else the one that the file is named after. Sound comes first."""
    beside = sorted(filter(is_media, path.parent.iterdir()), key=lambda each: (not is_sound(each), each))
    names = {fold(each.name): each for each in reversed(beside)}
    linked = (found for url, _ in file.links for found in _linked(url, path.parent, names))
    if found := min(linked, key=lambda each: not is_sound(each), default=None):
        return found
    named = (each for each in beside if re.match(f"{re.escape(fold(each.stem))}[._ -]", fold(path.name)))
    return max(named, key=lambda each: len(each.stem), default=None)


def offset_ms(file: AnnotationFile, recording: Path | None) -> int:
    """The time in the recording at which the file's own times start."""
    name = fold(recording.name) if recording else ""
    its = (
        ms for url, ms in file.links if name in (fold(each.rpartition("/")[2]) for each in _spellings(url))
    )
    return next(its, 0)


def is_sound(path: Path) -> bool:
    return path.suffix.lower() in (".wav", ".flac")


def _spellings(url: str) -> list[str]:
    return [each.replace("\\", "/") for each in dict.fromkeys((url, unquote(url)))]


def _linked(url: str, folder: Path, beside: dict[str, Path]) -> Iterator[Path]:
    """Of an address, a share or an absolute path only the last name is used, so none is ever visited."""
    for link in _spellings(url):
        relative = re.sub(r"^file:/?(?=\.\.?/)", "", link)
        try:
            if _RELATIVE.fullmatch(relative) and is_media(path := folder / relative) and path.is_file():
                yield path
        except OSError:  # no file could have such a name
            continue
        if found := beside.get(fold(link.rpartition("/")[2])):
            yield found
