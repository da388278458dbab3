"""How far files have got, and the time left: bars in a terminal, and an occasional line in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import timedelta
from functools import partial
from pathlib import Path
from time import monotonic

from jiboo.progress import OnProgress, Progress, waiting
from jiboo.terminal import printable, say

_LOG_EVERY_S = 30
_QUIET_S = 0.5  # while lines come faster than this, they show the progress themselves
_NEARLY_DONE = 95  # per cent


class Display:
    """Shows nothing until there is progress, so a file that is skipped does not flicker."""

    def __init__(self, label: Callable[[Path], str]) -> None:
        self._label = label
        self._logs: dict[Path, OnProgress] = {}
        self._bars: _Bars | None = None

    def update(self, progress: Progress) -> None:
        source = progress.source
        if sys.stderr.isatty():
            self._bars = self._bars or _Bars()
            self._bars.update(progress, self._label(source))
        else:
            self._logs[source] = self._logs.get(source) or _log(self._label(source))
            self._logs[source](progress)

    def clear(self, ended: Path | None = None) -> None:
        """Make way for lines of text."""
        if ended:
            self._logs.pop(ended, None)
        if self._bars:
            self._bars.hide(ended)

    def close(self) -> None:
        self.clear()


@contextmanager
def show_progress(label: str) -> Iterator[OnProgress]:
    with closing(Display(lambda _: label)) as display:
        yield display.update


class _Bars:
    def __init__(self) -> None:
        from rich import progress as rich
        from rich.console import Console
        from rich.live import Live
        from rich.table import Column

        console = Console(stderr=True)
        name = Column(no_wrap=True, overflow="crop", max_width=console.width // 3)
        self._table = rich.Progress(
            rich.TextColumn("{task.description}", markup=False, table_column=name),
            rich.TextColumn("{task.fields[stage]}", markup=False),
            rich.BarColumn(),
            rich.TaskProgressColumn(),
            rich.TimeRemainingColumn(),
            rich.TextColumn("left"),
            console=console,
        )
        self._show = partial(Live, self._table, console=console, transient=True, refresh_per_second=4)
        self._live: Live | None = None
        self._rows: dict[Path, rich.Task] = {}
        self._hidden_until = 0.0

    def update(self, progress: Progress, label: str) -> None:
        row = self._rows.get(progress.source)
        # Each stage has its own speed, and so its own estimate.
        if not row or row.fields["stage"] != progress.stage or progress.done_ms < row.completed:
            # A file that has ended may wait long for its turn to be reported.
            for source, other in list(self._rows.items()):
                if other is row or other.percentage >= _NEARLY_DONE:
                    self._remove(source)
            self._table.add_task(printable(label, sys.stderr), total=None, stage=progress.stage)
            row = self._rows[progress.source] = self._table.tasks[-1]
        self._table.update(row.id, completed=progress.done_ms, total=progress.total_ms)
        if not self._live and monotonic() >= self._hidden_until:
            self._live = self._show()
            self._live.start(refresh=True)

    def hide(self, ended: Path | None) -> None:
        if self._live:
            self._live.stop()
        if ended in self._rows:
            self._remove(ended)
        self._live, self._hidden_until = None, monotonic() + _QUIET_S

    def _remove(self, source: Path) -> None:
        self._table.remove_task(self._rows.pop(source).id)


def _log(label: str) -> OnProgress:
    started = logged = monotonic()
    last: Progress | None = None

    def update(progress: Progress) -> None:
        nonlocal started, logged, last
        if last and (progress.stage != last.stage or progress.done_ms < last.done_ms):
            started = monotonic()
        if progress == waiting(progress.source) != last:
            say(f"{label}: {progress.stage}", sys.stderr)
        last = progress
        if progress.done_ms and (now := monotonic()) - logged >= _LOG_EVERY_S:
            logged = now
            if progress.total_ms:
                share = progress.done_ms / progress.total_ms
                left = timedelta(seconds=round((now - started) * (1 / share - 1)))
                state = f"{share:.0%}, {left} left"
            else:
                state = f"{timedelta(seconds=progress.done_ms // 1000)} done"
            say(f"{label}: {progress.stage}, {state}", sys.stderr)

    return update
