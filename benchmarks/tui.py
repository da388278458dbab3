"""Time the terminal application from outside, through a pseudo-terminal, and print the table.

Needs Linux, ffmpeg and the shared folder. Takes about two minutes. docs/tui.md has the method.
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
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from targets import HERE, JIBOO, measure

from jiboo.cue import Cue
from jiboo.document import Document, Entry, Origin, Source
from jiboo.outputs import OutputSet
from jiboo.recogniser import Character
from jiboo.rendering import Rendering

CUES, COPIES = 5000, 45
DOWN, UP, END, HOME, PAGE_DOWN = "\x1b[B", "\x1b[A", "\x1b[F", "\x1b[H", "\x1b[6~"
ENTER, TAB, ESCAPE = "\r", "\t", "\x1b"
KEYS_EVERY_S, PATIENCE_S = 0.15, 60
READING_S = 1  # between opening the editor and the first key
ESCAPES = re.compile(r"\x1b\[[0-9;?<>=$ ]*[a-zA-Z]")
TEXT, ROMAN, MANDARIN = (
    "阮明仔載欲去海邊看日頭",
    "Guán bîn-á-tsài beh khì hái-pinn khuànn ji̍t-thâu",
    "我們明天要去海邊看太陽",
)

Key = tuple[str, str, str]  # its kind, what is sent, and a pattern that only its answer has

IN_THE_QUEUE: list[Key] = [
    ("Queue: moving", DOWN, "›ep2.mp4"),
    ("Queue: moving", UP, "›ep1.mp4"),
    ("Queue: opening a dialog", "o", "Formats"),
    ("Esc", ESCAPE, "Queue it"),
]
IN_THE_EDITOR: list[Key] = [
    ("Editor: moving", DOWN, f" 2/{CUES}"),
    ("Editor: moving", TAB, f" 10/{CUES}"),
    ("Editor: moving", PAGE_DOWN, rf" \d\d/{CUES}"),
    ("Editor: moving", END, f" {CUES}/{CUES}"),
    ("Editor: moving", HOME, f" 1/{CUES}"),
    ("Editor: changing cues", "}", r"2\.44 s"),
    ("Editor: changing cues", "m", f"/{CUES - 1}"),
    ("Editor: changing cues", "d", f"/{CUES - 2}"),
    ("Editor: changing cues", "u", f"/{CUES - 1}"),
    ("Editor: changing cues", "u", f"/{CUES}"),
    ("Editor: changing cues", "u", "Undone: Nudge"),
    ("Editor: typing", ENTER, "Mandarin"),
    ("Editor: typing", "a", "頭a"),
    ("Editor: typing", "h", "頭ah"),
    ("Editor: typing", " ", "頭[\u4e00-\u9fff]"),
    ("Editor: changing cues", ENTER, "a second"),
    ("Editor: changing cues", "u", "Undone"),
    ("Editor: opening a dialog", "e", "IMSC"),
    ("Esc", ESCAPE, "Doubt"),
    ("Editor: opening a dialog", "s", "Move the cut"),
    ("Editor: changing cues", ENTER, f"/{CUES + 1}"),
    ("Editor: changing cues", "u", f"/{CUES}"),
    ("Editor: opening a dialog", "/", "─ Find"),
    ("Esc", ESCAPE, "Doubt"),
]


class Took(NamedTuple):
    seconds: float
    cpu_s: float  # of the application's process, without its workers


class Terminal:
    def __init__(self, descriptor: int, started_s: float, pid: int) -> None:
        self._descriptor, self._since, self._written = descriptor, Took(started_s, 0), ""
        self._cpu_clock = ~pid << 3 | 2  # as clock_getcpuclockid gives it
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def press(self, key: str) -> None:
        self.rest(KEYS_EVERY_S)
        self._since, self._written = self._now(), ""
        os.write(self._descriptor, key.encode())

    def shows(self, *patterns: str) -> Took:
        """From the start, or the last key, until all of these have been written."""
        while not all(re.search(pattern, ESCAPES.sub("", self._written)) for pattern in patterns):
            if time.perf_counter() > self._since.seconds + PATIENCE_S:
                raise SystemExit(f"never shown: {patterns}")
            self._read(1)
        return Took(*(now - since for now, since in zip(self._now(), self._since, strict=True)))

    def rest(self, seconds: float) -> None:
        until_s = time.perf_counter() + seconds
        while (left_s := until_s - time.perf_counter()) > 0:
            self._read(left_s)

    def _now(self) -> Took:
        return Took(time.perf_counter(), time.clock_gettime(self._cpu_clock))

    def _read(self, timeout_s: float) -> None:
        if select.select([self._descriptor], [], [], timeout_s)[0]:
            self._written += self._decoder.decode(os.read(self._descriptor, 1 << 16))


@contextmanager
def application(path: Path, size: tuple[int, int]) -> Iterator[Terminal]:
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
    started_s = time.perf_counter()
    process = subprocess.Popen([JIBOO, "tui", path], stdin=theirs, stdout=theirs, stderr=theirs)
    terminal = Terminal(ours, started_s, process.pid)
    try:
        yield terminal
    finally:
        process.terminate()
        while process.poll() is None:
            terminal.rest(0.05)
        os.close(ours)
        os.close(theirs)


def long_result(folder: Path, video: Path) -> Path:
    """As recognition leaves one: with character times, a checksum, and an SRT and a VTT beside it."""

    def cue(number: int) -> Cue:
        start_ms, sure = 3000 * number, 0.9 if number % 10 else 0.6
        times = ((start_ms + 200 * n, start_ms + 200 * (n + 1)) for n in range(len(TEXT)))
        characters = tuple(Character(text, *when, sure) for text, when in zip(TEXT, times, strict=True))
        return Cue(start_ms, start_ms + 2400, TEXT, ROMAN, MANDARIN, sure, characters, True)

    entries = tuple(Entry(number, cue(number)) for number in range(1, CUES + 1))
    (link := folder / "long.mp4").symlink_to(video)
    source = Source(link.name, "", 0, 0, 3000 * CUES, "25", 1, 1)
    OutputSet(folder, "long").write(Document(entries, source, Origin("starter", "")), Rendering())
    return link


def starts(path: Path, size: tuple[int, int], runs: int, *patterns: str) -> Iterator[Took]:
    for run in range(runs + 1):
        with application(path, size) as terminal:
            took = terminal.shows(*patterns)
        if run:
            yield took


def open_result(terminal: Terminal) -> Took:
    terminal.press(END)
    terminal.shows("›long")
    terminal.press(ENTER)
    return terminal.shows(f"1/{CUES}", TEXT)


def openings(folder: Path, size: tuple[int, int], runs: int) -> Iterator[Took]:
    """Each is the application's first, and so includes importing the editor."""
    for _ in range(runs):
        with application(folder, size) as terminal:
            terminal.shows(rf"long.mp4.* {CUES // 10} ")  # its doubts
            yield open_result(terminal)


