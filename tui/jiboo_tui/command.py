"""`jiboo tui`: its arguments. Textual is imported only when it runs."""

import argparse
import os
from pathlib import Path

from jiboo.errors import UsageError
from jiboo.subtitle_command import tune_process
from jiboo.terminal import complain, is_interactive

HELP = "open the terminal application (as does `jiboo` alone)"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        nargs="?",
        metavar="PATH",
        type=Path,
        help="a folder to browse, or a result, a video or a subtitle file to edit (default: this folder)",
    )


def run(args: argparse.Namespace) -> int:
    if args.path and not os.path.exists(args.path):  # noqa: PTH110 (Path's would raise)
        raise UsageError(f"{args.path}: no such file or folder")
    if not is_interactive():
        raise UsageError("tui needs a terminal (with SSH, `ssh -t`); in a script, use `jiboo subtitle`")
    from jiboo_tui import pace

    tune_process()
    pace.quicken()
    with pace.loading():
        from jiboo_tui import graphics, noise
        from jiboo_tui.app import JibooApp

    graphics.detect()
    app = JibooApp(args.path)
    with noise.hushed():
        app.run()
    for line in app.last_words:
        complain(line)
    return app.return_code or 0
