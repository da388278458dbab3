"""`jiboo subtitle`: its arguments, and what it says."""

import argparse
import atexit
import gc
import os
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from jiboo import devices, recognisers, rendering
from jiboo.terminal import complain, say

if TYPE_CHECKING:
    from jiboo.result import Result

HELP = "write Hokkien and Mandarin subtitles for video and audio files"

_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="a file, a folder, or a wildcard such as *.mp4"
    )
    parser.add_argument("--out", metavar="DIR", help="where to write (default: beside each file)")
    heard = parser.add_argument_group("what to hear, and what helps")
    heard.add_argument(
        "--track",
        metavar="N[:CHANNEL]",
        help="the audio track, from 1: 2, 2:1, left, right, or 1+2 for a mix (default: chosen by listening)",
    )
    heard.add_argument(
        "--guide",
        metavar="FILE|picture|none",
        help="the programme's Mandarin subtitles (default: a file beside it, a track in it, or its picture)",
    )
    heard.add_argument(
        "--script", metavar="FILE", help="an untimed Hokkien transcript, whose wording is kept"
    )
    add_pipeline_arguments(parser, heard)
    heard.add_argument(
        "--cache",
        action=argparse.BooleanOptionalAction,
        help="recognise speech that recurs only once (default: on; see jiboo cache)",
    )
    videos = parser.add_argument_group("videos")
    either = argparse.BooleanOptionalAction
    videos.add_argument("--mux", action=either, help="also write a copy with the subtitles as tracks")
    videos.add_argument("--burn", action=either, help="also write a copy with the subtitles in the picture")
    videos.add_argument(
        "--font", metavar="FILE|FAMILY", help="for --burn (default: Iansui, which is built in)"
    )
    parser.epilog = "A jiboo.toml in a video's folder, or above it, fills in the options that are not given."


def add_pipeline_arguments(parser: argparse.ArgumentParser, heard: "argparse._ArgumentGroup") -> None:
    heard.add_argument("--glossary", metavar="FILE|none", help="names and terms, one on each line")
    recognisers.add_arguments(heard)
    devices.add_argument(heard)
    parser.add_argument("--profile", metavar="NAME|FILE", help="the house style (default: default)")
    rendering.add_arguments(parser)


def tune_process() -> None:
    # The pipeline gives each core a span of its own. These are read once, when NumPy is imported.
    for variable in _BLAS_THREADS:
        os.environ[variable] = "1"
    # Searching Numba's objects for garbage, as they load and again at exit, is a fifth of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def run(args: argparse.Namespace) -> int:
    tune_process()
    from jiboo.jobs import Subtitler
    from jiboo.progress_bar import show_progress
    from jiboo.settings import Options

    subtitler = Subtitler(**{name: getattr(args, name) for name in Options.__optional_keys__})
    jobs = subtitler.plan(args.inputs)
    statuses: Counter[str] = Counter()
    complaints = set()
    needs_review = 0
    for number, job in enumerate(jobs, 1):
        place = f"{number}/{len(jobs)} " if len(jobs) > 1 else ""
        with show_progress(place + job.source.name) as on_progress:
            result = subtitler.run(job, on_progress)
        for line in _account(result):
            say(line)
        # A series' bad settings fail all of its files, but are said once.
        if result.error and str(result.error) not in complaints:
            complaints.add(str(result.error))
            complain(str(result.error))
        statuses[result.status] += 1
        needs_review += result.needs_review
    if len(jobs) > 1:
        tally = ", ".join(f"{count} {status}" for status, count in statuses.items())
        say(f"{len(jobs)} files: {tally}; {_cues(needs_review)} to review")
    return 1 if statuses["failed"] else 0


def _cues(count: int) -> str:
    return f"{count} cue{'s' * (count != 1)}"


def _account(result: "Result") -> Iterator[str]:
    if result.track:
        review = f"{result.needs_review} need{'s' * (result.needs_review == 1)} review"
        yield f"{result.source}: " + (f"{_cues(result.cues)}, {review}" if result.cues else "heard no speech")
        for path in result.project:
            yield f"  using  {path}"
        if result.device_note:
            yield f"  device {result.device_note}"
        if result.audio:
            yield f"  audio  {result.audio}"
        yield f"  guide  {result.guide_part or result.guide or 'none'}"
        if result.retimed:
            yield f"         retimed: {result.retimed}"
        for error in result.passed_over:
            yield f"         passed over {error}"
    elif result.written:
        yield f"{result.source}: unchanged, rendered from {result.json}"
    elif not result.error:
        yield f"{result.source}: {'unchanged, ' * bool(result.json)}skipped"
    for note in result.notes:
        yield f"  note   {note}"
    for path in result.kept:
        yield f"  kept   {path} (edited, made with a script or a named guide, or not made from this file)"
    for path in result.written:
        yield f"  wrote  {path}"
