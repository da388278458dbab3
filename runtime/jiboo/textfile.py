"""A text file that a user wrote, whichever program saved it."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import chardet

from jiboo.errors import JibooError

LARGEST_BYTES = 10 * 2**20  # more than is said in two hundred hours
MOST_LISTED = 12

# chardet calls all Big5 by Hong Kong's name for it, which reads ～ and ‧ otherwise than Taiwan's Windows.
_CODECS = {"big5hkscs": "cp950"}


class TextFile(NamedTuple):
    text: str  # with \n between its lines
    sha256: str


def encoding_of(data: bytes) -> str:
    encoding = chardet.detect(data, compat_names=False, max_bytes=len(data) + 1)["encoding"] or "utf-8"
    return _CODECS.get(encoding, encoding)


def decode(data: bytes) -> str:
    """Raises UnicodeError or LookupError for what is not text."""
    text = data.decode(encoding_of(data))
    # Files joined end to end have a byte order mark in the middle.
    return "\n".join(text.replace("\ufeff", "").replace("\r\r\n", "\n").splitlines()).rstrip("\0\x1a \n")


def read(path: Path, failure: type[JibooError], largest_bytes: int = LARGEST_BYTES) -> TextFile:
    try:
        with path.open("rb") as file:
            data = file.read(largest_bytes + 1)
        if len(data) > largest_bytes:
            raise failure(f"{path}: is over {largest_bytes >> 20} MB, which is too large")
        text = decode(data)
        if "\0" in text or text.startswith(("{\\rtf", "%PDF")):
            raise UnicodeError
    except OSError as error:
        raise failure(f"{path}: cannot be read ({error.strerror})") from error
    except (UnicodeError, LookupError) as error:
        raise failure(f"{path}: is not plain text in one known encoding; save it as UTF-8 text") from error
    return TextFile(text, hashlib.sha256(data).hexdigest())


def some(items: Sequence[str]) -> str:
    """Lines or terms of such a file, for a message of one line."""
    return ", ".join(items[:MOST_LISTED]) + f" and {len(items) - MOST_LISTED} more" * (
        len(items) > MOST_LISTED
    )