def answers(terminal: Terminal, keys: Sequence[Key]) -> Iterator[tuple[str, Took]]:
    for kind, key, answer in keys:
        terminal.press(key)
        yield kind, terminal.shows(answer)


def keys_during_jobs(folder: Path, size: tuple[int, int], rounds: int) -> Iterator[tuple[str, Took]]:
    with application(folder, size) as terminal:
        terminal.shows("›a/")
        terminal.press("a")
        terminal.shows(f"0 of {COPIES} done", "recognising")
        yield from answers(terminal, IN_THE_QUEUE * rounds)
        open_result(terminal)
        terminal.rest(READING_S)
        yield from answers(terminal, IN_THE_EDITOR * rounds)
        terminal.press("q")
        terminal.shows("recognising")  # so jobs ran throughout


def row(size: tuple[int, int], name: str, taken: Sequence[Took]) -> str:
    seconds = sorted(each.seconds for each in taken)
    cpu_s = statistics.median(each.cpu_s for each in taken)
    figures = statistics.median(seconds), seconds[len(seconds) * 95 // 100], seconds[-1], cpu_s
    times = " | ".join(f"{1000 * each:.0f} ms" for each in figures)
    return f"| {size[0]}×{size[1]} | {name} | {len(taken)} | {times} |"


def report(video: Path, work: Path, args: argparse.Namespace) -> None:
    print("| Terminal | Measure | Times | Median | 95th percentile | Worst | Median CPU |")
    print("|---" * 7 + "|")
    for size in (80, 24), (200, 50):
        (folder := work / str(size[0])).mkdir()
        (folder / "a").mkdir()
        for number in range(1, COPIES + 1):
            (folder / "a" / f"job{number}.mp4").symlink_to(video)
        for name in ("ep1.mp4", "ep2.mp4"):
            (folder / name).symlink_to(video)
        (folder / "jiboo.toml").write_text("cache = false")  # or only the first job would do any work
        result = long_result(folder, video)
        taken: dict[str, list[Took]] = defaultdict(list)
        taken["First screen"] += starts(folder, size, args.runs, "ep1.mp4", "Keys")
        taken[f"{CUES:,} cues, from the shell"] += starts(result, size, args.runs, f"1/{CUES}", TEXT)
        taken[f"{CUES:,} cues, from the queue"] += openings(folder, size, args.runs)
        for kind, took in keys_during_jobs(folder, size, args.rounds):
            taken[kind].append(took)
        print("\n".join(row(size, *each) for each in taken.items()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=HERE.parents[1] / "shared")
    parser.add_argument(
        "--video", type=Path, help="an MP4 for the jobs (default: made from the dev sentences)"
    )
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=5, help="through the keys")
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
