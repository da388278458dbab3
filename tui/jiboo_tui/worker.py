"""A worker process from the outside. It starts when it is first called, and again if it has died."""

import asyncio
import os
import pickle
import signal
import sys
from asyncio.subprocess import PIPE, Process
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple, cast

from jiboo import folders
from jiboo.errors import JibooError
from jiboo_tui.child import LENGTH, Answer, Call, Link, Order, framed, signal_programs
from jiboo_tui.translation import tr

Arguments = TypeVarTuple("Arguments")
Value = TypeVar("Value")
OnNews = Callable[[Any], None]

# Without -P, a numpy.py in a folder of videos would be imported.
_COMMAND = (sys.executable, "-P", "-c", "from jiboo_tui.child import main; main()")
_LAST_WORDS = 300  # bytes


class Worker:
    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._process: Process | None = None
        self._turn = asyncio.Lock()
        self._order: Order = "go"
        self._is_closed = False
        self._deadline: asyncio.TimerHandle | None = None
        self._last_words: asyncio.Task[str] | None = None

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    async def call(
        self,
        function: Callable[[Link, *Arguments], Value],
        *arguments: *Arguments,
        on_news: OnNews = lambda _: None,
    ) -> Value | None:
        """None if it was stopped. Any failure, a crash included, is a `JibooError`."""
        self._order = "go"
        # Shielded, since a caller that gave up half way would leave its answer for the next.
        answer = await asyncio.shield(self._in_turn(function, arguments, on_news))
        if answer.error:
            raise JibooError(answer.error)
        return cast("Value | None", answer.value)

    def tell(self, order: Order) -> None:
        self._order = order
        self._write(order)

    def stop(self, grace_s: float) -> None:
        """Work that has not ended in good order by then is killed."""
        self.tell("stop")
        if self._deadline:
            self._deadline.cancel()
        self._deadline = asyncio.get_running_loop().call_later(grace_s, self._enforce)

    async def close(self, grace_s: float = 0) -> None:
        self._is_closed = True
        self.stop(grace_s)
        async with self._turn:
            await self._bury()

    async def _in_turn(
        self, function: Callable[..., Any], arguments: tuple[Any, ...], on_news: OnNews
    ) -> Answer:
        async with self._turn:
            if self._is_closed:
                return Answer()
            try:
                return await self._converse(function, arguments, on_news)
            except OSError as error:
                return Answer(error=f"{error.filename or sys.executable}: {error.strerror}")
            except asyncio.IncompleteReadError:
                cause = await self._bury()
                return Answer() if self._order == "stop" else Answer(error=cause)

    async def _converse(
        self, function: Callable[..., Any], arguments: tuple[Any, ...], on_news: OnNews
    ) -> Answer:
        if self._process and self._process.returncode is not None:
            await self._bury()
        if not self._process:
            is_moved = os.environ.get(folders.HOME_VARIABLE)  # perhaps to a path that is relative to here
            home = {folders.HOME_VARIABLE: str(folders.home())} if is_moved else {}
            # In a session of its own, so that a closed terminal leaves it time to end in good order.
            self._process = await asyncio.create_subprocess_exec(
                *_COMMAND,
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                cwd=self._folder,
                env=os.environ | home,
                start_new_session=True,
            )
            self._last_words = asyncio.create_task(_last_line(self._process))
        if self._order == "stop":
            return Answer()
        self._write(Call(function, arguments, self._order))
        news = self._process.stdout
        assert news
        while True:
            (length,) = LENGTH.unpack(await news.readexactly(LENGTH.size))
            message = pickle.loads(await news.readexactly(length))
            if isinstance(message, Answer):
                return message
            on_news(message)

    def _write(self, message: object) -> None:
        if self._process and self._process.stdin and not self._process.stdin.is_closing():
            self._process.stdin.write(framed(message))

    def _enforce(self) -> None:
        if self._order == "stop":
            self._kill()

    def _kill(self) -> None:
        if self._process and self._process.returncode is None:
            signal_programs(self._process.pid, "kill")
            with suppress(ProcessLookupError):
                self._process.kill()

    async def _bury(self) -> str:
        """Returns what it died of."""
        if not (process := self._process):
            return ""
        assert process.stdin and process.stdout and self._last_words
        if not process.stdout.at_eof():
            self._kill()
        process.stdin.close()
        await asyncio.wait([self._last_words], timeout=1)  # a program that it started may hold the pipe
        words = self._last_words.result() if self._last_words.done() else ""
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), 1)
        self._kill()
        self._last_words.cancel()
        self._process = None
        return ": ".join(filter(None, [_death(process.returncode or 0), words]))


async def _last_line(process: Process) -> str:
    assert process.stderr
    last: deque[int] = deque(maxlen=_LAST_WORDS)
    while chunk := await process.stderr.read(1 << 16):
        last.extend(chunk[-_LAST_WORDS:])
    return bytes(last).decode(errors="replace").strip().rpartition("\n")[2]


def _death(status: int) -> str:
    name = next((each.name for each in signal.Signals if each == -status), f"{status:#x}")
    if name == "SIGKILL":
        return tr("The worker process was killed, perhaps for lack of memory")
    return tr("The worker process crashed ({status})", status=name)
