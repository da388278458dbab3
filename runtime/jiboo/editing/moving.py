"""New times for cues. They land on frames."""

from dataclasses import replace
from typing import Literal

from jiboo.cue import Cue
from jiboo.editing.errors import EditError
from jiboo.revision import is_near
from jiboo.rules import Rules

Edge = Literal["start", "end", "both"]

_LATEST_MS = 1000 * 3_600_000 - 1000
_NEW_MS = 2000  # how long a new cue lasts, if there is room


def retimed(cue: Cue, start_ms: int, end_ms: int) -> Cue:
    """A cue that is moved far takes its characters' times along."""
    if start_ms < 0 or end_ms > _LATEST_MS:
        raise EditError("That would move a cue out of the programme.")
    if end_ms <= start_ms and end_ms - start_ms != cue.end_ms - cue.start_ms:
        raise EditError("A cue must end after it starts.")
    flags = tuple(rule for rule in cue.broken_rules if rule not in ("in_time", "out_time"))
    moved = replace(cue, start_ms=start_ms, end_ms=end_ms, broken_rules=flags)
    if start_ms == cue.start_ms or end_ms == cue.end_ms or is_near(cue.characters, moved):
        return moved
    by_ms = start_ms - cue.start_ms
    characters = (
        replace(each, start_ms=max(0, each.start_ms + by_ms), end_ms=max(0, each.end_ms + by_ms))
        for each in cue.characters
    )
    return replace(moved, characters=tuple(characters))


def nudged(cue: Cue, edge: Edge, ticks: int, rules: Rules) -> Cue:
    def moved(ms: int) -> int:
        return rules.ticks.ms(rules.ticks.showing(ms) + ticks)

    start_ms = cue.start_ms if edge == "end" else moved(cue.start_ms)
    return retimed(cue, start_ms, cue.end_ms if edge == "start" else moved(cue.end_ms))


def giving_way(neighbour: Cue, was: Cue, now: Cue, rules: Rules) -> Cue:
    """An edge that runs into the next cue moves that cue's edge too, so that the gap between them stays."""
    tick, ms = rules.ticks.showing, rules.ticks.ms
    start, end = tick(neighbour.start_ms), tick(neighbour.end_ms)
    earliest, latest = tick(now.end_ms) + rules.gap, tick(now.start_ms) - rules.gap
    if was.end_ms <= neighbour.start_ms and was.end_ms < now.end_ms and start < earliest:
        return retimed(neighbour, ms(earliest), neighbour.end_ms)
    if neighbour.end_ms <= was.start_ms and now.start_ms < was.start_ms and end > latest:
        return retimed(neighbour, neighbour.start_ms, ms(latest))
    return neighbour


def blank(after_ms: int | None, before_ms: int | None, rules: Rules) -> Cue:
    """In the gap between two times. Where that is too narrow it overlaps the next cue, and is flagged."""
    ticks = rules.ticks
    start = 0 if after_ms is None else ticks.showing(after_ms) + rules.gap
    end = start + ticks.ceil(_NEW_MS)
    if before_ms is not None:
        last = ticks.showing(before_ms) - rules.gap
        if after_ms is None:
            start = max(0, last - ticks.ceil(_NEW_MS))
        end = last if last < end + rules.open_gap or after_ms is None else end
        end = max(end, start + rules.flash) if end <= start else end
    return Cue(ticks.ms(start), ticks.ms(end), "", "", "", 1.0, (), False)
