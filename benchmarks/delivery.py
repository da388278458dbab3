"""Times `jiboo render` and `jiboo check`, as whole processes, on documents of growing length.

python benchmarks/delivery.py [--cues 10000 20000 40000] [--runs 3]
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

from jiboo.cue import Cue
from jiboo.document import Document, Entry, Source
from jiboo.outputs import OutputSet
from jiboo.profile import Profile
from jiboo.recogniser import Character
from jiboo.rendering import Rendering
from jiboo.timing import Timing

TARGET_S, TARGET_CUES = 2, 10_000
RATE = Fraction(30000, 1001)
HEAVY = ("numba", "onnxruntime", "av", "torch")
SYLLABLES = {
    "愛": "ài",
    "睏": "khùn",
    "就": "tō",
    "去": "khì",
    "食": "tsia̍h",
    "飯": "pn̄g",
    "𪜶": "in",
    "厝": "tshù",
}
MANDARIN = "想睡就去吃飯他們房子今天很好"

# Each case's arguments, and the exit status that it should have.
CASES = {
    "render: SRT and VTT": (["render", "ep.jiboo.json", "--format", "srt,vtt", "--out", "new"], 0),
    "render: all six formats": (["render", "ep.jiboo.json", "--format", "srt,vtt,ass,imsc,txt,csv"], 0),
    "render: 1 cue in 100 edited": (["render", "edited/ep.jiboo.json"], 0),
    "check: our SRT": (["check", "ep.nan-zh.srt"], 0),
    "check: IMSC": (["check", "plain.ttml"], 0),
    "check: every cue faulty": (["check", "faulty.srt", "--frame-rate", "25"], 1),
    "check --fix: every cue faulty": (["check", "faulty.srt", "--frame-rate", "25", "--fix"], 0),
}


def speech(count: int) -> Iterator[Cue]:
    chance, now_ms = random.Random(0), 1000
    for _ in range(count):
        text = chance.choices(list(SYLLABLES), k=chance.randint(4, 13))
        timed = tuple(
            Character(each, now_ms + 220 * n, now_ms + 220 * (n + 1), chance.uniform(0.7, 1))
            for n, each in enumerate(text)
        )
        roman, mandarin = (
            " ".join(map(SYLLABLES.__getitem__, text)),
            chance.choices(MANDARIN, k=len(text) + 1),
        )
        yield Cue(now_ms, timed[-1].end_ms, "".join(text), roman, "".join(mandarin), 0.9, timed, False)
        now_ms = timed[-1].end_ms + chance.randint(100, 1200)


def prepare(folder: Path, count: int) -> None:
    cues = Timing(Profile.read(), RATE).cues(speech(count), lambda: 10**10)
    source = Source("ep.mp4", "", 0, 0, 0, str(RATE), 1, 1)
    document = Document(tuple(Entry(number, cue) for number, cue in enumerate(cues, 1)), source)
    for place in (folder, folder / "edited"):
        OutputSet(place, "ep").write(document, Rendering())
    OutputSet(folder / "imsc", "ep").write(document, Rendering(("imsc",)))
    (folder / "imsc" / "ep.nan-zh.ttml").rename(folder / "plain.ttml")
    shutil.rmtree(folder / "imsc")
    blocks = (folder / "ep.nan-zh.srt").read_text("utf-8").split("\n\n")
    shutil.copy(folder / "ep.nan-zh.srt", folder / "faulty.srt")  # which is checked at another frame rate
    blocks[:-1:100] = [block + "啊" for block in blocks[:-1:100]]
    (folder / "edited" / "ep.nan-zh.srt").write_text("\n\n".join(blocks), "utf-8")


def measure(prepared: Path, arguments: list[str], status: int) -> tuple[float, float]:
    """Seconds by the clock, and of the processor."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(prepared, Path(scratch) / "run")
        command = [sys.executable, "-X", "importtime", "-m", "jiboo", *arguments]
        before, began = os.times(), time.perf_counter()
        done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", check=False)
        seconds, after = time.perf_counter() - began, os.times()
    if done.returncode != status:
        sys.exit(
            f"{' '.join(arguments)} exited with {done.returncode}: {done.stdout[-400:]}{done.stderr[-400:]}"
        )
    if heavy := {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()} & set(HEAVY):
        sys.exit(f"{' '.join(arguments)} imported {', '.join(heavy)}")
    return seconds, sum(after[2:4]) - sum(before[2:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cues", type=int, nargs="+", default=[TARGET_CUES, 20_000, 40_000])
    parser.add_argument("--runs", type=int, default=3, help="of which the fastest counts")
    args = parser.parse_args()
    rows: dict[str, list[str]] = {name: [] for name in CASES}
    for count in args.cues:
        with tempfile.TemporaryDirectory() as folder:
            prepare(Path(folder), count)
            for name, (arguments, status) in CASES.items():
                runs = [measure(Path(folder), arguments, status) for _ in range(args.runs)]
                seconds, processor_s = map(min, zip(*runs, strict=True))
                rows[name].append(f"{seconds:.2f} ({processor_s:.2f})")
    print(f"Seconds by the clock (and of the processor). Target: {TARGET_S} s for {TARGET_CUES:,} cues.\n")
    print("| Command | " + " | ".join(f"{count:,} cues" for count in args.cues) + " |")
    print("|---" * (1 + len(args.cues)) + "|")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
