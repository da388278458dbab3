"""The real application, in a pseudo-terminal."""

import os
import select
import subprocess
import sys

import pytest

from jiboo import Document

pty = pytest.importorskip("pty")


def test_keys_arrive_whole_and_their_edits_outlive_a_kill(write_result, folder):
    json, (ours, theirs), written = write_result(folder), pty.openpty(), bytearray()

    def until(is_so):
        for _ in range(6000):
            if is_so():
                return
            if select.select([ours], [], [], 0.02)[0]:
                written.extend(os.read(ours, 1 << 16))
        pytest.fail(written.decode(errors="replace")[-3000:])

    def press(keys, answer):
        written.clear()
        os.write(ours, keys)
        until(lambda: answer.encode() in written)

    command = [sys.executable, "-m", "jiboo", "tui", json]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as application:
        try:
            until(lambda: b"1/6" in written)
            press(b"\x1b[Bw", "Name the speaker")
            press(b"\x1b", "Doubt")
            press(b"w", "Name the speaker")
            name = "𪜶".encode()
            press(b"\xffA" + name[:2], "\ufffdA")  # a byte that is not UTF-8, and half a character
            press(name[2:], "A𪜶")
            os.write(ours, b"\r")
            until(lambda: Document.open(json).edited)
        finally:
            application.kill()
            os.close(ours)
            os.close(theirs)
    assert Document.open(json).entries[1].speaker == "\ufffdA𪜶"
