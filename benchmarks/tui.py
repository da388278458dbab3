"""Time the terminal application from outside, through a pseudo-terminal, and print the table.

Needs Linux, ffmpeg and the shared folder. Takes under two minutes. docs/tui.md has the method.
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
SIZES = (80, 24), (200, 50)
FIRST_SCREEN_MS, OPENING_MS, KEY_MS = 700, 1000, 50  # the targets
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

Key = tuple[str, str, *tuple[str, ...]]  # its kind, what is sent, and patterns that only its answer has
Times = dict[tuple[str, int], list[float]]  # milliseconds, by the measure and its target

IN_THE_QUEUE: list[Key] = [
    ("Queue: moving", DOWN, "›ep2.mp4"),
    ("Queue: moving", UP, "›ep1.mp4"),
    ("Queue: opening a dialog", "o", "Formats"),
    ("Esc", ESCAPE, "Queue it"),
]
IN_THE_EDITOR: list[Key] = [
    ("Editor: moving", DOWN, f" 2/{CUES}", "00:00:06:00 →"),
    ("Editor: moving", TAB, f" 10/{CUES}", "confidence 60%"),
    ("Editor: moving", PAGE_DOWN, rf" \d\d/{CUES}", r"\d\d 00:0", "→"),
    ("Editor: moving", END, f" {CUES}/{CUES}", f"{CUES - 1} 04:", "→"),
    ("Editor: moving", HOME, f" 1/{CUES}", " 2 00:00:06", "00:00:03:00 →"),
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
    for kind, key, *answer in keys:
        terminal.press(key)
        yield kind, terminal.shows(*answer)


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


def season(folder: Path, video: Path) -> Path:
    """Returns the video that has the long result."""
    (folder / "a").mkdir(parents=True)
    for name in (*(f"a/job{number}" for number in range(1, COPIES + 1)), "ep1", "ep2"):
        (folder / f"{name}.mp4").symlink_to(video)
    (folder / "jiboo.toml").write_text("cache = false")  # or only the first job would do any work
    return long_result(folder, video)


def timed(result: Path, size: tuple[int, int], args: argparse.Namespace) -> Times:
    folder, taken = result.parent, defaultdict[tuple[str, int], list[Took]](list)
    taken["First screen", FIRST_SCREEN_MS] += starts(folder, size, args.runs, "ep1.mp4", "Keys")
    taken[f"{CUES:,} cues, from the shell", OPENING_MS] += starts(result, size, args.runs, f"1/{CUES}", TEXT)
    taken[f"{CUES:,} cues, from the queue", OPENING_MS] += openings(folder, size, args.runs)
    for kind, took in keys_during_jobs(folder, size, args.rounds):
        taken[kind, KEY_MS].append(took)
    return {name: [1000 * (t.cpu_s if args.cpu else t.seconds) for t in each] for name, each in taken.items()}


def table(by_size: Sequence[Times]) -> Iterator[list[str]]:
    yield ["Measure", "Target", *(f"{columns}×{rows}" for columns, rows in SIZES)]
    yield ["---"] * (2 + len(SIZES))
    for name, target_ms in by_size[0]:
        samples = (times[name, target_ms] for times in by_size)
        yield [name, f"{target_ms:,} ms", *(f"{statistics.median(ms):.0f} ({max(ms):.0f})" for ms in samples)]
    keys = (
        [ms for (_, target), each in times.items() if target == KEY_MS for ms in each] for times in by_size
    )
    yield [
        "Keys within the target",
        "all",
        *(f"{sum(ms <= KEY_MS for ms in each)} of {len(each)}" for each in keys),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=HERE.parents[1] / "shared")
    parser.add_argument(
        "--video", type=Path, help="an MP4 for the jobs (default: made from the dev sentences)"
    )
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=3, help="through the keys")
    parser.add_argument("--cpu", action="store_true", help="give processor time, as for a busy machine")
    args = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    for name in ("PYTHONDONTWRITEBYTECODE", "COLUMNS", "LINES"):
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        os.environ.update(JIBOO_HOME=scratch, JIBOO_LANGUAGE="en", JIBOO_PICTURES="0", TERM="xterm-256color")
        if not args.video:
            clips = args.shared / "data/sentences/dev.tsv"
            measure(sys.executable, args.shared / "tools/episode.py", clips, work / "episode", "--limit", 150)
        video = (args.video or work / "episode/video/episode.mp4").resolve()
        for cells in table([timed(season(work / str(size[0]), video), size, args) for size in SIZES]):
            print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
