"""A worker process from the inside: it calls what it is sent, and ends when the application does.

Whatever is slow or native happens here, so that it can neither delay a key nor crash the application.
"""

import os
import pickle
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any, Literal, NamedTuple

from jiboo.errors import JibooError

LENGTH = struct.Struct("!I")
GRACE_S = 10.0  # for work to end in good order, once nobody is left to wait for it

Order = Literal["go", "pause", "stop"]


class Call(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    order: Order


class Answer(NamedTuple):
    value: Any = None
    error: str = ""


class StoppedError(Exception):
    """Raised inside work that was told to stop."""


class Link:
    """The first argument of every call: its way to send news, and to hear the user's orders."""

    def __init__(self, send: Callable[[object], None]) -> None:
        self.send = send
        self._order: Order = "go"
        self._changed = threading.Condition()
        self._on_stop: Callable[[], None] = lambda: None

    def obey(self, order: Order) -> None:
        with self._changed:
            self._order = order
            self._changed.notify_all()
            if order == "stop":
                self._on_stop()

    def checkpoint(self) -> None:
        """Waits while the work is paused."""
        with self._changed:
            self._changed.wait_for(lambda: self._order != "pause")
            if self._order == "stop":
                raise StoppedError

    def when_stopped(self, act: Callable[[], None]) -> None:
        with self._changed:
            self._on_stop = act
            self.checkpoint()


def framed(message: object) -> bytes:
    body = pickle.dumps(message)
    return LENGTH.pack(len(body)) + body


def answer(call: Call, link: Link) -> Answer:
    try:
        return Answer(call.function(link, *call.arguments))
    except StoppedError:
        return Answer()
    except JibooError as error:
        return Answer(error="; ".join([str(error), *getattr(error, "__notes__", ())]))
    except Exception as error:
        return Answer(error=f"{type(error).__name__}: {error}".removesuffix(": "))


def signal_programs(pid: int, act: Literal["suspend", "resume", "kill"]) -> None:
    """Those that a worker has started, such as ffmpeg, which pass no checkpoint."""
    import psutil

    with suppress(psutil.Error):
        for program in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                getattr(program, act)()


def main() -> None:
    from jiboo.subtitle_command import tune_process

    # The pipes get new numbers, so that no library's print or read can disturb them.
    orders, news = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    tune_process()

    def send(message: object) -> None:
        with suppress(OSError):  # the application has gone, which `_listen` finds too
            news.write(framed(message))
            news.flush()

    calls: SimpleQueue[tuple[Call, Link] | None] = SimpleQueue()
    threading.Thread(target=_listen, args=(orders, send, calls), daemon=True).start()
    while asked := calls.get():
        send(answer(*asked))
    _leave()


def _listen(
    orders: IO[bytes], send: Callable[[object], None], calls: "SimpleQueue[tuple[Call, Link] | None]"
) -> None:
    link, paused = Link(send), False

    def obey(order: Order) -> None:
        nonlocal paused
        if paused != (order == "pause"):
            paused = not paused
            signal_programs(os.getpid(), "suspend" if paused else "resume")
        link.obey(order)

    try:
        while head := orders.read(LENGTH.size):
            message = pickle.loads(orders.read(*LENGTH.unpack(head)))
            if isinstance(message, Call):
                link = Link(send)
                obey(message.order)
                calls.put((message, link))
            else:
                obey(message)
    finally:
        obey("stop")
        calls.put(None)
        threading.Timer(GRACE_S, _leave).start()


def _leave() -> None:
    signal_programs(os.getpid(), "kill")
    os._exit(0)  # a thread may be deep in a model, and nothing is left to save
