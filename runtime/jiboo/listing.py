"""The files that a command's names, folders and wildcards stand for."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path

from jiboo.errors import UsageError


def natural(path: Path) -> list[str | int]:
    """A sort key by which episode 2 comes before episode 10."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"([0-9]+)", str(path)))]


def matches(path: Path) -> list[Path] | None:
    """None if it has no wildcard. Windows shells leave them to the program; brackets are not wild."""
    if os.path.lexists(path) or not re.search(r"[*?]", str(path)):
        return None
    pattern = str(path.expanduser()).replace("[", "[[]")
    return sorted(map(Path, glob.glob(pattern, recursive=True)), key=natural)  # noqa: PTH207


def files(inputs: Iterable[str], suffixes: tuple[str, ...], what: str) -> list[Path]:
    """A file that is named is taken whatever its suffix. Each comes once, in the order given."""
    found: dict[str, Path] = {}
    for given in map(Path, inputs):
        many = matches(given / "**" / "*" if os.path.isdir(given) else given)  # noqa: PTH112
        paths = [given] if many is None else [path for path in many if path.name.lower().endswith(suffixes)]
        if not paths:
            raise UsageError(f"{given}: no {what} is there")
        for path in paths:
            found.setdefault(os.path.realpath(path), path)
    return list(found.values())
