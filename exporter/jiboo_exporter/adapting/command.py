"""`jiboo adapt`."""

import argparse
from pathlib import Path

from jiboo import store
from jiboo.errors import UsageError
from jiboo.terminal import say, terminable

HELP = "teach a pack the voices and names of episodes that have only Mandarin subtitles"
MOST_HOURS, MOST_ROUNDS, MOST_STEPS = 1000, 20, 10_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "archive",
        nargs="+",
        type=Path,
        metavar="ARCHIVE",
        help="folders of episodes, files or tables of clips",
    )
    parser.add_argument(
        "--out", type=Path, default=Path("adapted"), metavar="DIR", help="for its work (default: adapted)"
    )
    parser.add_argument("--model", default=store.BUILT_IN, metavar="NAME|DIR", help="the pack to adapt")
    parser.add_argument(
        "--teacher",
        metavar="NAME|DIR",
        help="the pack that labels the speech (default: large if it is on this computer, or else --model)",
    )
    parser.add_argument("--hours", type=float, default=2, help="the time to plan for (default: 2)")
    parser.add_argument("--rounds", type=int, default=3, help="of labelling and training (default: 3)")
    parser.add_argument(
        "--steps",
        type=int,
        help="of training in each round, whatever the time; 0 adapts only the text models",
    )
    parser.add_argument("--keep-translator", action="store_true", help="leave the translator as it is")
    parser.add_argument(
        "--guide",
        choices=["auto", "picture"],
        default="auto",
        help="where the subtitles are (default: a file beside each episode, else a track, else the picture)",
    )
    parser.add_argument(
        "--data", type=Path, metavar="DIR", help="the starter recipe's data, to mix in against forgetting"
    )
    parser.add_argument("--name", help="the new pack's name (default: the old one's, with -adapted)")


def run(args: argparse.Namespace) -> int:
    """Succeeds only if the new pack is surely better."""
    if not 0 < args.hours <= MOST_HOURS:
        raise UsageError(f"--hours must be above 0 and at most {MOST_HOURS:,}, not {args.hours:g}")
    if not 1 <= args.rounds <= MOST_ROUNDS:
        raise UsageError(f"--rounds must be from 1 to {MOST_ROUNDS}, not {args.rounds}")
    if not 0 <= (args.steps or 0) <= MOST_STEPS:
        raise UsageError(f"--steps must be from 0 to {MOST_STEPS:,}, not {args.steps}")
    if args.name is not None and (not store.is_name(args.name) or args.name.lower() == store.BUILT_IN):
        raise UsageError(f"{args.name!r} cannot be the pack's name; use letters, digits, _ and -")

    from jiboo_exporter.adapting.adaptation import adapt
    from jiboo_exporter.adapting.workplace import Options

    options = Options(**{name: getattr(args, name) for name in Options._fields})
    with terminable():
        report = adapt(options, args.out)
    for line in report.lines:
        say(line)
    return 0 if report.is_better else 1
