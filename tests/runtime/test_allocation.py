import os
import platform
import subprocess
import sys

import pytest

PROGRAM = """
import os, resource, threading, time
from jiboo import allocation
from jiboo.cli import main

def on_a_thread(work):
    (thread := threading.Thread(target=work)).start()
    while os.path.exists(f"/proc/self/task/{thread.native_id}"):  # join returns before its heap is free
        time.sleep(0.01)

def faults():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    on_a_thread(lambda: [len(b"x" * size) for size in [70_000_000] * 4])
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

main(["cache"])
on_a_thread(lambda: bytearray(5000))  # as the guide's fitting does, before any encoder is opened
allocation.keep_freed_memory()
print(faults(), faults())
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is set")
def test_a_thread_reuses_a_large_block_though_others_ran_before():
    clean = {name: value for name, value in os.environ.items() if name != "MALLOC_ARENA_MAX"}
    said = subprocess.run([sys.executable, "-c", PROGRAM], env=clean, capture_output=True, check=True).stdout
    first, second = map(int, said.split()[-2:])
    assert second < first / 4
