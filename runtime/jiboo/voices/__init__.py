"""Telling voices apart. Only the options are here, since every command's help imports them."""

import argparse

from jiboo.errors import UsageError

MOST_SPEAKERS = 200


def add_arguments(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--speakers",
        action=argparse.BooleanOptionalAction,
        help="label each cue Speaker 1, Speaker 2 and so on, by its voice (default: off)",
    )
    parser.add_argument(
        "--speaker-count",
        metavar="N|auto",
        help="how many people speak, which implies --speakers (default: auto)",
    )


def count(given: object) -> int | None:
    """None for "auto"."""
    if (tidy := str(given).strip().lower()) == "auto":
        return None
    if not (tidy.isdecimal() and len(tidy) < 9 and 1 <= int(tidy) <= MOST_SPEAKERS):
        raise UsageError(f"the number of speakers must be auto or from 1 to {MOST_SPEAKERS}, not {given}")
    return int(tidy)
