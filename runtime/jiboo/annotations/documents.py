"""The NAME.jiboo.json that stands for somebody's ELAN or Praat file, which is itself never written."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

from jiboo.annotations import files, keys_of
from jiboo.annotations.importing import Archive, entries_of, imported, tier_names
from jiboo.annotations.returning import taken_in
from jiboo.annotations.voices import voices_of
from jiboo.atomic import write_all
from jiboo.document import Document
from jiboo.editing.opening import IMPORTED, Opened, source_of
from jiboo.edits import ConflictError
from jiboo.errors import MediaError, OutputError
from jiboo.media import Media
from jiboo.outputs import OutputSet
from jiboo.records import sha256
from jiboo.textfile import some


def versions(folder: Path, stem: str) -> Iterator[OutputSet]:
    """Those that have a JSON, and then the first that has none."""
    for number in count(1):
        yield (found := OutputSet(folder, stem if number == 1 else f"{stem}.v{number}"))
        if not found.json.exists():
            return


def outputs_of(path: Path) -> OutputSet:
    """The set that it was written with or read into, or else a free one."""
    if (own := OutputSet.beside(path)) and path in map(own.path, own.recorded):
        return own
    for found in versions(path.parent, path.stem):
        if not found.document or _made_from(found.document).get("name") == path.name:
            break
    return found


def is_behind(document: Document, path: Path) -> bool:
    """Whether the file that it was read from has changed since."""
    made_from = _made_from(document)
    return made_from.get("name") == path.name and made_from.get("sha256") != sha256(files.read_bytes(path))


def opened(path: Path, recording: Path | None = None, tiers: Collection[str] = ()) -> Opened:
    """`tiers` name those with the text. Changes to the file since it was first read are taken in."""
    found = outputs_of(path)
    if found.document and tiers and _has_other_tiers(found.document, path, tiers):
        if found.document.replaced or any(each.edited or each.reviewed for each in found.document.entries):
            raise OutputError(f"{found.json}: has corrections to other tiers; move it away to read these")
        document, _ = read(path, recording, tiers)
        write_all({found.json: replace(document, outputs=found.document.outputs).to_bytes()})
        return Opened(found.json)
    if found.document:
        if is_behind(found.document, path):
            write_all({found.json: _caught_up(found.document, path, found.json).to_bytes()})
        return Opened(found.json)
    document, notes = read(path, recording, tiers)
    return Opened(found.json, document, tuple(notes))


def read(
    path: Path, recording: Path | None = None, tiers: Collection[str] = ()
) -> tuple[Document, list[str]]:
    """With lines for the user."""
    data = files.read_bytes(path)
    file, source, notes = files.parse(data, path).file, None, []
    if recording := recording or files.recording_of(path, file):
        try:
            source = source_of(Media.open(recording), path.parent)
        except MediaError as error:
            notes.append(str(error))
    document = imported(path, data, file, source, tiers)
    archive = Archive.of(document)
    assert archive
    if len(archive.tiers) < len(file.tiers):
        notes.append(f"{path}: its text is taken from {some(archive.tiers) or 'no tier'}")
    origin = {"name": path.name, "sha256": archive.sha256, "format": file.format}
    return replace(document, added=document.added | {IMPORTED: origin}), notes


def _has_other_tiers(document: Document, path: Path, tiers: Collection[str]) -> bool:
    archive, file = Archive.of(document), files.parse(files.read_bytes(path), path).file
    had = {tier.name for tier in file.tiers if archive and tier.name in archive.tiers}
    return bool(_made_from(document)) and had != set(tier_names(file, tiers, path))


def _made_from(document: Document) -> dict[str, str]:
    return origin if isinstance(origin := document.added.get(IMPORTED), dict) else {}


def _caught_up(document: Document, path: Path, json: Path) -> Document:
    archive, data = Archive.of(document), files.read_bytes(path)
    advice = f"to keep it, move {json.name} away; to keep the corrections, open {json.name}"
    if not archive or archive.name != path.name:
        raise OutputError(f"{path}: has changed, and so has the copy that Jiboo wrote of it; {advice}")
    every, deleted = (*document.replaced, *reversed(document.entries)), count(-1, -1)
    ids = {key: entry.id for entry in every for key in keys_of(entry.added)[:1]}
    turns = entries_of(voices_of(archive.open().file, archive.tiers), archive.offset_ms)
    base = {ids.get(turn.host.id, next(deleted)): turn.digest() for turn, _ in turns}
    try:
        revised = taken_in(document, path, data, base).document
    except ConflictError as error:
        both = some([conflict.partition(": ")[0] for conflict in error.conflicts])
        raise OutputError(f"{path}: was changed at {both}, and so were its cues; {advice}") from error
    return replace(revised, added=revised.added | {IMPORTED: _made_from(document) | {"sha256": sha256(data)}})
