"""The packs that a user has installed, each in a folder with its name."""

import os
import re
from pathlib import Path

from jiboo import folders
from jiboo.pack import STARTER, stays_inside

BUILT_IN = "starter"
_NAME = re.compile(r"\w[\w.+-]{0,79}")


def packs() -> Path:
    return folders.home() / "packs"


def is_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and stays_inside(name)


def installed(name: str) -> Path | None:
    """The folder of the pack with this name."""
    if name == BUILT_IN:
        return STARTER
    return packs() / name if is_name(name) and os.path.lexists(packs() / name) else None


def find(model: str | os.PathLike[str]) -> Path:
    """The folder that `--model` means: the starter, a folder that exists, or else an installed pack.

    A path object is always a folder. What names nothing comes back as a path, for `Pack.open` to refuse.
    """
    if isinstance(model, str) and (model == BUILT_IN or not os.path.isdir(model)):  # noqa: PTH112
        return installed(model) or Path(model)
    return Path(model)
