"""Lets one run at a time, on any machine, work on the files of one name in an output folder.

A run puts a file with a name of its own into the hidden folder `.NAME.jiboo`, and then lists the folder. It
holds the claim if no other living run is there. That needs no locks, which many shares only pretend to have,
and no name is used twice, so removing a dead run's file can never remove a living one's.
"""

import os
import platform
import re
import stat
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from jiboo import atomic
from jiboo.errors import JibooError
from jiboo.sidecars import fold

BEAT_S = 10.0
DEAD_AFTER_S = 60.0  # without a beat

_MARK = re.compile(r"(?P<host>[\w-]*)\.(?P<machine>\w+)\.(?P<pid>\d{1,10})\.\w+\.claim")


class BusyError(JibooError):
    """Another run has the claim."""


class Claim:
    def __init__(self, source: Path, out: Path) -> None:
        # ep1.mp4, ep1.mkv and ep1.v2.mp4 may all want the same names.
        name = re.sub(r"(?<=.)(\.v\d+)+$", "", fold(source.stem))
        self.folder = out / f".{name}.jiboo"
        self._source = source
        self._mark = self.folder
        self._lost = False

    def is_marked(self) -> bool:
        """Whether a run is at work here, or one left something behind."""
        return os.path.isdir(self.folder)  # noqa: PTH112 (Path's would raise)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Files are staged in the claim's folder, where the next holder clears up after a kill."""
        host = re.sub(r"[^a-zA-Z0-9-]", "_", platform.node().partition(".")[0])[:32]
        self._mark = self.folder / f"{host}.{_machine()}.{os.getpid()}.{os.urandom(6).hex()}.claim"
        self._lost, done = False, threading.Event()
        beating = threading.Thread(target=self._beat, args=(done,), name="jiboo-claim", daemon=True)
        try:
            with atomic.writing(self.folder.parent):
                self._take()
            beating.start()
            with atomic.staging_in(self.folder, self._confirm):
                yield
        finally:
            done.set()
            if beating.is_alive():
                beating.join()
            with suppress(OSError):
                self._mark.unlink()
            with suppress(OSError):  # it stays if it has a journal, or another run's mark
                self.folder.rmdir()

    def check(self) -> None:
        """Raises if the last beat found the claim gone, as it is after a laptop has slept."""
        if self._lost:
            raise self._busy("another run")

    def _take(self) -> None:
        out = self.folder.parent
        out.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            self.folder.mkdir()
            with suppress(OSError):  # whoever may write the subtitles may take over
                self.folder.chmod(stat.S_IMODE(out.stat().st_mode) & ~stat.S_ISVTX)
        try:
            self._mark.touch(exist_ok=False)
        except FileNotFoundError:  # its last holder has just removed the folder
            raise self._busy("another run") from None
        others = [path for path in self.folder.iterdir() if path != self._mark]
        for path in others:
            if mark := _MARK.fullmatch(path.name):
                with suppress(FileNotFoundError):
                    # Both times are the file server's, so the machines' own clocks need not agree.
                    silent_s = self._mark.stat().st_mtime - path.stat().st_mtime
                    if silent_s < DEAD_AFTER_S and not _has_ended(mark["machine"], int(mark["pid"])):
                        raise self._busy(f"process {mark['pid']} on {mark['host']}")
                    path.unlink()
        atomic.discard_staged(others)

    def _beat(self, done: threading.Event) -> None:
        while not done.wait(BEAT_S):
            try:
                with self._mark.open("r+b", buffering=0) as mark:
                    mark.write(b"\n")
            except FileNotFoundError:
                self._lost = True
            except OSError:
                pass  # the share may be back by the next beat

    def _confirm(self) -> None:
        self._lost = not self._mark.exists()
        self.check()

    def _busy(self, holder: str) -> BusyError:
        return BusyError(f"{self._source}: {holder} is working on it")


@cache
def _machine() -> str:
    """The same wherever process ids mean the same. Clones and containers often share a host name."""
    name = platform.node()
    with suppress(OSError):
        name += Path("/proc/sys/kernel/random/boot_id").read_text()
        name += str(Path("/proc/self/ns/pid").readlink())
    return f"{zlib.crc32(os.fsencode(name)):08x}"


def _has_ended(machine: str, pid: int) -> bool:
    if machine != _machine():
        return False
    import psutil

    try:
        return bool(psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return not psutil.pid_exists(pid)
