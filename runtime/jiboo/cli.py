"""The `jiboo` command. Nothing heavy is imported until a subcommand runs.

A subcommand is a light module with `HELP`, `add_arguments(parser)` and `run(args) -> int`. Other packages
list theirs under the `jiboo.commands` entry points, with the extra that each needs in brackets.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from typing import Any

from jiboo import (
    __version__,
    allocation,
    bundle_command,
    cache_command,
    check_command,
    cluster_command,
    doctor_command,
    live_command,
    models_command,
    practise_command,
    render_command,
    subtitle_command,
)
from jiboo.errors import JibooError, UsageError
from jiboo.terminal import Terminated, complain, is_interactive

FAILED, MISUSED, INTERRUPTED, TERMINATED = 1, 2, 130, 143


def main(argv: Sequence[str] | None = None) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's idle threads spin on the models' cores
    allocation.use_one_heap()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a cp950 console cannot show all of Hokkien
    try:
        return _dispatch(sys.argv[1:] if argv is None else argv)
    except JibooError as error:
        for line in (str(error), *getattr(error, "__notes__", ())):
            complain(line)
        return MISUSED if isinstance(error, UsageError) else FAILED
    except KeyboardInterrupt as stop:
        complain("interrupted")
        return TERMINATED if isinstance(stop, Terminated) else INTERRUPTED


def _dispatch(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="jiboo", description="Offline Hokkien and Mandarin subtitles.")
    parser.add_argument("--version", action="version", version=f"jiboo {__version__}")
    subparsers = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND")
    commands = _commands(argv[0] if argv else None)
    for name, (module, _) in commands.items():
        module.add_arguments(subparsers.add_parser(name, help=module.HELP, description=module.HELP))
    if not argv and "tui" in commands and is_interactive():
        argv = ["tui"]
    args = parser.parse_args([_as_path(argument) for argument in argv])
    if args.command is None:
        parser.print_help()
        return MISUSED
    module, extras = commands[args.command]
    try:
        return int(module.run(args))
    except ModuleNotFoundError as error:
        if not extras:
            raise
        install = f'pip install ".[{",".join(extras)}]"'
        raise JibooError(f"{args.command} needs {error.name}; in a clone of Jiboo, run: {install}") from error


def _commands(chosen: str | None) -> dict[str, tuple[Any, list[str]]]:
    """By name, each command's module and the extras that it needs."""
    own = {
        "subtitle": subtitle_command,
        "live": live_command,
        "render": render_command,
        "check": check_command,
        "practise": practise_command,
    }
    own |= {"models": models_command, "bundle": bundle_command, "doctor": doctor_command}
    own |= {"cache": cache_command, "cluster": cluster_command}
    commands: dict[str, tuple[Any, list[str]]] = {name: (module, []) for name, module in own.items()}
    if chosen not in commands:
        from importlib.metadata import entry_points

        for entry in entry_points(group="jiboo.commands"):
            commands[entry.name] = entry.load(), entry.extras
    return commands


def _as_path(argument: str) -> str:
    """A file whose name starts with a dash is still a file."""
    is_file = argument.startswith("-") and not argument.startswith("--") and os.path.lexists(argument)
    return f".{os.sep}{argument}" if is_file else argument
