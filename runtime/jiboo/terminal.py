"""Lines for the terminal, in which a file's name is only ever text."""

import os
import re
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


class Terminated(KeyboardInterrupt):
    """SIGTERM, with which services are stopped."""


@contextmanager
def terminable() -> Iterator[None]:
    """SIGTERM ends the work in good order, as Ctrl-C does."""

    def stop(*_: object) -> None:
        raise Terminated

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def is_interactive() -> bool:
    """Whether a person is at a terminal that can show the application."""
    streams = (sys.stdin, sys.stdout, sys.stderr)
    return all(stream and stream.isatty() for stream in streams) and os.environ.get("TERM") != "dumb"


def printable(text: str, stream: TextIO) -> str:
    """One line without control codes, with escapes for whatever the stream cannot encode."""
    encoding = stream.encoding or "utf-8"
    visible = _CONTROL.sub(lambda control: ascii(control[0])[1:-1], text)
    return visible.encode(encoding, "backslashreplace").decode(encoding)


def say(text: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    try:
        print(printable(text, stream), file=stream, flush=True)
    except BrokenPipeError:  # the subtitles matter even when nobody reads about them
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def complain(text: str) -> None:
    say(f"jiboo: {text}", sys.stderr)


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Lines with straight columns. One that is empty throughout takes no room."""
    from jiboo.lines import columns

    widths = [max(columns(cell, narrow=True) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell + " " * (width - columns(cell, narrow=True))
            for cell, width in zip(row, widths, strict=True)
            if width
        )
        yield "  ".join(cells).rstrip()
