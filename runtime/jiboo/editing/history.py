"""Edits as patches that can be taken back."""

from bisect import insort
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import compress, count, islice, pairwise
from operator import attrgetter, is_not
from pathlib import Path

from jiboo.document import Entry
from jiboo.rules import Rules
from jiboo.timing import judged

Entries = tuple[Entry, ...]  # in order of time
Patch = dict[int, Entry | None]  # by id; None for a cue that is not there
Files = dict[Path, bytes | None]

_ID, _ORDER = attrgetter("id"), attrgetter("cue.start_ms", "id")
_FEW = 50  # cues, which are quicker put in place than all are sorted


def ordered(entries: Iterable[Entry]) -> Entries:
    return tuple(sorted(entries, key=_ORDER))


def by_id(entries: Iterable[Entry]) -> dict[int, Entry]:
    return {entry.id: entry for entry in entries}


def positions(entries: Entries, ids: Collection[int]) -> Iterator[int]:
    """The indexes of those of these cues that are there. It looks no further than the last."""
    return islice(compress(count(), map(ids.__contains__, map(_ID, entries))), len(ids))


def patched(entries: Entries, patch: Mapping[int, Entry | None]) -> Entries:
    if len(patch) > _FEW:
        return ordered(
            [*(entry for entry in entries if entry.id not in patch), *filter(None, patch.values())]
        )
    kept = list(entries)
    for at in reversed(list(positions(entries, patch))):
        del kept[at]
    for entry in filter(None, patch.values()):
        insort(kept, entry, key=_ORDER)
    return tuple(kept)


def _shared_ends(old: Entries, new: Entries) -> tuple[int, int]:
    """How many cues the two start with and end with alike. An edit costs only what lies between."""
    most = min(len(old), len(new))
    head = next(compress(count(), map(is_not, old, new)), most)
    tail = next(compress(count(), map(is_not, reversed(old), reversed(new))), most)
    return head, min(tail, most - head)


def difference(old: Entries, new: Entries) -> tuple[Patch, Patch]:
    """The patches that lead to `old` and to `new`."""
    head, tail = _shared_ends(old, new)
    was, now = (by_id(entries[head : len(entries) - tail]) for entries in (old, new))
    ids = [number for number in was | now if was.get(number) is not now.get(number)]
    return {number: was.get(number) for number in ids}, {number: now.get(number) for number in ids}


def rejudged(old: Entries, new: Entries, rules: Rules) -> Entries:
    """With the broken rules of each cue that changed, or whose follower did, worked out again."""
    head, tail = _shared_ends(old, new)
    head = max(0, head - 1)
    old_pairs, pairs = (pairwise([*each, None][head : len(each) - tail + 1]) for each in (old, new))
    was = {entry.id: (entry.cue, after and after.cue) for entry, after in old_pairs if entry}
    entries = []
    for entry, after in pairs:
        assert entry
        following, (cue, followed) = after.cue if after else None, was.get(entry.id, (None, None))
        if cue is not entry.cue or followed is not following:
            broken = judged(entry.cue, following, rules)
            if broken != entry.cue.broken_rules:
                entry = replace(entry, cue=replace(entry.cue, broken_rules=broken))
        entries.append(entry)
    return (*new[:head], *entries, *new[len(new) - tail :])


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
