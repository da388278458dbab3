"""How glibc hands out memory. Other systems are left as they are."""

import ctypes
import os
import sys

_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8  # of mallopt


def use_one_heap() -> None:
    """For this process and those that it starts. A heap that a thread has made already stays in use.

    Threads' own heaps each hold on to what was freed, and none of them can keep a block of over 64 MB.
    """
    if "MALLOC_ARENA_MAX" not in os.environ:
        os.environ["MALLOC_ARENA_MAX"] = "1"
        _set(_ARENA_MAX, 1)


def keep_freed_memory() -> None:
    use_one_heap()
    _set(_MMAP_MAX, 0)
    _set(_TRIM_THRESHOLD, 2**31 - 1)


def _set(option: int, value: int) -> None:
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(option, value)
