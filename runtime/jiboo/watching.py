"""A hot folder: which of its videos have arrived whole, and have not been done as they now are.

It looks again and again, since a share sends no word of what other machines write. It goes by its own clock
and never by a file's, which a copy sets as it likes.
"""

import os
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from time import monotonic

from jiboo import arrival
from jiboo.dispatch import Dispatcher
from jiboo.errors import UsageError
from jiboo.inputs import NO_MEDIA, Job, is_media
from jiboo.progress import OnNotice
from jiboo.result import Result
from jiboo.settings import project_files
from jiboo.sidecars import Folder, fold

SETTLE_S = 10.0
MOST_SETTLE_S = 86_400

# In settling times:
PATIENCE, SLIGHT_PATIENCE = 60, 6  # with a file that looks unfinished and no longer changes
RETRIES = (6, 60)  # after a failure

_LOOKS = 5  # in one settling time
_SLOWEST_LOOK_S = 5.0
_REST = 10  # times as long as a look took, so that a large folder keeps neither a core nor its server busy


_Stamp = tuple[Path, int, int]


@dataclass
class _Seen:
    job: object  # where it is to go, or why it cannot
    stamps: set[_Stamp]  # of the video and the subtitle files that are named after it
    since: float
    ours: set[Path]  # what has been written for it
    is_told: bool
    doubt: arrival.Doubt | None = None
    failures: int = 0
    due: float | None = 0.0  # None once it has been done, or given up
    project: object = None  # its jiboo.toml files, when it failed


class HotFolder:
    def __init__(
        self,
        plan: Callable[[], Iterable[Job]],
        settle_s: float | None,
        on_notice: OnNotice,
        clock: Callable[[], float] = monotonic,
    ) -> None:
        settle_s = SETTLE_S if settle_s is None else settle_s
        if not 0 < settle_s <= MOST_SETTLE_S:
            raise UsageError(f"the settling time must be above 0 and at most {MOST_SETTLE_S} s")
        self._plan, self._settle_s, self._on_notice, self._clock = plan, settle_s, on_notice, clock
        self._seen: dict[Path, _Seen] = {}
        self._begun: set[Path] = set()
        self._faults: set[str] = set()

    def results(self, dispatcher: Dispatcher, on_look: Callable[[], None]) -> Generator[Result, None, None]:
        """As they come, without end."""
        due = self._clock()
        while True:
            if (began := self._clock()) >= due:
                dispatcher.add(self.look())
                rest_s = _REST * (self._clock() - began)
                due = self._clock() + max(min(self._settle_s / _LOOKS, _SLOWEST_LOOK_S), rest_s)
                on_look()
            if (ended := dispatcher.step(max(0, due - self._clock()))) and self.ended(ended[1]):
                yield ended[1]

    def look(self) -> list[Job]:
        """The jobs that are ready. None is given again before it has `ended`."""
        folder, arriving = cache(Folder), cache(lambda path: arrival.under_way(os.listdir(path)))  # noqa: PTH208
        ready, there, faults = [], set(self._begun), set()
        for job in self._plan():
            source = job.source
            if job.error and (not is_media(source) or source.is_dir()):
                faults |= set() if str(job.error).endswith(NO_MEDIA) else {str(job.error)}
            elif source not in there:
                there.add(source)
                try:
                    if self._is_ready(job, folder(source.parent), arriving):
                        ready.append(job)
                except OSError:
                    continue  # it has just gone, or its share has
        for fault in sorted(faults - self._faults):
            self._on_notice(f"{fault}; still watching")
        self._faults = faults
        if not faults:  # a share that has dropped out will be back with the same files
            self._seen = {source: seen for source, seen in self._seen.items() if source in there}
        self._begun.update(job.source for job in ready)
        return ready

    def ended(self, result: Result) -> bool:
        """Whether it is news, which a failure is only the first time, and so is a skip."""
        self._begun.remove(result.source)
        seen = self._seen[result.source]
        is_told, seen.is_told, seen.due = seen.is_told, not result.error, None
        seen.ours.update(path.absolute() for path in result.written)
        if not result.error:
            seen.failures = 0
            return result.status != "skipped" or not is_told
        if seen.failures < len(RETRIES):
            seen.due = self._clock() + RETRIES[seen.failures] * self._settle_s
        else:
            self._on_notice(
                f"{result.source}: failed {seen.failures + 1} times, and is left until it changes"
            )
        seen.failures += 1
        seen.project = _project(result.source)
        return seen.failures == 1

    def _is_ready(self, job: Job, folder: Folder, arriving: Callable[[Path], list[str]]) -> bool:
        source, now = job.source, self._clock()
        seen = self._seen.get(source) or _Seen(None, set(), now, set(), False)
        named = () if job.error else folder.named_after(source)
        guides = [path for path, _ in named if path.absolute() not in seen.ours]
        place, stamps = (job.folder, str(job.error)), set() if job.error else _stamps([source, *guides])
        # Subtitles that are taken away are no reason to do a video again, unless it failed on them.
        is_same = (
            (stamps, _project(source)) == (seen.stamps, seen.project)
            if seen.failures
            else stamps <= seen.stamps
        )
        if seen.job != place or not is_same:
            seen = self._seen[source] = _Seen(place, stamps, now, seen.ours, seen.is_told)
        if now - seen.since < self._settle_s or (seen.due is None and not seen.doubt):
            return False
        doubt = None if job.error else _doubt(source, guides, arriving(source.parent))
        if seen.doubt and not doubt:  # it has been filled in, with no change of size or time
            seen.due, seen.failures = 0.0, 0
        if doubt and not seen.doubt:
            self._on_notice(f"{doubt.reason}; waiting for the copy to finish")
        seen.doubt = doubt
        if doubt and now - seen.since < (SLIGHT_PATIENCE if doubt.slight else PATIENCE) * self._settle_s:
            return False
        return seen.due is not None and now >= seen.due


def _stamps(paths: Iterable[Path]) -> set[_Stamp]:
    return {(path, (status := path.stat()).st_size, status.st_mtime_ns) for path in paths}


def _project(source: Path) -> object:
    try:
        return _stamps(project_files(source.absolute().parent))
    except OSError:
        return None


def _doubt(source: Path, guides: list[Path], arriving: list[str]) -> arrival.Doubt | None:
    for name in arriving:
        if name.startswith(tuple(fold(source.stem) + separator for separator in "._- ")):
            return arrival.Doubt(f"{source}: {name} is on its way")
    for path in (source, *guides):
        if doubt := arrival.doubt(path):
            return doubt._replace(reason=f"{path}: {doubt.reason}")
    return None
