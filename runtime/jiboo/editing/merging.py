"""Two people's changes to the same cues, put together field by field."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from jiboo.document import Entry
from jiboo.editing.history import Entries, Patch, by_id
from jiboo.timecode import timestamp

# Fields that only make sense together.
_GROUPS = (
    ("start_ms", "end_ms"),
    ("text", "roman", "verbatim_text", "verbatim_roman"),
    ("translation", "from_guide"),
)
_WITH_TEXT = ("confidence", "characters")


class Merge(NamedTuple):
    patch: Patch  # to mine
    conflicts: list[str]
    losers: list[Entry]  # the side of each conflict that was not preferred


def merge(base: Entries, mine: Entries, theirs: Entries, prefer_mine: bool, ids: Iterator[int]) -> Merge:
    """`ids` are unused ones, for cues that both sides inserted under one id."""
    was, own, other = by_id(base), by_id(mine), by_id(theirs)
    result = Merge({}, [], [])
    for number in was | other:
        old, my, their = was.get(number), own.get(number), other.get(number)
        if their is old or their == my or (my is not old and _said(their) == _said(old)):
            continue
        if _said(my) in (_said(old), _said(their)):
            result.patch[number] = their
        elif my and not old:
            moved = replace(my, id=next(ids))
            result.patch.update({number: their, moved.id: moved})
        else:
            winner, loser = (my, their) if prefer_mine else (their, my)
            agree = False
            if old and winner and loser:
                winner, agree = _blended(old, winner, loser)
            result.patch[number] = winner
            if not agree:
                assert old
                sides = f"{_shown(my, their)} ≠ {_shown(their, my)}"
                result.conflicts.append(f"{timestamp(old.cue.start_ms)}  {sides}")
                result.losers.extend([loser] if loser else [])
    return result


def _said(entry: Entry | None) -> dict[object, Any] | None:
    """What a person may have decided, without what is worked out from it."""
    if entry is None:
        return None
    groups: dict[object, Any] = {group: [getattr(entry.cue, name) for name in group] for group in _GROUPS}
    return groups | entry.added


def _blended(old: Entry, winner: Entry, loser: Entry) -> tuple[Entry, bool]:
    """The winner with whatever only the loser changed, and whether that is all that the loser changed."""
    was, won, lost = (_said(entry) or {} for entry in (old, winner, loser))
    fields: dict[str, Any] = {}
    added, agree = dict(winner.added), True
    for key in was | lost:
        if lost.get(key) in (was.get(key), won.get(key)):
            continue
        if won.get(key) != was.get(key):
            agree = False
        elif isinstance(key, tuple):
            fields |= {name: getattr(loser.cue, name) for name in key + _WITH_TEXT * ("text" in key)}
        elif key in lost:
            added[str(key)] = lost[key]
        else:
            del added[str(key)]
    return Entry(winner.id, replace(winner.cue, **fields), winner.edited or loser.edited, added), agree


def _shown(entry: Entry | None, other: Entry | None) -> str:
    """What it has that the other lacks."""
    if entry is None:
        return "—"
    parts, others = _parts(entry), _parts(other) if other else ()
    return f"「{' / '.join(part for part in parts if part and part not in others)}」"


def _parts(entry: Entry) -> tuple[str, ...]:
    cue = entry.cue
    times = f"{timestamp(cue.start_ms)} → {timestamp(cue.end_ms)}"
    return cue.text, cue.roman, cue.translation, entry.speaker, "✓" * entry.reviewed, times
