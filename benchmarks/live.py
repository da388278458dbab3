"""Measure `jiboo live` from outside the process, and print the tables.

Needs Linux, ffmpeg and the shared folder. Three programmes are played at their real speed, and then hours of
audio are fed at full speed. With the defaults that takes about half an hour.
"""

import argparse
import json
import os
import re
import runpy
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from targets import HERE, JIBOO, measure

Cues = list[dict[str, Any]]
BYTES_PER_MS = 32
RAW = ("-f", "s16le", "-ar", "16000", "-ac", "1")


class Played(NamedTuple):
    cues: Cues  # each with "shown_ms", since the line that says "ready"
    partials: Cues
    cores: float


def cues_of(path: Path) -> Cues:
    return json.loads(path.read_text("utf-8"))["cues"]


def pcm(media: Path) -> bytes:
    return subprocess.check_output(["ffmpeg", "-nostdin", "-v", "error", "-i", media, *RAW, "-"])


def programmes(args: argparse.Namespace, work: Path) -> Iterator[tuple[str, Path, Cues]]:
    """Each one's name, file and reference."""
    table, music = (args.shared / "data" / name for name in (args.table, args.music))
    for name, options in ("Sentences", ()), ("With music at 5 dB", ("--music", music)):
        folder = work / ("music" if options else "plain")
        measure(
            sys.executable,
            args.shared / "tools/episode.py",
            table,
            folder,
            "--limit",
            args.sentences,
            *options,
        )
        yield name, folder / "video/episode.mp4", cues_of(folder / "reference.json")
    audio, joined, reference = pcm(work / "plain/video/episode.mp4"), bytearray(), []
    for said in cues_of(work / "plain/reference.json"):
        start_ms = len(joined) // BYTES_PER_MS
        joined += audio[said["start_ms"] * BYTES_PER_MS : said["end_ms"] * BYTES_PER_MS]
        reference.append(said | {"start_ms": start_ms, "end_ms": len(joined) // BYTES_PER_MS})
    (work / "joined.raw").write_bytes(joined + bytes(2000 * BYTES_PER_MS))
    measure("ffmpeg", "-nostdin", *RAW, "-i", work / "joined.raw", work / "joined.wav")
    yield "With every pause cut out", work / "joined.wav", reference


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def play(media: Path, options: list[str]) -> Played:
    lines: dict[str, Cues] = {"cue": [], "partial": []}
    with subprocess.Popen([JIBOO, "live", media, "--jsonl", *options], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        ready_s, loading_s = time.perf_counter(), cpu_seconds(process.pid)
        for line in process.stdout:
            shown_ms, cue = 1000 * (time.perf_counter() - ready_s), json.loads(line)
            lines[cue["type"]].append(cue | {"shown_ms": shown_ms})
        cores = (cpu_seconds(process.pid) - loading_s) / (time.perf_counter() - ready_s)
    if process.returncode:
        raise SystemExit(f"failed on {media}")
    return Played(lines["cue"], lines["partial"], cores)


def spread(delays_ms: list[float]) -> str:
    return "{:.2f} / {:.2f} s".format(*np.percentile(delays_ms, [50, 95]) / 1000)


def holding(cues: Cues, said: dict[str, Any]) -> Cues:
    """Those with a character whose middle is in this sentence."""
    times = range(2 * said["start_ms"], 2 * said["end_ms"])
    return [cue for cue in cues if any(c["start_ms"] + c["end_ms"] in times for c in cue["characters"])]


def real_time(args: argparse.Namespace, work: Path, options: list[str]) -> None:
    score = runpy.run_path(str(args.shared / "tools/score.py"))["score"]
    print("| Programme | First partial text | Each cue | Each sentence | CER, live / offline | Cores |")
    print("|---" * 6 + "|")
    for number, (name, media, reference) in enumerate(list(programmes(args, work))):
        out = work / f"offline{number}"
        measure(JIBOO, "subtitle", media, "--guide", "none", *options, "--out", out)
        os.utime(media, (0, 0))  # so that nobody waits for it to grow
        played = play(media, options)
        first, whole = (
            [found[at]["shown_ms"] - said[edge] for said in reference if (found := holding(cues, said))]
            for cues, at, edge in ((played.partials, 0, "start_ms"), (played.cues, -1, "end_ms"))
        )
        each = [cue["shown_ms"] - cue["characters"][-1]["end_ms"] for cue in played.cues]
        offline = cues_of(next(out.glob("*.jiboo.json")))
        rates = " / ".join(f"{score(reference, cues)['text_cer']}%" for cues in (played.cues, offline))
        sentence = "has no ends" if media.suffix == ".wav" else spread(whole)
        row = (name, spread(first), spread(each), sentence, rates, f"{played.cores:.2f}")
        print(f"| {' | '.join(row)} |", flush=True)


def full_speed(audio: bytes, hours: float, options: list[str]) -> None:
    """Memory is read after each eighth of the audio."""
    part, megabytes = round(hours * 3_600_000 / 8) * BYTES_PER_MS, []
    command = [JIBOO, "live", "-", "--raw", "--name", "long", *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        started_s, fed = time.perf_counter(), 0
        while len(megabytes) < 8:
            at = fed % len(audio)
            fed += process.stdin.write(audio[at : at + part - fed % part])
            if not fed % part:
                status = Path(f"/proc/{process.pid}/status").read_text()
                megabytes.append(int(re.search(r"VmRSS:\s*(\d+)", status)[1]) * 1024 / 1e6)
        process.stdin.close()
        _, failed, usage = os.wait4(process.pid, 0)
    if failed:
        raise SystemExit("failed at full speed")
    speed, peak = hours * 3600 / (time.perf_counter() - started_s), usage.ru_maxrss * 1024 / 1e6
    print(f"\n{hours:g} hours at {speed:.0f} times real speed. Peak memory {peak:.0f} MB;")
    print(f"after each eighth, {', '.join(f'{each:.0f}' for each in megabytes)} MB.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=HERE.parents[1] / "shared")
    parser.add_argument("--table", default="sentences/test.tsv", help="tune on sentences/dev.tsv")
    parser.add_argument("--music", default="music/test", help="tune on music/train")
    parser.add_argument("--sentences", type=int, default=140, help="how many to play at real speed")
    parser.add_argument("--hours", type=float, default=8, help="how much to feed at full speed; 0 for none")
    parser.add_argument("--only-memory", action="store_true", help="play nothing at real speed")
    parser.add_argument("--model", default="starter")
    args = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        options = ["--model", args.model, "--out", str(work / "live")]
        if args.only_memory:
            next(programmes(args, work))
        else:
            print("Delays are the median and the 95th percentile.\n")
            real_time(args, work, options)
        if args.hours:
            full_speed(pcm(work / "plain/video/episode.mp4"), args.hours, options)


if __name__ == "__main__":
    main()
