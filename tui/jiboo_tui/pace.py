"""Keeps Python's own housekeeping from delaying a key."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def quicken() -> None:
    """For the application's process, before Textual is imported."""
    os.environ.setdefault("TEXTUAL_FPS", "240")  # a dialog takes two frames, and none is drawn without cause
    os.environ.setdefault("ESCDELAY", "20")  # milliseconds for the rest of a key's code to follow its Esc
    sys.setswitchinterval(0.001)  # a key waits this long for a thread, at each of its system calls
    gc.set_threshold(5000)


@contextmanager
def loading() -> Iterator[None]:
    """Around the making of many objects that last. No search for garbage looks at them, until `release`."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def release() -> None:
    gc.unfreeze()
