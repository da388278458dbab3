"""Taking music from under speech. Only the options are here, since every command's help imports them."""

import argparse

from jiboo.errors import UsageError, no_such

MODES = ("auto", "on", "off")
SMALL, PUBLISHED, SPECTRAL = SEPARATORS = ("small", "htdemucs", "spectral")
ROLE = "separator"  # in a pack


def add_arguments(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--separate",
        metavar="|".join(MODES),
        help="take music and noise from under speech (default: auto, which does so only where there is some)",
    )
    parser.add_argument(
        "--separator",
        metavar="|".join([*SEPARATORS, "PACK"]),
        help="what does that (default: small, the built-in Demucs; htdemucs is downloaded on first use)",
    )


def mode(name: object) -> str:
    if (tidy := str(name).strip().lower()) not in MODES:
        raise UsageError(no_such("way to separate", str(name), MODES))
    return tidy
