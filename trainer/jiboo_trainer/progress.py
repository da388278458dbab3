"""What a run shows as it goes: a bar in a terminal, and lines that also go to the run's log."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

_LINE_EVERY_S = 30


class Reporter:
    def __init__(self, log: Path | None, quiet: bool = False) -> None:
        self.log = log
        self._console = Console(
            stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True, quiet=quiet
        )
        self.counted_seconds = 0.0  # spent in `steps`, on work that grows with the corpus

    def say(self, line: str) -> None:
        self._console.print(line)
        if self.log and self.log.parent.is_dir():
            with self.log.open("a", encoding="utf-8", errors="backslashreplace") as log:
                log.write(f"{time.strftime('%F %T')} {line}\n")

    @contextmanager
    def steps(self, name: str, done: int, total: int) -> Iterator[Callable[..., None]]:
        """Yields the function to call after each step, with its losses by name."""
        if done:
            self.say(f"{name}: resuming after step {done}")
        sums: Counter[str] = Counter()
        count, since = 0, time.monotonic()

        def advance(**losses: float) -> None:
            nonlocal done, count, since
            done, count = done + 1, count + 1
            sums.update(losses)
            bar.advance(task)
            if (elapsed := time.monotonic() - since) >= _LINE_EVERY_S:
                means = "".join(f", {loss} loss {value / count:.3f}" for loss, value in sums.items())
                left = (total - done) * elapsed / count / 60
                self.say(f"{name}: step {done} of {total}, {left:.1f} min left{means}")
                sums.clear()
                count, since = 0, time.monotonic()

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(
            *columns, console=self._console, transient=True, disable=not self._console.is_terminal
        ) as bar:
            task = bar.add_task(name, total=total, completed=done)
            began = time.monotonic()
            yield advance
            self.counted_seconds += time.monotonic() - began
