"""Takes in the names that someone gave the speakers in a VTT or ASS file."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from jiboo.document import Document
from jiboo.outputs import OutputSet
from jiboo.reading import SubtitleFile
from jiboo.records import VOICED, Record, digest


def recast(
    document: Document, found: OutputSet, files: Mapping[str, SubtitleFile]
) -> tuple[Document, dict[Path, Counter[str]]]:
    """From the first of these edited files that renames anyone, unless the JSON's names have changed too.

    That file's record then agrees with the document. Any other is behind it, and is saved and written again.
    """
    assert found.document
    current = {
        suffix: record
        for suffix, record in found.recorded.items()
        if suffix in files and record.target.format in VOICED
        if record.cast == record.target.cast(found.document)
    }
    for suffix, record in current.items():
        names = _names(document, record, files[suffix])
        if names:
            entries = (
                replace(each, added=each.added | {"speaker": names[each.id]}) if each.id in names else each
                for each in document.entries
            )
            document = replace(document, entries=tuple(entries), edited=True)
        found.recorded[suffix] = replace(record, cast=record.target.cast(document))
        if names:
            return document, {files[suffix].path: Counter({"given another speaker": len(names)})}
    return document, {}


def _names(document: Document, record: Record, file: SubtitleFile) -> dict[int, str]:
    """By id, those that differ. A name that is gone says nothing, as many editors drop them all."""
    named = {
        digest(cue.start_ms, cue.end_ms, cue.text, file.precision_ms): file.speaker(cue) for cue in file.cues
    }
    now = record.target.digests(document)
    return {
        number: name
        for caption in record.target.view.captions(document)
        for number in [caption.entry.id]
        if (name := named.get(now[number]) or named.get(record.digests.get(number, "")))
        and name not in (caption.speaker, caption.speaker.replace(",", ";"))
    }
