"""Which reader each file and folder is for."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from jiboo import annotations
from jiboo.inputs import HIDDEN, is_media, is_subtitle_folder
from jiboo.outputs import JSON_SUFFIX
from jiboo.sidecars import GUIDE_SUFFIXES
from jiboo_trainer.corpora import audiofolder, common_voice, tsv
from jiboo_trainer.corpora.faults import Findings
from jiboo_trainer.corpora.utterance import PARTS
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.tables import Table

TABLES = (".tsv", ".csv", ".jsonl")


def read(paths: Sequence[Path], needed: Collection[str]) -> Findings:
    """What the user named. A wildcard over episodes also matches the files that go with them."""
    episodes: dict[Path, list[Path]] = defaultdict(list)
    for path in filter(_is_episode, paths):
        episodes[path.parent].append(path)
    seen: set[str] = set()
    for path in paths:
        if path.is_dir():
            yield from _folder(path, needed, "", seen)
        elif episodes or (len(paths) > 1 and path.name.startswith(".")):
            continue
        elif path.suffix.lower() in GUIDE_SUFFIXES:
            raise TrainingError(f"{path}: is a subtitle file; name its video, or the folder that holds both")
        else:
            yield from _table(_open(path), needed, "")
    for folder, named in episodes.items():
        if os.path.realpath(folder) not in seen:
            yield from _episodes(folder, named, needed, "")


def is_of_clips(path: Path) -> bool:
    """Whether it is a table of clips, or a folder that is read by its tables."""
    return bool(_tables(sorted(path.glob("[!.]*")))) if path.is_dir() else path.suffix.lower() in TABLES


def _is_episode(path: Path) -> bool:
    is_text = path.name.endswith(JSON_SUFFIX) or path.suffix.lower() in annotations.SUFFIXES
    return is_media(path) or (is_text and not path.name.startswith("."))


def _episodes(folder: Path, named: Sequence[Path], needed: Collection[str], part: str) -> Findings:
    from jiboo_trainer.corpora import annotated  # which, like the other, imports most of the runtime
    from jiboo_trainer.corpora.episodes import Shelf

    rest = yield from annotated.read(folder, named, part)
    yield from Shelf(folder, needed, part).read(rest)


def _open(path: Path) -> Table:
    return (
        audiofolder.open_json_lines(path) if path.suffix.lower() in (".jsonl", ".json") else Table.open(path)
    )


def _table(table: Table, needed: Collection[str], part: str) -> Findings:
    if common_voice.is_table(table):
        return common_voice.read_table(table, needed, part)
    return (audiofolder.read if audiofolder.is_table(table) else tsv.read)(table, needed, part)


def _folder(folder: Path, needed: Collection[str], part: str, seen: set[str]) -> Findings:
    """A release, or else tables of clips, or else episodes and further folders."""
    if (real := os.path.realpath(folder)) in seen or is_subtitle_folder(folder):
        return
    seen.add(real)
    if common_voice.is_release(folder):
        yield from common_voice.read(folder, needed)
        return
    paths = sorted(path for path in folder.iterdir() if not path.name.startswith((*HIDDEN, "~$")))
    if tables := _tables(paths):
        for table in tables:
            yield from _table(table, needed, PARTS.get(table.path.stem.lower(), part))
        return
    if episodes := list(filter(_is_episode, paths)):
        yield from _episodes(folder, episodes, needed, part)
    for path in paths:
        if path.is_dir():
            yield from _folder(path, needed, PARTS.get(path.name.lower(), part), seen)


def _tables(paths: Sequence[Path]) -> list[Table]:
    """Those named for a part or as metadata, or else any with audio and text. Others are someone's notes."""
    paths = [path for path in paths if path.suffix.lower() in TABLES and path.is_file()]
    if metadata := [path for path in paths if path.name.lower() in audiofolder.METADATA]:
        return [_open(metadata[0])]
    if parts := [path for path in paths if path.stem.lower() in PARTS]:
        return list(map(_open, parts))
    return [
        table
        for table in map(_open, paths)
        if "audio" in table.columns and {"text", "roman", "translation"} & {*table.columns}
    ]
