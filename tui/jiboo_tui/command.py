"""`jiboo tui`: its arguments. Textual is imported only when it runs."""

import argparse
from pathlib import Path

HELP = "open the terminal application"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", nargs="?", metavar="PATH", type=Path, help="a result, a video or a subtitle file to edit"
    )


def run(args: argparse.Namespace) -> int:
    from jiboo_tui import graphics
    from jiboo_tui.app import JibooApp

    graphics.detect()
    app = JibooApp(args.path)
    app.run()
    return app.return_code or 0
