"""`jiboo subtitle`: its arguments, and what it says."""

import argparse
import atexit
import gc
import os
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from jiboo.formats import DEFAULT_FORMATS, FORMATS
from jiboo.terminal import complain, say

if TYPE_CHECKING:
    from jiboo.jobs import Result

HELP = "write Hokkien and Mandarin subtitles for video and audio files"

_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="a file, a folder, or a wildcard such as *.mp4"
    )
    parser.add_argument("--out", metavar="DIR", help="where to write (default: beside each file)")
    parser.add_argument(
        "--guide",
        metavar="FILE|none",
        default="auto",
        help="Mandarin subtitles as SRT, VTT or ASS (default: those beside each file, if any)",
    )
    parser.add_argument("--model", metavar="PACK", help="a model pack's folder (default: the starter pack)")
    parser.add_argument(
        "--format",
        dest="formats",
        metavar="LIST",
        type=lambda names: names.lower().replace(",", " ").split(),
        action="extend",
        help=f"any of {','.join(FORMATS)} (default: {','.join(DEFAULT_FORMATS)}); the JSON is always written",
    )


def _tune_process() -> None:
    # The pipeline gives each core a span of its own. These are read once, when NumPy is imported.
    for variable in _BLAS_THREADS:
        os.environ[variable] = "1"
    # Searching Numba's objects for garbage, as they load and again at exit, is a fifth of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def run(args: argparse.Namespace) -> int:
    _tune_process()
    from jiboo.jobs import Subtitler
    from jiboo.progress_bar import show_progress

    formats = args.formats or DEFAULT_FORMATS
    subtitler = Subtitler(out=args.out, guide=args.guide, model=args.model, formats=formats)
    jobs = subtitler.plan(args.inputs)
    statuses: Counter[str] = Counter()
    needs_review = 0
    for number, job in enumerate(jobs, 1):
        place = f"{number}/{len(jobs)} " if len(jobs) > 1 else ""
        with show_progress(place + job.source.name) as on_progress:
            result = subtitler.run(job, on_progress)
        if result.error:
            complain(str(result.error))
        else:
            for line in _account(result):
                say(line)
        statuses[result.status] += 1
        needs_review += result.needs_review
    if len(jobs) > 1:
        tally = ", ".join(f"{count} {status}" for status, count in statuses.items())
        say(f"{len(jobs)} files: {tally}; {_cues(needs_review)} to review")
    return 1 if statuses["failed"] else 0


def _cues(count: int) -> str:
    return f"{count} cue{'s' * (count != 1)}"


def _account(result: "Result") -> Iterator[str]:
    if result.status == "subtitled":
        review = f"{result.needs_review} need{'s' * (result.needs_review == 1)} review"
        yield f"{result.source}: " + (f"{_cues(result.cues)}, {review}" if result.cues else "heard no speech")
        if result.tracks > 1:
            yield f"  audio  track {result.track} of {result.tracks}"
        yield f"  guide  {result.guide or 'none'}"
        for error in result.passed_over:
            yield f"         {error}"
    else:
        how = "skipped" if result.status == "skipped" else f"rendered from {result.json}"
        yield f"{result.source}: unchanged, {how}"
    for path in result.kept:
        yield f"  kept   {path} (edited, or not made from this file)"
    for path in result.written:
        yield f"  wrote  {path}"
