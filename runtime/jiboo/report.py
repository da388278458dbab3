"""The account of a whole run, for people and as JSON."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from time import monotonic
from typing import Any, get_args

from jiboo import __version__, atomic
from jiboo.errors import UsageError
from jiboo.result import Result, Status

FORMAT, FORMAT_VERSION = "jiboo-report", 1

_MOST_NAMED = 10
_WOULD = {"subtitled": "to subtitle", "rendered": "to render", "skipped": "to skip", "failed": "would fail"}


class Report:
    """Its clock starts when it is made. A file that is added twice counts as it was the second time."""

    def __init__(self, results: Iterable[Result] = (), *, dry_run: bool = False) -> None:
        self.dry_run = dry_run
        self.unfinished: list[Path] = []  # the sources that the run did not get to
        self._results = {result.source: result for result in results}
        self._started, self._began = datetime.now(UTC), monotonic()

    def add(self, result: Result) -> None:
        self._results[result.source] = result

    @property
    def results(self) -> list[Result]:
        return list(self._results.values())

    def lines(self) -> Iterator[str]:
        results, totals = self.results, self._totals()
        counts = Counter(result.status for result in results)
        tally = [f"{count} {_WOULD[status] if self.dry_run else status}" for status, count in counts.items()]
        tally += [f"{len(self.unfinished)} unfinished"] * bool(self.unfinished)
        review = (
            "nothing was written" if self.dry_run else f"{counted(totals['needs_review'], 'cue')} to review"
        )
        yield f"{counted(totals['files'], 'file')}: {', '.join(tally) or 'none arrived'}; {review}"
        if heard_ms := totals["subtitled_ms"]:
            took = "to hear" if self.dry_run else f"in {clock(1000 * (monotonic() - self._began))}"
            yield f"  media  {clock(heard_ms)} {took}"
        failed = [result.source for result in results if result.error]
        yield from (f"  failed {source}" for source in failed[:_MOST_NAMED])
        if len(failed) > _MOST_NAMED:
            yield f"         and {len(failed) - _MOST_NAMED} more"

    def to_json(self) -> str:
        """A line for each file. It is ASCII, so that no console's encoding can spoil it."""
        about = {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "jiboo": __version__,
            "started": self._started.isoformat(timespec="seconds"),
            "elapsed_ms": round(1000 * (monotonic() - self._began)),
            "dry_run": self.dry_run,
            "totals": self._totals(),
            "unfinished": list(map(_path, self.unfinished)),
        }
        files = ",".join(f"\n    {json.dumps(_fields(result))}" for result in self.results)
        members = [f'  "{name}": {json.dumps(value)},\n' for name, value in about.items()]
        return f'{{\n{"".join(members)}  "files": [{files}\n  ]\n}}\n'

    def write(self, path: Path | str) -> None:
        check(Path(path))
        atomic.write_all({Path(path): self.to_json().encode()})

    def _totals(self) -> dict[str, int]:
        results = self.results
        return {
            "files": len(results) + len(self.unfinished),
            **{status: sum(result.status == status for result in results) for status in get_args(Status)},
            "cues": sum(result.cues for result in results),
            "needs_review": sum(result.needs_review for result in results),
            "subtitled_ms": sum(result.duration_ms for result in results if result.status == "subtitled"),
        }


def check(path: Path) -> None:
    """`--report *.mp4` must not cost the first video."""
    with atomic.writing(path):
        if path.exists() and not (path.is_file() and _is_report(path)):
            raise UsageError(f"{path}: is there already, and is not a report; name another file")
    atomic.check_writable(path.parent, [path])


def counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * (count != 1)}"


def clock(ms: float) -> str:
    return str(timedelta(seconds=round(ms / 1000)))


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(200)
    return not head or f'"{FORMAT}"'.encode() in head


def _path(path: Path | None) -> str | None:
    return None if path is None else os.path.abspath(path)  # noqa: PTH100 (links stay as they were named)


def _fields(result: Result) -> dict[str, Any]:
    return {
        "source": _path(result.source),
        "status": result.status,
        "reason": result.reason,
        "error": str(result.error) if result.error else None,
        "json": _path(result.json),
        "written": list(map(_path, result.written)),
        "kept": list(map(_path, result.kept)),
        "cues": result.cues,
        "needs_review": result.needs_review,
        "duration_ms": result.duration_ms,
        "resumed_ms": result.resumed_ms,
        "cached_ms": result.cached_ms,
        "track": result.track,
        "device": result.device,
        "guide": _path(result.guide),
        "guide_part": result.guide_part,
        "retimed": result.retimed,
        "passed_over": list(map(str, result.passed_over)),
        "notes": result.notes,
        "worker": result.worker,
    }
