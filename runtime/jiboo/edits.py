"""Finds what someone changed in the files written from a document, and merges it.

The record of a file has a digest of each cue as it was written. That tells an edit made in the file from
one made since in the JSON, or taken in from another file.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path
from statistics import median_low
from typing import Any

import regex

from jiboo.captions import FIELDS, Caption, View
from jiboo.document import Document
from jiboo.errors import JibooError
from jiboo.formats.shown import Shown
from jiboo.hokkien import MANDARIN_ONLY, parse_syllable
from jiboo.languages import Language
from jiboo.lines import has_han, is_roman
from jiboo.reading import SubtitleError, SubtitleFile
from jiboo.records import Record, digest
from jiboo.rendering import HOKKIEN, MANDARIN, ROMAN
from jiboo.timecode import timestamp

_LATIN = regex.compile(r"[\p{Latin}\p{M}]+")
_Group = tuple[list[Caption], list[Shown]]


class ConflictError(JibooError):
    """The same cue was changed in two files, in different ways."""

    def __init__(self, message: str, conflicts: Sequence[str]) -> None:
        super().__init__(message)
        self.conflicts = conflicts


@dataclass
class Change:
    """What takes the place of some cues. With as many as before, only the fields that differ are given."""

    path: Path
    ids: tuple[int, ...]
    cues: list[dict[str, Any]]
    start_ms: int
    shown: str  # for messages

    @property
    def kind(self) -> str:
        if len(self.ids) != len(self.cues):
            return "inserted" if not self.ids else "split" if len(self.ids) < len(self.cues) else "merged"
        if not self.shown:
            return "deleted"
        return (
            "reworded" if any(fields.keys() - {"start_ms", "end_ms"} for fields in self.cues) else "retimed"
        )


@dataclass
class Edits:
    """Those of one file."""

    path: Path
    digests: list[str]  # of the cues that it shows now
    changes: list[Change] = field(default_factory=list)
    in_json_too: dict[int, Caption] = field(default_factory=dict)  # by id


def find(document: Document, record: Record, file: SubtitleFile) -> Edits:
    if not file.shown():
        raise SubtitleError(f"{file.path}: has no cues; delete it if it should be written afresh")
    view, precision_ms, now = record.target.view, file.precision_ms, record.target.digests(document)
    edits = Edits(file.path, [digest(cue.start_ms, cue.end_ms, cue.text, precision_ms) for cue in file.cues])
    known = defaultdict(list)
    for number, value in dict.fromkeys([*record.digests.items(), *now.items()]):
        known[value].append(number)
    intact, new = set(), []
    for cue, value in zip(file.cues, edits.digests, strict=True):
        if known[value]:
            intact.add(known[value].pop())
        else:
            new.append(cue)
    old = [
        each
        for each in view.captions(document)
        if each.entry.id in record.digests and each.entry.id not in intact
    ]
    edits.in_json_too = {c.entry.id: c for c in old if now[c.entry.id] != record.digests[c.entry.id]}
    new.sort(key=lambda cue: cue.start_ms)
    for group in _groups(old, new, len(intact)):
        change = _change(file.path, group, view, precision_ms)
        if any(change.cues):
            edits.changes.append(change)
    return edits


def merged(files: Sequence[Edits], json: Path, prefer: Path | None = None) -> list[Change]:
    """The changes of all the files. Where two disagree, `prefer` names the one that is right."""
    kept: list[Change] = []
    claims: dict[object, Change] = {}
    conflicts = []

    def conflict(change: Change, other: Path, shown: str) -> None:
        sides = (
            f"{path.name} {f'has {text}' if text else 'deletes it'}"
            for path, text in ((change.path, change.shown), (other, shown))
        )
        if prefer not in (change.path, other):
            conflicts.append(f"{timestamp(change.start_ms)}  {', but '.join(sides)}")

    for edits in sorted(files, key=lambda edits: edits.path != prefer):
        for change in edits.changes:
            both = [edits.in_json_too[number] for number in change.ids if number in edits.in_json_too]
            keys: Sequence[object] = change.ids or [("inserted", change.start_ms)]
            rival = next(
                (claims[key] for key in keys if key in claims and claims[key].path != change.path), None
            )
            if both and prefer != change.path:
                conflict(change, json, _described(both))
            elif rival is None:
                kept.append(change)
                claims.update(dict.fromkeys(keys, change))
            elif rival.ids != change.ids or len(rival.cues) != len(change.cues):
                conflict(change, rival.path, rival.shown)
            else:
                pairs = list(zip(rival.cues, change.cues, strict=True))
                if any(
                    one[name] != other[name] for one, other in pairs for name in one.keys() & other.keys()
                ):
                    conflict(change, rival.path, rival.shown)
                rival.cues = [other | one for one, other in pairs]
    if conflicts:
        count = f"{len(conflicts)} cue{' was' if len(conflicts) == 1 else 's were'}"
        advice = "make them agree, or name the right file with --prefer"
        raise ConflictError(
            f"{json}: {count} edited in two files, so nothing was written; {advice}", conflicts
        )
    return kept


def _groups(old: Sequence[Caption], new: Sequence[Shown], intact: int) -> Iterator[_Group]:
    """Old cues with the new ones that took their place: those with the same text, and then by overlap."""
    by_text: dict[str, _Group] = defaultdict(lambda: ([], []))
    for caption in old:
        by_text[caption.text][0].append(caption)
    for cue in new:
        by_text[cue.text][1].append(cue)
    shifts, rest_old, rest_new = [0] * intact, [], []
    for captions, cues in by_text.values():
        if len(captions) != len(cues):
            rest_old += captions
            rest_new += cues
            continue
        for caption, cue in zip(captions, cues, strict=True):
            shifts.append(cue.start_ms - caption.start_ms)
            yield [caption], [cue]
    yield from _overlapping(rest_old, rest_new, median_low(shifts or [0]))


def _overlapping(old: Iterable[Caption], new: Iterable[Shown], shift_ms: int) -> Iterator[_Group]:
    """`shift_ms` is how far the file as a whole was moved."""
    spans: list[tuple[int, int, Caption | Shown]] = [
        (c.start_ms + shift_ms, c.end_ms + shift_ms, c) for c in old
    ]
    spans += [(cue.start_ms, cue.end_ms, cue) for cue in new]
    group: _Group = ([], [])
    longest = {Caption: (0, -1), Shown: (0, -1)}  # of each side in the group, the span that ends last
    for start_ms, end_ms, cue in sorted(spans, key=lambda span: span[:2]):
        other_start_ms, other_end_ms = longest[Shown if isinstance(cue, Caption) else Caption]
        shorter_ms = min(end_ms - start_ms, other_end_ms - other_start_ms)
        if other_end_ms < 0 or 2 * (min(end_ms, other_end_ms) - start_ms) < shorter_ms:
            if any(group):
                yield group
            group, longest = ([], []), dict.fromkeys(longest, (0, -1))
        if isinstance(cue, Caption):
            group[0].append(cue)
        else:
            group[1].append(cue)
        longest[type(cue)] = max(longest[type(cue)], (start_ms, end_ms), key=lambda span: span[1])
    if any(group):
        yield group


def _change(path: Path, group: _Group, view: View, precision_ms: int) -> Change:
    old, new = group
    ids, start_ms = tuple(caption.entry.id for caption in old), (old or new)[0].start_ms
    if not new:
        cue, gone = old[0].entry.cue, dict.fromkeys((FIELDS[kind] for kind in view.lines), "")
        whole = all(name in gone or not getattr(cue, name) for name in ("text", "translation"))
        # With its times stated, deleting a cue conflicts with moving it.
        times = {"roman": "", "start_ms": cue.start_ms, "end_ms": cue.end_ms} if whole else {}
        return Change(path, ids, [gone | times], start_ms, "")
    was = {kind: " ".join(caption.text_of(kind) for caption in old) for kind in view.lines}
    is_mandarin = bool(old) and all(caption.entry.cue.is_own_translation for caption in old)
    stated = []
    for at, shown in enumerate(new):
        fields: dict[str, Any] = {"start_ms": shown.start_ms, "end_ms": shown.end_ms}
        before = old[at] if len(old) == len(new) else None
        if before:
            fields = {
                n: ms for n, ms in fields.items() if ms // precision_ms != getattr(before, n) // precision_ms
            }
        if not before or before.text != shown.text:
            texts = _languages(shown.lines, was, view.languages.spoken)
            if is_mandarin and texts.get(HOKKIEN) and MANDARIN in texts:
                if texts[MANDARIN]:  # it has been given a line of each language
                    fields["spoken_language"] = ""
                else:
                    texts |= {HOKKIEN: "", MANDARIN: texts[HOKKIEN]}
            for kind, text in texts.items():
                if not before or text != before.text_of(kind):
                    fields[FIELDS[kind]] = _LATIN.sub(_in_tailo, text) if kind == ROMAN and view.poj else text
        if view.verbatim and before and "text" in fields:
            said, cue = fields["text"], before.entry.cue
            if (clean := _cleaned(said, cue.verbatim_text, cue.text)) != said:
                fields |= {"text": clean, "verbatim_text": said}
                if "roman" in fields:
                    fields["verbatim_roman"] = fields.pop("roman")
        stated.append(fields)
    return Change(path, ids, stated, start_ms, _described(new))


def _cleaned(edited: str, verbatim: str, clean: str) -> str:
    """Without the stumbles that the edit left as they were, each still before the attempt that follows it."""
    blocks = SequenceMatcher(None, verbatim, edited).get_matching_blocks()
    for kind, start, stop, _, _ in reversed(SequenceMatcher(None, verbatim, clean).get_opcodes()):
        for old, new, size in blocks:
            if kind == "delete" and old <= start and stop < old + size:
                edited = edited[: new + start - old] + edited[new + stop - old :]
    return edited


def _described(cues: Sequence[Caption | Shown]) -> str:
    return " and ".join(
        f"「{' / '.join(cue.text.splitlines())}」 ({timestamp(cue.start_ms)} to {timestamp(cue.end_ms)})"
        for cue in cues[:3]
    )


def _languages(lines: Sequence[str], was: dict[str, str], spoken: Language) -> dict[str, str]:
    """Which language each line is in. `was` has the old text of each, in the order in which they stand."""
    kinds = list(was)
    han = [kind for kind in kinds if kind != ROMAN]
    roman = [line for line in lines if ROMAN in was and (not han or _is_reading(line, was, spoken))]
    others = [line for line in lines if line not in roman]
    if len(lines) == len(kinds) and all(text.strip() for text in was.values()) and ROMAN in was and not roman:
        roman = [line for line in lines[kinds.index(ROMAN) :][:1] if not has_han(line)]
        others = [line for line in lines if line not in roman]
    found: dict[str, list[str]] = {kind: roman if kind == ROMAN else [] for kind in kinds}
    alone = [kind for kind in han if was[kind].strip()]
    # A line for each language stands where it should, unless one line was just broken in two.
    joined, both = "".join(others), "".join(was[kind] for kind in han)
    whole = max(0.8, _likeness(joined, both)) if len(alone) > 1 else 0.8
    broken = next((kind for kind in alone if _likeness(joined, was[kind]) > whole), None)
    for at, line in enumerate(others):
        kind = usual = han[at * len(han) // len(others)]
        if len(others) == len(han):
            kind = broken or usual
        elif alone:
            kind = max(han, key=lambda kind: (_share(line, was[kind]), kind == usual))
        elif len(others) == 1 and MANDARIN in han and MANDARIN_ONLY & set(line):
            kind = MANDARIN
        found[kind].append(line)
    texts = {kind: "\n".join(found[kind]) for kind in kinds}
    # In other scripts, one ? is likelier typed than lost.
    lost = "?" if spoken.han else "??"
    return {kind: _restored(text, was[kind]) if lost in text else text for kind, text in texts.items()}


def _is_reading(line: str, was: dict[str, str], spoken: Language) -> bool:
    if spoken.is_hokkien:
        return is_roman(line)
    return max(was, key=lambda kind: (_likeness(line, was[kind]), kind != ROMAN)) == ROMAN


def _share(line: str, old: str) -> int:
    """How much of the line is from `old`, with longer runs counting for more."""
    return sum(block.size**2 for block in SequenceMatcher(None, line, old).get_matching_blocks())


def _likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one, other).ratio()


def _restored(text: str, old: str) -> str:
    """Saving as Big5 or GBK writes ? for a character that it lacks, or ?? for one such as 𪜶."""
    lost = {
        c for c in old if c not in text and not (c.encode("cp950", "ignore") and c.encode("gbk", "ignore"))
    }
    width = 2 if "??" in text else 1
    pairs = [
        ("?" if character in lost else character, "" if part else character)
        for character in old
        for part in range(width if character in lost and ord(character) > 0xFFFF else 1)
    ]
    characters = list(text)
    for block in SequenceMatcher(None, [saved for saved, _ in pairs], characters).get_matching_blocks():
        characters[block.b : block.b + block.size] = [
            real for _, real in pairs[block.a : block.a + block.size]
        ]
    return "".join(characters)


def _in_tailo(word: regex.Match[str]) -> str:
    if (syllable := parse_syllable(word[0])) is None:
        return word[0]
    return syllable.marked.capitalize() if word[0][0].isupper() else syllable.marked
