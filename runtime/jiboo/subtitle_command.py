"""`jiboo subtitle`: its arguments, and what it says."""

import argparse
import atexit
import gc
import os

from jiboo import devices, recognisers, rendering, separation, voices

HELP = "write subtitles for video and audio files, in Hokkien and Mandarin or a model's own language"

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
        help="the programme's translated subtitles, which for Hokkien are Mandarin "
        "(default: a file beside it, a track in it, or its picture)",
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
    voices.add_arguments(parser.add_argument_group("who speaks"))
    videos = parser.add_argument_group("videos")
    either = argparse.BooleanOptionalAction
    videos.add_argument("--mux", action=either, help="also write a copy with the subtitles as tracks")
    videos.add_argument("--burn", action=either, help="also write a copy with the subtitles in the picture")
    videos.add_argument(
        "--font",
        metavar="FILE|FAMILY",
        help="for --burn (default: Iansui, which is built in, or one that has the script)",
    )
    _add_folder_arguments(parser.add_argument_group("many files"))
    parser.epilog = "A jiboo.toml in a video's folder, or above it, fills in the options that are not given."


def _add_folder_arguments(many: "argparse._ArgumentGroup") -> None:
    many.add_argument(
        "--jobs",
        type=int,
        metavar="N",
        help="files to work on at once (default: a small one for each core, or one large one)",
    )
    many.add_argument(
        "--dry-run", action="store_true", help="say what would be done and why; write and download nothing"
    )
    many.add_argument("--report", metavar="FILE|-", help="also write the run's report as JSON")
    many.add_argument("--watch", action="store_true", help="go on subtitling what arrives in these folders")
    many.add_argument(
        "--settle",
        type=float,
        metavar="SECONDS",
        help="for --watch: how long a video and its guide must stay unchanged (default: 10)",
    )
    many.add_argument("--cluster", metavar="ADDRESS", help="let a cluster do the work; see jiboo cluster")
    many.add_argument(
        "--keys", metavar="FILE", help="the cluster's keys, needed unless it is on this machine"
    )


def add_pipeline_arguments(parser: argparse.ArgumentParser, heard: "argparse._ArgumentGroup") -> None:
    heard.add_argument("--glossary", metavar="FILE|none", help="names and terms, one on each line")
    recognisers.add_arguments(heard)
    recognisers.add_translator_argument(heard)
    devices.add_argument(heard)
    separation.add_arguments(heard)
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
    from jiboo.batch import Batch

    return Batch(args).run()
