"""Takes in a file that was changed in ELAN or Praat. It becomes the one that the document is written into.

Each turn is known by a digest of what it says, so a cue that changed on one side only needs no one's help.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from jiboo.annotations import ARCHIVE, KEY, files, keys_of, linked
from jiboo.annotations.importing import Archive, entries_of
from jiboo.annotations.voices import text_tiers, voices_of
from jiboo.annotations.writing import written
from jiboo.cue import Cue
from jiboo.document import Document, Entry
from jiboo.edits import ConflictError
from jiboo.outputs import OutputSet
from jiboo.provenance import OWN_ROMAN
from jiboo.revision import in_step, revised_cues
from jiboo.timecode import timestamp
from jiboo.timing import STALE_ROMAN


class Taken(NamedTuple):
    document: Document
    changes: Counter[str]
    digests: list[str]  # of what the file says


def taken_back(document: Document, outputs: OutputSet, suffix: str, prefer: Path | None) -> Taken | None:
    """One of the document's own files. None for a conversion, which lacks what the other format holds."""
    record, path, archive = outputs.recorded[suffix], outputs.path(suffix), Archive.of(document)
    if archive and archive.format != record.target.format:
        return None
    is_named = prefer and prefer.name in (
        outputs.json.name,
        *(outputs.path(s).name for s in outputs.recorded),
    )
    file_wins = prefer.name == path.name if prefer and is_named else None
    return taken_in(document, path, files.read_bytes(path), record.digests, file_wins)


def taken_in(
    document: Document, path: Path, data: bytes, base: Mapping[int, str], file_wins: bool | None = None
) -> Taken:
    """`base` has each cue's digest when the two last agreed. `file_wins` settles what both have changed."""
    file = files.parse(data, path).file
    ours = written(document, file.format)
    added = {tier.name for tier in text_tiers(file)} - set(ours.every_tier)
    names = [tier.name for tier in file.tiers if tier.name in ours.tiers or tier.name in added]
    offset_ms = files.offset_ms(file, Path(document.source.path) if document.source else None)
    theirs = [(turn.digest(), entry) for turn, entry in entries_of(voices_of(file, names), offset_ms)]

    ids = defaultdict(list)
    for number, digest in {**base, **{n: d for n, d in ours.digests.items() if n not in base}}.items():
        ids[digest].append(number)
    for number in base.keys() & ours.digests.keys():  # the same change on both sides
        ids[ours.digests[number]] += [number] * (ours.digests[number] != base[number])
    twins: dict[int, Entry] = {}
    new = []
    for digest, entry in theirs:
        if free := [number for number in ids[digest] if number not in twins]:
            twins[free[0]] = entry
        else:
            new.append(entry)

    there = (entry for entry in document.replaced if entry.id in twins)
    renamed = {key: twins[entry.id].added[KEY] for entry in there for key in keys_of(entry.added)[:1]}
    kept, lost, conflicts = [], [], []
    for entry in document.entries:
        twin = twins.get(entry.id)
        if not twin and entry.id in base:
            is_untouched = ours.digests.get(entry.id) == base[entry.id] or _is_raw_draft(entry)
            if is_untouched or file_wins:
                lost.append(entry)
                continue
            conflicts.append(f"{timestamp(entry.cue.start_ms)}: {entry.cue.text}")
            if twin := next((each for each in new if _is_at(each, entry)), None):
                new.remove(twin)
        fields = {name: value for name, value in entry.added.items() if name != KEY}
        merged = (renamed[key] for key in keys_of(entry.added)[1:] if key in renamed)
        kept.append(replace(entry, added=fields | linked([twin.added[KEY], *merged] if twin else [])))
    if conflicts and file_wins is None:
        raise ConflictError(
            f"{path}: {len(conflicts)} of its changes are to cues that were also changed in the editor; "
            "name the file that is right with `jiboo render --prefer`",
            conflicts,
        )
    numbers = count(1 + max((entry.id for entry in (*document.entries, *document.replaced)), default=0))
    new = list(_respelt(new, lost, document))
    entries = [*kept, *(replace(entry, id=next(numbers), edited=True) for entry in new)]
    archive = Archive.holding(data, path.name, file.format, names, offset_ms)
    revised = replace(
        document,
        entries=tuple(sorted(entries, key=lambda entry: (entry.cue.start_ms, entry.id))),
        edited=True,
        replaced=(*document.replaced, *lost),
        added=document.added | {ARCHIVE: asdict(archive)},
    )
    changed = min(len(new), len(lost))
    changes = +Counter(changed=changed, added=len(new) - changed, deleted=len(lost) - changed)
    changes = changes or Counter({"change outside the cues": 1})
    return Taken(revised, changes, [digest for digest, _ in theirs])


def _respelt(new: Sequence[Entry], old: Sequence[Entry], document: Document) -> Iterator[Entry]:
    """Our romanisation keeps only the readings that still hold, if the text alone was corrected."""
    spelling = defaultdict(list)
    for entry in old:
        spelling[entry.cue.roman].append(entry.cue)
    mandarin = [entry.cue for entry in old if entry.cue.spoken_language and not entry.cue.roman]
    for entry in new:
        cue = entry.cue
        if said := next((each for each in mandarin if _is_during(cue, each)), None):
            cue = in_step(said, replace(cue, spoken_language=said.spoken_language))
        if cue.roman and OWN_ROMAN not in entry.added and (alike := spelling[cue.roman]):
            _, at = min((abs(each.start_ms - cue.start_ms), at) for at, each in enumerate(alike))
            was = replace(cue, text=alike[at].text, broken_rules=alike[at].broken_rules)
            (now,) = revised_cues([was], [{"text": cue.text}], document.profile, document.languages.spoken)
            flags = (STALE_ROMAN,) * (STALE_ROMAN in now.broken_rules)
            cue = replace(cue, roman=now.roman, broken_rules=flags)
        yield replace(entry, cue=cue)


def _is_raw_draft(entry: Entry) -> bool:
    return entry.added.get("reviewed") is False and not entry.edited


def _is_at(one: Entry, other: Entry) -> bool:
    return one.speaker == other.speaker and _is_during(one.cue, other.cue)


def _is_during(one: Cue, other: Cue) -> bool:
    return other.start_ms <= (one.start_ms + one.end_ms) // 2 < other.end_ms
