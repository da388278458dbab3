"""Signs that a file which has stopped changing is nevertheless not all there."""

import os
import re
import signal
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from jiboo.inputs import MEDIA_SUFFIXES
from jiboo.sidecars import GUIDE_SUFFIXES, fold

_TAIL = 2**16
_BLOCK = 4096  # programs copy in multiples of it, and few whole files are one
_UNKNOWN_SIZE = 2**31 - 2**16  # from here up, a RIFF size is what a recorder puts until it knows better
_TS_PACKET = 188
_MOST_BOXES = 100_000
_SHARES = ("nfs", "cifs", "smb")
# The names under which browsers, FTP clients, rsync and the like keep a file until it is whole.
_PARTIAL = re.compile(r"\.?(.+)\.(?:(?:file)?part|partial|(?:cr|op)?download|tmp|aria2|!qb)|\.(.+)\.\w{6}")


class Doubt(NamedTuple):
    reason: str
    slight: bool = False  # many whole files look like this too


def under_way(names: Iterable[str]) -> list[str]:
    """The folded names of the videos and guides that these files are to become."""
    partial = filter(None, (_PARTIAL.fullmatch(fold(name)) for name in names))
    return [
        name for each in partial if (name := each[1] or each[2]).endswith((*MEDIA_SUFFIXES, *GUIDE_SUFFIXES))
    ]


def doubt(path: Path) -> Doubt | None:
    try:
        with path.open("rb") as file:
            if not (size := os.fstat(file.fileno()).st_size):
                return Doubt("is empty")
            if _is_being_written(file, path):
                return Doubt("is open for writing")
            head = file.read(512)
            tail = _read(file, max(0, size - _TAIL), _TAIL)
            whole = _is_whole(file, head, tail, size)
            if whole is False:
                return Doubt("is not all there")
            if _has_hole(file, size):
                return Doubt("has parts that were never written")
            if not any(tail[-_BLOCK:]):
                return Doubt("ends in zeros", slight=head[8:12] in (b"WAVE", b"AIFF", b"AIFC"))
            return Doubt("ends where a copy might pause", True) if not (whole or size % _BLOCK) else None
    except OSError as error:  # Windows keeps others out of a file that it is copying
        return Doubt(f"cannot be read ({error.strerror})")


def _read(file: BinaryIO, at: int, count: int) -> bytes:
    file.seek(at)
    return file.read(count)


def _is_being_written(file: BinaryIO, path: Path) -> bool:
    """Linux refuses a lease on such a file. It also refuses one on most files of a share."""
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # the usual signal for a broken lease would end us
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        import psutil

        above = [
            disk
            for disk in psutil.disk_partitions(all=True)
            if path.resolve().is_relative_to(disk.mountpoint)
        ]
        return not (
            above and max(above[::-1], key=lambda disk: len(disk.mountpoint)).fstype.startswith(_SHARES)
        )
    except OSError:
        pass  # it is another user's
    return False


def _has_hole(file: BinaryIO, size: int) -> bool:
    if sys.platform != "win32":
        with suppress(OSError):
            return os.lseek(file.fileno(), 0, os.SEEK_HOLE) < size
    return False


def _is_whole(file: BinaryIO, head: bytes, tail: bytes, size: int) -> bool | None:
    """By the lengths that its format records, if any. FFmpeg could tell only by reading all of it."""
    if head[:4] in (b"RIFF", b"FORM"):
        stated = int.from_bytes(head[4:8], "little" if head[:4] == b"RIFF" else "big")
        return size >= stated + 7 if 0 < stated < _UNKNOWN_SIZE and head[8:12] != b"AVI " else None
    if head[:4] == b"RF64":
        return size >= int.from_bytes(head[20:28], "little") + 7
    if head[4:8] in (b"ftyp", b"moov", b"mdat", b"wide", b"free"):
        return _has_all_boxes(file, size)
    if head[:4] == b"\x1a\x45\xdf\xa3" and (at := head.find(b"\x18\x53\x80\x67") + 4) in range(4, len(head)):
        width = 9 - head[at].bit_length()
        unknown = 2 ** (7 * width) - 1
        stated = int.from_bytes(head[at : at + width]) & unknown
        return None if stated == unknown else size >= at + width + stated
    if head[:4] == b"OggS":
        page = tail[max(0, tail.rfind(b"OggS\0")) :]
        return (
            len(page) > 27 and bool(page[5] & 4) and len(page) >= 27 + page[26] + sum(page[27:][: page[26]])
        )
    if head[:4] == b"\x06\x0e\x2b\x34" and len(head) > 64:  # MXF, whose header says where its footer is
        at = 17 + (head[16] & 15 if head[16] & 128 else 0) + 24
        return size > footer if (footer := int.from_bytes(head[at : at + 8])) else None
    if head[::_TS_PACKET] == b"GGG":
        return False if size % _TS_PACKET else None
    return None


def _has_all_boxes(file: BinaryIO, size: int) -> bool | None:
    at, kinds = 0, set[bytes]()
    for _ in range(_MOST_BOXES):
        box = _read(file, at, 16)
        if len(box) < 8 or not box[4:8].isalnum():  # the end, or a camera's own trailer
            return at <= size and {b"moov", b"mdat"} <= kinds
        kinds.add(box[4:8])
        length = int.from_bytes(box[:4]) or size - at
        if (at := at + max(8, int.from_bytes(box[8:]) if length == 1 else length)) > size:
            return False
    return None
