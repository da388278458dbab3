"""`jiboo bundle`: its arguments, and what it says."""

import argparse
from pathlib import Path

from jiboo.terminal import say

HELP = "fill a folder, such as on a USB stick, with all that installs Jiboo where there is no network"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="a new or empty folder")
    parser.add_argument(
        "--platform",
        metavar="NAME",
        help="windows-x86_64, macos-arm64, macos-x86_64, linux-x86_64 or linux-arm64 (default: this one)",
    )
    parser.add_argument("--python", metavar="3.N", help="the other computer's Python (default: this one)")
    parser.add_argument(
        "--extras", default="ffmpeg", metavar="LIST|none", help="such as ffmpeg,train (default: ffmpeg)"
    )
    parser.add_argument(
        "--model",
        action="append",
        default=[],
        metavar="NAME|FOLDER",
        help="a pack or Whisper model to take as well as the starter; give it once for each",
    )


def run(args: argparse.Namespace) -> int:
    from jiboo.bundle import make_bundle
    from jiboo.platforms import Platform

    extras = [extra for extra in args.extras.lower().replace(",", " ").split() if extra != "none"]
    target = Platform.named(args.platform, args.python)
    make_bundle(args.folder, target, extras, args.model, say)
    say(f"Wrote {args.folder}. The other computer also needs Python {target.python}; see README.txt there.")
    return 0
