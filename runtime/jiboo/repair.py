"""Moves cues' edges so that they break as few rules as they can, and moves them no further than that takes.

An in time belongs to the speech, so it only ever moves to a shot change. An out time may go anywhere.
Repairing what was repaired changes nothing.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

from jiboo.rules import Rules, Slot

# The order in which rules give way. Each millisecond that a cue lacks to be read costs 1 more.
_COSTS = {
    "min_duration": 600,
    "reading_speed": 400,
    "max_duration": 300,
    "shot_change_in": 200,
    "shot_change_out": 150,
    "gap": 100,
}
_DELIBERATE_OVERLAP_MS = 1000  # two people speak at once, or a sign stays up
_CUT_SHORT = 6  # moving an out time into the speech is this much worse than moving it as far elsewhere

_Cost = tuple[int, int]  # of the rules broken, and then of the distance moved


def repaired(slots: Sequence[Slot], rules: Rules) -> list[Slot]:
    """`slots` are in order of their starts."""
    stuck = [_is_stuck(slot, following, rules) for slot, following in pairwise(chain(slots, [None])) if slot]
    starts = [
        [slot.start] if stuck[at] or (at and stuck[at - 1]) else _starts(slot, rules)
        for at, slot in enumerate(slots)
    ]
    # For each choice of a cue's start: the least cost of it and all that follow, its end, and the next start.
    plans: list[dict[int | None, tuple[_Cost, int, int | None]]] = [{None: ((0, 0), 0, None)}]
    for slot, choices, is_stuck in zip(reversed(slots), reversed(starts), reversed(stuck), strict=True):
        plan: dict[int | None, tuple[_Cost, int, int | None]] = {}
        for start in choices:
            own = sum(_COSTS[rule] for rule in rules.of_start(start))
            for following, (later, _, _) in plans[-1].items():
                found = ((0, 0), slot.end) if is_stuck else _best_end(slot, start, following, rules)
                if found:
                    (broken, moved), end = found
                    cost = later[0] + own + broken, later[1] + abs(start - slot.start) + moved
                    if start not in plan or cost < plan[start][0]:
                        plan[start] = cost, end, following
        plans.append(plan)
    chosen, result = min(plans[-1], key=lambda start: plans[-1][start][0]), []
    for slot, plan in zip(slots, reversed(plans), strict=False):
        assert chosen is not None
        _, end, following = plan[chosen]
        result.append(slot._replace(start=chosen, end=end))
        chosen = following
    return result


def _is_stuck(slot: Slot, following: Slot | None, rules: Rules) -> bool:
    """Whether only a person can tell what should be done."""
    if slot.fixed or following is None:
        return slot.fixed
    return (
        following.start - rules.gap - slot.start < rules.flash
        or rules.ticks.ms(slot.end - following.start) > _DELIBERATE_OVERLAP_MS
    )


def _starts(slot: Slot, rules: Rules) -> list[int]:
    near = rules.cuts_near(slot.start)
    return [slot.start] if slot.start in near else [slot.start, *near]


def _best_end(slot: Slot, start: int, following: int | None, rules: Rules) -> tuple[_Cost, int] | None:
    """None if these starts leave the cue no room."""
    needed, near = max(rules.shortest, slot.reading), rules.cuts_near(slot.end)

    def cost(end: int) -> _Cost:
        broken = sum(_COSTS[rule] for rule in rules.of_end(start, end, slot.reading, following))
        moved = abs(end - slot.end) + _CUT_SHORT * max(0, min(slot.spoken_until, slot.end) - end)
        if moved and near and end + rules.gap not in near:  # moving clear of a cut is the second choice
            moved += 2 * rules.reach
        return broken + rules.ticks.ms(max(0, start + needed - end)), moved

    def fits(end: int) -> bool:
        gap = rules.least_gap if end == slot.end else rules.gap
        return end >= start + rules.flash and (following is None or end <= following - gap)

    if following is not None and following - rules.gap - start < rules.flash:
        return None
    if fits(slot.end) and cost(slot.end) == (0, 0):
        return (0, 0), slot.end
    # Either a gap closes or it opens; where both would do, the style is to close it.
    if following is not None and 0 < following - slot.end < rules.open_gap:
        closed = following - rules.gap
        if not cost(closed)[0]:
            return cost(closed), closed
    return min((cost(end), end) for end in _ends(slot, start, following, rules) if fits(end))


def _ends(slot: Slot, start: int, following: int | None, rules: Rules) -> Iterator[int]:
    """Each time at which some rule begins or ceases to be broken."""
    yield from (
        slot.end,
        start + rules.flash,
        start + rules.shortest,
        start + slot.reading,
        start + rules.longest,
    )
    if following is not None:
        yield from (following - rules.gap, following - rules.open_gap)
    last = start + max(rules.longest, slot.reading) + rules.reach
    for cut in rules.cuts_between(start, last):
        yield from (cut - rules.gap, cut - rules.reach, cut + rules.reach)
