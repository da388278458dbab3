"""Keeps what C libraries print off the screen. ALSA writes pages of it wherever there is no sound card."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def hushed() -> Iterator[None]:
    """Textual draws on Python's standard error, which gets a descriptor of its own."""
    streams = sys.stderr, sys.__stderr__
    with open(os.dup(2), "w", 1, sys.stderr.encoding, "backslashreplace") as screen:  # noqa: PTH123
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        vars(sys).update(stderr=screen, __stderr__=screen)
        try:
            yield
        finally:
            vars(sys).update(stderr=streams[0], __stderr__=streams[1])
            os.dup2(screen.fileno(), 2)
