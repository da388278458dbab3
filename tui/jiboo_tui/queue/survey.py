"""The facts of each file, found in a worker when they are first wanted."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from jiboo.errors import JibooError
from jiboo_tui import errands
from jiboo_tui.news import Facts
from jiboo_tui.worker import Worker


class Survey:
    def __init__(self, scout: Worker, on_found: Callable[[Path], None]) -> None:
        self.known: dict[Path, Facts] = {}
        self._scout, self._on_found = scout, on_found
        self._fresh: set[Path] = set()
        self._wanted: dict[Path, None] = {}  # the last is the most pressing
        self._task: asyncio.Task[None] | None = None

    @property
    def is_busy(self) -> bool:
        return bool(self._task and not self._task.done())

    def facts(self, source: Path, pressing: bool = False) -> Facts | None:
        """What is known now, which may be out of date. `on_found` tells when there is better."""
        if source not in self._fresh:
            if pressing:
                self._wanted.pop(source, None)
            self._wanted[source] = None
            if not self.is_busy:
                self._task = asyncio.create_task(self._work())
        return self.known.get(source)

    def doubt(self, source: Path | None = None) -> None:
        """This file, or any, may have changed."""
        self._fresh = self._fresh - {source} if source else set()

    def close(self) -> None:
        self._wanted.clear()
        if self._task:
            self._task.cancel()

    async def _work(self) -> None:
        while self._wanted:
            source, _ = self._wanted.popitem()
            self._fresh.add(source)
            try:
                self.known[source] = await self._scout.call(errands.facts, source) or Facts()
            except JibooError as error:
                self.known[source] = Facts(error=str(error))
            self._on_found(source)
