"""Time the terminal application from outside, through a pseudo-terminal, and print the table.

Needs Linux, ffmpeg and the shared folder. Takes about three minutes. Each time ends when the answer
has been written to the terminal. A first run, which compiles and fills the disk cache, is not counted.
"""

import argparse
import codecs
import fcntl
import os
import pty
import re
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

from targets import HERE, JIBOO, measure

from jiboo.cue import Cue
from jiboo.document import Document, Entry
from jiboo.recogniser import Character

CUES, COPIES = 5000, 40
DOWN, UP, END, HOME = "\x1b[B", "\x1b[A", "\x1b[F", "\x1b[H"
KEYS_EVERY_S, PATIENCE_S = 0.1, 120
ESCAPES = re.compile(r"\x1b\[[0-9;?<>=$ ]*[a-zA-Z]")
TEXT, ROMAN, MANDARIN = (
    "阮明仔載欲去海邊看日頭",
    "Guán bîn-á-tsài beh khì hái-pinn khuànn ji̍t-thâu",
    "我們明天要去海邊看太陽",
)


class Terminal:
    def __init__(self, descriptor: int, started_s: float) -> None:
        self._descriptor, self._since_s, self._written = descriptor, started_s, ""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def press(self, key: str) -> None:
        self.rest(KEYS_EVERY_S)
        self._since_s, self._written = time.perf_counter(), ""
        os.write(self._descriptor, key.encode())

    def shows(self, *patterns: str) -> float:
        """The seconds from the start, or the last key, until all of these have been written."""
        while not all(re.search(pattern, ESCAPES.sub("", self._written)) for pattern in patterns):
            if time.perf_counter() > self._since_s + PATIENCE_S:
                raise SystemExit(f"never shown: {patterns}")
            self._read(1)
        return time.perf_counter() - self._since_s

    def rest(self, seconds: float) -> None:
        until_s = time.perf_counter() + seconds
        while (left_s := until_s - time.perf_counter()) > 0:
            self._read(left_s)

    def _read(self, timeout_s: float) -> None:
        if select.select([self._descriptor], [], [], timeout_s)[0]:
            self._written += self._decoder.decode(os.read(self._descriptor, 1 << 16))


@contextmanager
def application(path: Path, size: tuple[int, int]) -> Iterator[Terminal]:
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
    started_s = time.perf_counter()
    process = subprocess.Popen([JIBOO, "tui", path], stdin=theirs, stdout=theirs, stderr=theirs)
    terminal = Terminal(ours, started_s)
    try:
        yield terminal
    finally:
        process.terminate()
        while process.poll() is None:
            terminal.rest(0.05)
        os.close(ours)
        os.close(theirs)


def long_result(path: Path) -> Path:
    def cue(start_ms: int) -> Cue:
        times = ((start_ms + 200 * n, start_ms + 200 * (n + 1)) for n in range(len(TEXT)))
        characters = tuple(Character(text, *when, 0.9) for text, when in zip(TEXT, times, strict=True))
        return Cue(start_ms, start_ms + 2400, TEXT, ROMAN, MANDARIN, 0.9, characters, True)

    path.write_bytes(Document(tuple(Entry(n + 1, cue(3000 * n)) for n in range(CUES))).to_bytes())
    return path


def starts(path: Path, size: tuple[int, int], runs: int, *patterns: str) -> Iterator[float]:
    for run in range(runs + 1):
        with application(path, size) as terminal:
            seconds = terminal.shows(*patterns)
        if run:
            yield seconds


def open_result(terminal: Terminal) -> float:
    terminal.press(END)
    terminal.shows("›long")
    terminal.press("\r")
    return terminal.shows(f"1/{CUES}", TEXT)


def openings(folder: Path, size: tuple[int, int], runs: int) -> Iterator[float]:
    """Each is the application's first, and so includes importing the editor."""
    for _ in range(runs):
        with application(folder, size) as terminal:
            terminal.shows("Length: ")
            yield open_result(terminal)


def answers(terminal: Terminal, count: int, down: str, up: str) -> Iterator[float]:
    for key, answer in islice(cycle([(DOWN, down), (UP, up)]), count // 2 * 2):
        terminal.press(key)
        yield terminal.shows(answer)


def keys_during_jobs(folder: Path, size: tuple[int, int], count: int) -> tuple[list[float], list[float]]:
    """In the queue, and then in the editor."""
    with application(folder, size) as terminal:
        terminal.shows("›ep1.mp4")
        terminal.press("A")
        terminal.shows(f"0 of {COPIES} done")
        queue = list(answers(terminal, count, "›ep2.mp4", "›ep1.mp4"))
        open_result(terminal)
        editor = list(answers(terminal, count, f" 2/{CUES}", f" 1/{CUES}"))
        terminal.press("q")
        terminal.shows(r"starting|reading the|fitting the|recognising|finding shot")  # so jobs ran throughout
    return queue, editor


def report(video: Path, work: Path, args: argparse.Namespace) -> None:
    print("| Terminal | Measure | Target | Median | 95th percentile | Worst |\n|---|---|---|---|---|---|")
    for size in (80, 24), (200, 50):
        (folder := work / str(size[0])).mkdir()
        for number in range(1, COPIES + 1):
            (folder / f"ep{number}.mp4").symlink_to(video)
        result = long_result(folder / "long.jiboo.json")
        first = list(starts(folder, size, args.runs, "ep1.mp4", "Keys"))
        opened = list(starts(result, size, args.runs, f"1/{CUES}", TEXT))
        chosen = list(openings(folder, size, args.runs))
        queue, editor = keys_during_jobs(folder, size, args.keys)
        for name, target_ms, seconds in (
            ("First screen", 700, first),
            (f"{CUES:,} cues, from the queue to the editor", 1000, chosen),
            (f"{CUES:,} cues, from the shell to the editor", 1000, opened),
            ("A key in the queue, while jobs run", 50, queue),
            ("A key in the editor, while jobs run", 50, editor),
        ):
            figures = statistics.median(seconds), sorted(seconds)[len(seconds) * 95 // 100], max(seconds)
            times = " | ".join(f"{1000 * each:.0f} ms" for each in figures)
            print(f"| {size[0]}×{size[1]} | {name} | {target_ms} ms | {times} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=HERE.parents[1] / "shared")
    parser.add_argument(
        "--video", type=Path, help="an MP4 for the jobs (default: made from the dev sentences)"
    )
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--keys", type=int, default=200)
    args = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    for name in ("PYTHONDONTWRITEBYTECODE", "COLUMNS", "LINES"):
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        os.environ.update(JIBOO_HOME=scratch, JIBOO_LANGUAGE="en", JIBOO_PICTURES="0", TERM="xterm-256color")
        if not args.video:
            table = args.shared / "data/sentences/dev.tsv"
            measure(sys.executable, args.shared / "tools/episode.py", table, work / "episode", "--limit", 150)
        report((args.video or work / "episode/video/episode.mp4").resolve(), work, args)


if __name__ == "__main__":
    main()
