"""Recordings with an ELAN file or a TextGrid. One that has a NAME.jiboo.json is read through that."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from jiboo import annotations
from jiboo.document import Document
from jiboo.errors import JibooError
from jiboo.inputs import is_media
from jiboo.media import Media
from jiboo.outputs import JSON_SUFFIX, OutputSet
from jiboo.sidecars import fold
from jiboo_trainer.corpora import reviewed
from jiboo_trainer.corpora.faults import Fault, Note
from jiboo_trainer.corpora.utterance import Utterance


def in_folder(folder: Path) -> list[Path]:
    """Those that Jiboo wrote come first, since they have the corrections, then ELAN's, and phones last."""
    paths = (path for path in folder.iterdir() if path.suffix.lower() in annotations.SUFFIXES)
    return sorted(
        (path for path in paths if not path.name.startswith(".")),
        key=lambda path: (not path.stem.endswith(".jiboo"), path.suffix.lower(), _grain(path), path),
    )


def _grain(path: Path) -> int:
    """0 for sentences, 1 for words and 2 for less. One recording often has a TextGrid for each."""
    from jiboo.annotations import files, voices

    with suppress(JibooError):  # it is named where it is read
        if path.suffix.lower() == ".textgrid":
            roles = map(voices.role_of, voices.text_tiers(files.parse(files.read_bytes(path), path).file))
            return min(({voices.TEXT: 0, None: 0, voices.THEIR_WORDS: 1}.get(r, 2) for r in roles), default=2)
    return 0


def session_of(recording: Path) -> tuple[str, str]:
    """A video and its own sound, with one name, are one recording."""
    return os.path.realpath(recording.parent), fold(recording.stem)


def read(
    folder: Path, named: Sequence[Path], part: str
) -> Generator[Utterance | Fault | Note, None, list[Path]]:
    """Those named, or whose recordings are. Returns what is left to be read as episodes."""
    if not (paths := in_folder(folder)):
        return list(named)
    from jiboo.annotations import documents

    rest = [path for path in named if path.suffix.lower() not in annotations.SUFFIXES]
    wanted = set(map(session_of, filter(is_media, named)))
    prepared = set(map(_session, _records(folder)))
    settled: dict[tuple[str, str], Path] = {}
    for path in paths:
        try:
            outputs = documents.outputs_of(path)
            document, notes = (outputs.document, []) if outputs.document else documents.read(path)
            if not document.source:
                raise JibooError(f"{path}: its recording is missing, or cannot be read")
            recording = folder / document.source.path
            if path not in named and session_of(recording) not in wanted:
                continue
            if outputs.document and documents.is_behind(document, path):
                settled[session_of(recording)] = path
                yield Fault(str(path), f"has changed since {outputs.json.name}; run `jiboo corpus prepare`")
            elif outputs.document:
                rest += [outputs.json] * (outputs.json not in rest)
            elif session_of(recording) in prepared:
                yield Note(f"{path}: leaving it out, as {recording.name} is read through its {JSON_SUFFIX}")
            elif (first := settled.setdefault(session_of(recording), path)) != path:
                yield Note(f"{path}: leaving it out, as {first.name} is of the same recording")
            else:
                yield from map(Note, notes)
                yield from reviewed.utterances(document, Media.open(recording), part, str(path))
        except JibooError as error:
            if path in named or any(fold(path.stem).startswith(stem) for _, stem in wanted):
                yield Fault.of(error, path)
    return [path for path in rest if _session(path) not in settled]


def _records(folder: Path) -> Iterator[Path]:
    """The documents that were prepared, or read from such a file."""
    for json in folder.glob(f"*{JSON_SUFFIX}"):
        with suppress(JibooError):
            if annotations.RECORD in Document.open(json, with_cues=False).added:
                yield json


def _session(path: Path) -> tuple[str, str] | None:
    if is_media(path):
        return session_of(path)
    with suppress(JibooError):  # it is named where it is read
        if recording := reviewed.recording(OutputSet(path.parent, path.name.removesuffix(JSON_SUFFIX))):
            return session_of(recording)
    return None
