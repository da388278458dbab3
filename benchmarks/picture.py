"""Measure the reading of burned-in subtitles and of shot changes, and print the table.

Needs Linux, ffmpeg, fonts-noto-cjk, the `train` extra and the shared folder. Takes about ten minutes.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import pysubs2

from jiboo.guide import Guide
from jiboo.media import Media
from jiboo.recogniser import GuideCue

HERE = Path(__file__).resolve().parent
CLIP_S = 40
LOGO = r"{\an9\fs16\pos(364,14)}台語電視台"
TICKER = r"{\an1\q2\fs16\move(0,287,-2000,287)}" + "颱風明天登陸各地嚴防豪雨　高鐵連假加開班次　" * 12


class Run(NamedTuple):
    result: Any
    wall_s: float
    cpu_s: float
    megabytes: float

    def cost(self) -> str:
        return f"{self.wall_s:.2f} s | {self.cpu_s:.2f} s | {self.megabytes:.0f} MB"


def timed(video: Path, edges_ms: list[int] | None) -> Run:
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    if edges_ms is None:
        from jiboo.picture.burned_in import read_subtitles

        result: Any = read_subtitles(video)
    else:
        from jiboo.picture.shots import shot_changes

        result = list(shot_changes(video, edges_ms))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    return Run(result, time.perf_counter() - wall_s, time.process_time() - cpu_s, peak)


def measure(video: Path, edges_ms: list[int] | None = None) -> Run:
    """In a new process, so that imports and the loading of models count."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(timed, video, edges_ms).result()


def ffmpeg(out: Path, *arguments: object) -> Path:
    if not out.exists():
        subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments), out.name], cwd=out.parent, check=True)
    return out


def repeated(video: Path, seconds: int) -> Path:
    out = video.with_stem(f"{video.stem}-{seconds}")
    return ffmpeg(out, "-stream_loop", -1, "-i", video, "-t", seconds, "-c", "copy")


def broadcast(out: Path, footage: Path, cues: list[GuideCue]) -> Path:
    """The footage as 1080p H.264, with a logo, a ticker and outlined subtitles."""
    drawn = pysubs2.SSAFile()
    drawn.styles["Default"] = pysubs2.SSAStyle("Noto Sans CJK TC", 22, outline=1, shadow=0, marginv=28)
    drawn += [pysubs2.SSAEvent(0, CLIP_S * 1000, text) for text in (LOGO, TICKER)]
    drawn += [pysubs2.SSAEvent(cue.start_ms, cue.end_ms, cue.text) for cue in cues]
    drawn.save(out.with_suffix(".ass"))
    picture = ("-vf", f"scale=1920:1080,setsar=1,fps=25,ass={out.stem}.ass", "-an")
    encoding = ("-c:v", "libx264", "-preset", "veryfast", "-b:v", "5M")
    return ffmpeg(out, "-stream_loop", -1, "-i", footage, "-t", CLIP_S, *picture, *encoding)


def reading(name: str, video: Path, truth: list[GuideCue], length_s: float) -> None:
    from jiboo.scoring import character_error_rate

    run = measure(video)
    cues = run.result.cues
    rate = character_error_rate([("".join(cue.text for cue in truth), "".join(cue.text for cue in cues))])
    errors_ms = [
        min(abs(getattr(cue, edge) - getattr(true, edge)) for cue in cues)
        for true in truth
        for edge in ("start_ms", "end_ms")
    ]
    middle, high = statistics.median(errors_ms), statistics.quantiles(errors_ms, n=20)[-1]
    outcome = f"CER {rate:.2f}%; {len(cues)} cues for {len(truth)}; edges {middle:.0f} / {high:.0f} ms"
    print(f"| Read: {name} | {outcome}; {length_s / run.wall_s:.0f}× real time | {run.cost()} |", flush=True)


def plain(name: str, video: Path, edges_ms: list[int]) -> None:
    for length, source in (("whole", video), ("10 s", repeated(video, 10))):
        run = measure(source)
        print(
            f"| No subtitles: {name}, {length} | {'FOUND' if run.result else 'none found'} | {run.cost()} |"
        )
    run = measure(video, edges_ms)
    print(
        f"| Shot changes: {name} | {len(run.result)} near {len(edges_ms)} edges | {run.cost()} |", flush=True
    )


def report(shared: Path, table: Path, footage: Path | None, work: Path) -> None:
    for name, options in (("burned", ["--burn"]), ("plain", [])):
        if not (work / name).exists():
            command = [sys.executable, shared / "tools/episode.py", table, work / name, *options]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    burned = work / "burned/video/episode.mp4"
    truth = list(Guide.open(work / "burned/guide.srt").cues)
    length_s = (Media.open(burned).duration_ms or 0) // 1000
    spoken = json.loads((work / "plain/reference.json").read_bytes())["cues"]
    edges_ms = [cue[edge] for cue in spoken for edge in ("start_ms", "end_ms")]
    print("| Task | Result | Time | Processor time | Peak memory |\n|---|---|---|---|---|")
    reading("the episode", burned, truth, length_s)
    plain("the episode", work / "plain/video/episode.mp4", edges_ms)
    if footage:
        clip = [cue for cue in truth if cue.end_ms < CLIP_S * 1000]
        shifts_ms = range(0, 3 * CLIP_S * 1000, CLIP_S * 1000)
        looped = [GuideCue(cue.start_ms + ms, cue.end_ms + ms, cue.text) for ms in shifts_ms for cue in clip]
        reading("1080p", repeated(broadcast(work / "hd.mp4", footage, clip), 3 * CLIP_S), looped, 3 * CLIP_S)
        plain("1080p", repeated(broadcast(work / "clean.mp4", footage, []), length_s), edges_ms)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=HERE.parents[1] / "shared")
    parser.add_argument("--table", default="sentences/test.tsv", help="tune on sentences/dev.tsv only")
    parser.add_argument("--footage", type=Path, help="any video without text, for the 1080p rows")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the videos for another run")
    args = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as scratch:
        work = (args.keep or Path(scratch)).resolve()
        report(args.shared, args.shared / "data" / args.table, args.footage and args.footage.resolve(), work)


if __name__ == "__main__":
    main()
