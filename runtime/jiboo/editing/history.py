"""Edits as patches that can be taken back."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from jiboo.document import Entry
from jiboo.rules import Rules
from jiboo.timing import judged

Entries = tuple[Entry, ...]  # in order of time
Patch = dict[int, Entry | None]  # by id; None for a cue that is not there
Files = dict[Path, bytes | None]


def ordered(entries: Iterable[Entry]) -> Entries:
    return tuple(sorted(entries, key=lambda entry: (entry.cue.start_ms, entry.id)))


def by_id(entries: Iterable[Entry]) -> dict[int, Entry]:
    return {entry.id: entry for entry in entries}


def patched(entries: Entries, patch: Mapping[int, Entry | None]) -> Entries:
    return ordered([*(entry for entry in entries if entry.id not in patch), *filter(None, patch.values())])


def difference(old: Entries, new: Entries) -> tuple[Patch, Patch]:
    """The patches that lead to `old` and to `new`."""
    was, now = by_id(old), by_id(new)
    ids = [number for number in was | now if was.get(number) is not now.get(number)]
    return {number: was.get(number) for number in ids}, {number: now.get(number) for number in ids}


def rejudged(old: Entries, new: Entries, rules: Rules) -> Entries:
    """With the broken rules of each cue that changed, or whose follower did, worked out again."""
    was = {entry.id: (entry.cue, after and after.cue) for entry, after in pairwise([*old, None]) if entry}
    entries = []
    for entry, after in pairwise([*new, None]):
        assert entry
        following, (cue, followed) = after.cue if after else None, was.get(entry.id, (None, None))
        if cue is not entry.cue or followed is not following:
            broken = judged(entry.cue, following, rules)
            if broken != entry.cue.broken_rules:
                entry = replace(entry, cue=replace(entry.cue, broken_rules=broken))
        entries.append(entry)
    return tuple(entries)


@dataclass(frozen=True)
class Step:
    name: str  # that of the session's method
    ids: tuple[int, ...]  # the cues that it was about
    before: Patch
    after: Patch
    files_before: Files = field(default_factory=dict)
    files_after: Files = field(default_factory=dict)

    def reversed(self) -> "Step":
        return Step(self.name, self.ids, self.after, self.before, self.files_after, self.files_before)


def without(steps: list[Step], ids: Collection[int]) -> list[Step]:
    """The steps, last to be taken first, that can still be taken once someone else has changed these cues."""
    blocked, kept = set(ids), []
    for step in reversed(steps):
        if blocked.isdisjoint(step.after):
            kept.append(step)
        else:
            blocked.update(step.after)
    return kept[::-1]
