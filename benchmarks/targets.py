"""Measure Jiboo against its targets, beside faster-whisper small, and print the table.

Needs Linux, ffmpeg, the `train` extra, the `benchmark` group and the shared folder. Takes about five minutes.
"""

import argparse
import json
import os
import platform
import runpy
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from functools import partial
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from jiboo.cache import location

HERE = Path(__file__).resolve().parent
JIBOO = Path(sys.executable).with_name("jiboo")
# So that no benchmark uses, fills or empties the packs and caches of whoever runs it.
_HOME = tempfile.TemporaryDirectory()
os.environ["JIBOO_HOME"] = _HOME.name
# A process's peak memory starts at that of its parent, so a small one stands between.
_LAUNCHER = """
import os, subprocess, sys, time
started = time.perf_counter()
process = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(process.pid, 0)
seconds, cpu_seconds = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
print([os.waitstatus_to_exitcode(status), seconds, usage.ru_maxrss * 1024 / 1e6, cpu_seconds])
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    cpu_seconds: float


def measure(*command: object, runs: int = 1, statuses: tuple[int, ...] = (0,)) -> Cost:
    """The whole process: its median time and its highest peak memory. Each run's speech cache is empty."""
    costs = []
    for run in range(runs):
        shutil.rmtree(location.folder(), ignore_errors=True)
        words = [str(word).replace("{run}", str(run)) for word in command]
        status, *cost = json.loads(subprocess.check_output([sys.executable, "-Sc", _LAUNCHER, *words]))
        if status not in statuses:
            raise SystemExit(f"failed: {' '.join(words)}")
        costs.append(Cost(*cost))
    return sorted(costs)[len(costs) // 2]._replace(megabytes=max(cost.megabytes for cost in costs))


def scores(shared: Path, reference: Path, result: Path) -> dict[str, float]:
    cues = (json.loads(each.read_text("utf-8"))["cues"] for each in (reference, result))
    return dict(runpy.run_path(str(shared / "tools/score.py"))["score"](*cues))


def convert_peer(folder: Path) -> None:
    copied = ("--copy_files", "tokenizer.json", "preprocessor_config.json")
    options = ("--model", "openai/whisper-small", "--output_dir", folder, "--quantization", "int8", *copied)
    measure(JIBOO.with_name("ct2-transformers-converter"), *options)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Each row as soon as it has been measured."""
    for row in chain([header, ("---",) * len(header)], rows):
        print(f"| {' | '.join(row)} |", flush=True)


def repeated(video: Path, seconds: int) -> Path:
    out = video.parents[1] / f"{seconds}s.mp4"
    measure("ffmpeg", "-y", "-stream_loop", -1, "-i", video, "-t", seconds, "-c", "copy", out)
    return out


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=HERE.parents[1] / "shared")
    parser.add_argument(
        "--table", default="sentences/test.tsv", help="tune on sentences/dev.tsv, never on this"
    )
    args = parser.parse_args()
    os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as scratch:
        report(args.shared, args.shared / "data" / args.table, Path(scratch))


def report(shared: Path, table: Path, work: Path) -> None:
    measure(sys.executable, shared / "tools/episode.py", table, work)
    convert_peer(work / "small")
    video = work / "video/episode.mp4"
    short = repeated(video, 10)

    def ours(source: Path, name: str, *options: object, runs: int = 1) -> Cost:
        return measure(JIBOO, "subtitle", source, "--out", work / f"{name}{{run}}", *options, runs=runs)

    def peers(source: Path, runs: int = 1) -> Cost:
        return measure(
            sys.executable, HERE / "peer.py", work / "small", source, work / "peer.json", runs=runs
        )

    scored = partial(scores, shared, work / "reference.json")
    ours(short, "warm")  # Numba compiles on the first run after an install
    brief, peer_brief = ours(short, "short", runs=5), peers(short, runs=3)
    whole, peer_whole = ours(video, "plain", runs=3), peers(video)
    ours(video, "guided", "--guide", work / "guide.srt")
    plain, guided = (scored(work / f"{name}0/episode.jiboo.json") for name in ("plain", "guided"))
    peer = scored(work / "peer.json")

    def both(template: str) -> tuple[str, str]:
        return template.format(**plain), template.format(**peer)

    rows = [
        ("Hokkien CER, no guide", *both("{text_cer}%"), "20%"),
        ("Hokkien CER, with the guide", f"{guided['text_cer']}%", "takes none", "9%"),
        ("Mandarin CER, no guide", *both("{translation_cer}%"), "50%"),
        ("Tâi-lô syllable error, no guide", f"{plain['roman_syllable_error']}%", "writes none", ""),
        (
            "Error of a cue's start, median / 90th percentile",
            *both("{onset_median_ms:.0f} / {onset_p90_ms} ms"),
            "80 / 300 ms",
        ),
        ("Malformed cues / cues without speech", *both("{malformed_cues} / {cues_without_speech}"), "0 / 0"),
        ("Time for the episode", f"{whole.seconds:.1f} s", f"{peer_whole.seconds:.1f} s", ""),
        ("Speed", f"{peer_whole.seconds / whole.seconds:.1f}×", "1×", "8×"),
        ("Peak memory, the episode", f"{whole.megabytes:.0f} MB", f"{peer_whole.megabytes:.0f} MB", "600 MB"),
        ("A 10-second file", f"{brief.seconds:.2f} s", f"{peer_brief.seconds:.2f} s", "2 s"),
        ("`jiboo --help`", f"{measure(JIBOO, '--help', runs=9).seconds:.2f} s", "", "0.2 s"),
    ]
    print_table(("Measure", "Jiboo", "faster-whisper small", "Target"), rows)
    processor = next(line for line in Path("/proc/cpuinfo").read_text().splitlines() if "model name" in line)
    libraries = ", ".join(
        f"{name} {version(name)}" for name in ("onnxruntime", "faster-whisper", "ctranslate2")
    )
    print(f"\nTwo cores of {processor.partition(': ')[2]}; Python {platform.python_version()}; {libraries}.")


if __name__ == "__main__":
    main()
