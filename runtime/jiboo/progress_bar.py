"""How far a file has got, and the time left: a bar in a terminal, and an occasional line in a log."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from time import monotonic

from jiboo.progress import OnProgress, Progress
from jiboo.terminal import printable, say

_LOG_EVERY_S = 30


@contextmanager
def show_progress(label: str) -> Iterator[OnProgress]:
    """Shows nothing until there is progress, so a file that is skipped does not flicker."""
    with ExitStack() as stack:
        show: OnProgress | None = None

        def update(progress: Progress) -> None:
            nonlocal show
            show = show or (stack.enter_context(_bar(label)) if sys.stderr.isatty() else _log(label))
            show(progress)

        yield update


@contextmanager
def _bar(label: str) -> Iterator[OnProgress]:
    from rich import progress as rich
    from rich.console import Console
    from rich.table import Column

    console = Console(stderr=True)
    name = Column(no_wrap=True, overflow="crop", max_width=console.width // 3)
    with rich.Progress(
        rich.TextColumn("{task.description}", markup=False, table_column=name),
        rich.TextColumn("{task.fields[stage]}", markup=False),
        rich.BarColumn(),
        rich.TaskProgressColumn(),
        rich.TimeRemainingColumn(),
        rich.TextColumn("left"),
        console=console,
        transient=True,
        refresh_per_second=4,
    ) as bar:
        tasks: dict[str, rich.TaskID] = {}

        def update(progress: Progress) -> None:
            # Each stage has its own speed, and so its own estimate.
            if progress.stage not in tasks or progress.done_ms < bar.tasks[0].completed:
                for task in tasks.values():
                    bar.remove_task(task)
                tasks.clear()
                tasks[progress.stage] = bar.add_task(
                    printable(label, sys.stderr), total=None, stage=progress.stage
                )
            bar.update(tasks[progress.stage], completed=progress.done_ms, total=progress.total_ms)

        yield update


def _log(label: str) -> OnProgress:
    started = logged = monotonic()
    last: Progress | None = None

    def update(progress: Progress) -> None:
        nonlocal started, logged, last
        if last and (progress.stage != last.stage or progress.done_ms < last.done_ms):
            started = monotonic()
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
