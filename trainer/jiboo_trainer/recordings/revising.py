"""How a new run's results join a document, so that no one's work is lost."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, count

from jiboo.document import Document, Entry
from jiboo.scoring import letters

LABEL = "label"  # in a cue: the speaker that its transcript named


def is_raw(entry: Entry) -> bool:
    """Whether it is a model's draft that nobody has touched."""
    cue = entry.cue
    heard = letters("".join(each.text for each in cue.characters))
    return entry.added.get("reviewed") is False and not entry.edited and heard == letters(cue.text) != ""


def waiting(document: Document) -> Iterator[Entry]:
    """The segments without text, except those that someone emptied or approved as they are."""
    emptied = {entry.id for entry in document.replaced if entry.cue.text}
    return (e for e in document.entries if not (e.cue.text or e.reviewed or e.id in emptied))


def updated(document: Document, changes: Mapping[int, tuple[Entry, Entry]]) -> Document:
    """Each has a cue as it was when listening began, and as it should be. One edited meanwhile stays."""
    entries = []
    for entry in document.entries:
        old, new = changes.get(entry.id, (None, entry))
        entries.append(new if old and old.line == entry.line else entry)
    return replace(document, entries=tuple(entries))


class Edges:
    """Cues, which may overlap, looked up by time."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = sorted(entries, key=lambda entry: entry.cue.start_ms)
        self._reach_ms = list(accumulate((entry.cue.end_ms for entry in self._entries), max))

    def during(self, start_ms: int, end_ms: int) -> Iterator[Entry]:
        for at in range(bisect_left(self._reach_ms, start_ms + 1), len(self._entries)):
            if (entry := self._entries[at]).cue.start_ms >= end_ms:
                return
            if entry.cue.end_ms > start_ms:
                yield entry

    def around(self, entry: Entry, margin_ms: int) -> tuple[int, int]:
        """Its times with a margin, as far as that keeps out of its neighbours."""
        start_ms, end_ms = entry.cue.start_ms, entry.cue.end_ms
        before = (min(e.cue.end_ms, start_ms) for e in self.during(start_ms - margin_ms, start_ms))
        after = (max(e.cue.start_ms, end_ms) for e in self.during(end_ms, end_ms + margin_ms))
        return max([0, start_ms - margin_ms, *before]), min([end_ms + margin_ms, *after])


def overlaid(document: Document, new: Sequence[Entry]) -> tuple[Document, int]:
    """New segments in place of the old, but not where someone edited, approved or deleted one.

    Returns how many were not taken for that reason.
    """
    kept = [entry for entry in document.entries if entry.edited or entry.reviewed]
    ids = {entry.id for entry in document.entries}
    theirs = Edges([*kept, *(entry for entry in document.replaced if entry.id not in ids)])
    named = Edges([entry for entry in document.entries if entry.speaker != entry.added.get(LABEL, "")])
    numbers = count(1 + max((entry.id for entry in (*document.entries, *document.replaced)), default=0))
    entries = list(kept)
    for entry in new:
        start_ms, end_ms = entry.cue.start_ms, entry.cue.end_ms
        near = list(theirs.during(start_ms, end_ms))
        if any(_share_a_middle(entry, other) for other in near):
            continue
        for other in near:
            is_before = other.cue.start_ms < entry.cue.start_ms
            start_ms, end_ms = (other.cue.end_ms, end_ms) if is_before else (start_ms, other.cue.start_ms)
        speakers = (
            other.speaker for other in named.during(start_ms, end_ms) if _share_a_middle(entry, other)
        )
        speaker = next(speakers, entry.speaker)
        added = entry.added | ({"speaker": speaker, LABEL: entry.speaker} if speaker or entry.speaker else {})
        entries.append(
            Entry(next(numbers), replace(entry.cue, start_ms=start_ms, end_ms=end_ms), added=added)
        )
    entries.sort(key=lambda entry: (entry.cue.start_ms, entry.id))
    return replace(document, entries=tuple(entries)), len(new) + len(kept) - len(entries)


def _share_a_middle(one: Entry, other: Entry) -> bool:
    pairs = (one.cue, other.cue), (other.cue, one.cue)
    return any(2 * a.start_ms <= b.start_ms + b.end_ms <= 2 * a.end_ms for a, b in pairs)
