"""The text files that a command's files, folders and wildcards name."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from jiboo.errors import UsageError


def files(inputs: Iterable[str], suffixes: tuple[str, ...], what: str) -> list[Path]:
    """A file that is named is taken whatever its suffix. Each comes once, in the order given."""
    found: dict[str, Path] = {}
    for given in inputs:
        if os.path.isdir(given):  # noqa: PTH112
            pattern = os.path.join(glob.escape(given), "**", "*")  # noqa: PTH118
        elif not os.path.lexists(given) and {"*", "?"} & set(given):  # Windows leaves these to the program
            pattern = given.replace("[", "[[]")
        else:
            found.setdefault(os.path.realpath(given), Path(given))
            continue
        matches = [name for name in glob.glob(pattern, recursive=True) if name.lower().endswith(suffixes)]  # noqa: PTH207
        if not matches:
            raise UsageError(f"{given}: no {what} is there")
        for name in sorted(matches):
            found.setdefault(os.path.realpath(name), Path(name))
    return list(found.values())
