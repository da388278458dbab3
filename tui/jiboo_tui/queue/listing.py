"""What the browser shows of a folder."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from jiboo import annotations
from jiboo.inputs import is_media
from jiboo.listing import natural
from jiboo.sidecars import GUIDE_SUFFIXES, UNREADABLE_SUFFIXES

RESULT = ".jiboo.json"
_SUBTITLES = (
    tuple(suffix for suffix in GUIDE_SUFFIXES if suffix not in UNREADABLE_SUFFIXES) + annotations.SUFFIXES
)


class Item(NamedTuple):
    path: Path
    kind: Literal["parent", "folder", "media", "subtitles"]


def listing(folder: Path, everything: bool) -> list[Item]:
    """Unless `everything`, a video or a result stands for the subtitle files that belong to it."""
    with os.scandir(folder) as entries:
        items = [item for entry in entries for item in _item(entry)]
    if not everything:
        videos = {name for path, kind in items if kind == "media" for name in (path.stem, path.name)}
        owners = videos | {path.name.removesuffix(RESULT) for path, _ in items if path.name.endswith(RESULT)}
        items = [
            item
            for item in items
            if item.kind != "subtitles" or not _is_owned(item.path.name, videos, owners)
        ]
    items.sort(key=lambda item: (item.kind != "folder", natural(Path(item.path.name.casefold()))))
    return [Item(folder.parent, "parent")] * (folder.parent != folder) + items


def _item(entry: os.DirEntry[str]) -> Iterator[Item]:
    path = Path(entry.path)
    if entry.name.startswith("."):
        return
    # Unlike the entry's own methods, these never raise.
    if os.path.isdir(path):  # noqa: PTH112
        yield Item(path, "folder")
    elif os.path.isfile(path):  # noqa: PTH113
        if is_media(path):
            yield Item(path, "media")
        elif entry.name.lower().endswith((RESULT, *_SUBTITLES)):
            yield Item(path, "subtitles")


def _is_owned(name: str, videos: set[str], owners: set[str]) -> bool:
    if name.endswith(RESULT):
        return name.removesuffix(RESULT) in videos
    return any(name[:at] in owners for at, character in enumerate(name) if character == ".")
