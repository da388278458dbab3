"""Where `jiboo adapt` works: a cache, and a numbered run for each archive and choice of options."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from jiboo import __version__, atomic
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.locks import is_locked, locked

CACHE, REPORT = "cache", "report.txt"
_VERSION = 1
_RECORD = "adapting.json"
_RUN = re.compile(r"run-(\d{1,6})")


class Options(NamedTuple):
    archive: list[Path]
    model: str = "starter"
    teacher: str | None = None
    hours: float = 2
    rounds: int = 3
    steps: int | None = None
    keep_translator: bool = False
    guide: str = "auto"
    data: Path | None = None
    name: str | None = None


class Clock:
    """The time that a run has taken, over all its sittings."""

    def __init__(self, folder: Path, hours: float) -> None:
        self._path, self.allowed = folder / "seconds", 3600 * hours
        self._began = time.monotonic()
        with suppress(OSError, ValueError):
            self._began -= int(self._path.read_bytes())

    def spent(self) -> float:
        seconds = time.monotonic() - self._began
        atomic.write_all({self._path: b"%d" % seconds})
        return seconds

    def is_past(self, share: float) -> bool:
        return self.spent() >= share * self.allowed


@contextmanager
def opened(out: Path, wanted: dict[str, Any], archive: str) -> Iterator[Path]:
    """The folder of the run that was `wanted`. An unfinished one goes on though the archive has grown."""
    if out.is_file() or (any(out.glob("[!.]*")) and not (out / _RECORD).exists()):
        raise TrainingError(f"{out}: holds other files; name a new or empty folder with --out")
    if is_locked(out / _RECORD):
        raise TrainingError(f"{out}: another command is adapting here")
    with locked(out / _RECORD):
        record = _read(out / _RECORD)
        wanted = json.loads(json.dumps(wanted | {"release": __version__}, default=str))
        for name, run in reversed(record["runs"].items()):
            is_current = run["archive"] == archive or not (out / name / REPORT).exists()
            if run["options"] == wanted and is_current and (out / name).is_dir():
                break
        else:
            taken = (
                _RUN.fullmatch(each) for each in (*record["runs"], *(path.name for path in out.iterdir()))
            )
            name = f"run-{1 + max((int(found[1]) for found in taken if found), default=0)}"
            record["runs"][name] = {"options": wanted, "archive": archive}
            atomic.write_all({out / _RECORD: json.dumps(record, indent=2).encode()})
        (out / CACHE).mkdir(exist_ok=True)
        (out / name).mkdir(exist_ok=True)
        yield out / name


def _read(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {"version": _VERSION, "runs": {}}
    try:
        record = dict(json.loads(path.read_bytes()))
        if record["version"] > _VERSION:
            raise TrainingError(f"{path.parent}: is from a newer release; upgrade Jiboo to use it")
        if not all(
            _RUN.fullmatch(name) and {"options", "archive"} <= {*run} for name, run in record["runs"].items()
        ):
            raise ValueError("a run is incomplete")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise TrainingError(f"{path}: is damaged; name another --out") from error
    return record
