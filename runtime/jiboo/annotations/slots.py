"""The time slots of an ELAN file, which annotations share and which need not have a time."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from itertools import count, pairwise

from jiboo.annotations.markup import Node
from jiboo.annotations.tiers import LATEST_MS, shares


class Slots:
    def __init__(self, order: Node) -> None:
        """Raises ValueError."""
        self._order = order
        self._stated = {node.get("TIME_SLOT_ID"): _time(node) for node in order.all("TIME_SLOT")}
        self._ms = {name: ms for name, ms in self._stated.items() if ms is not None}  # with the estimates
        self._by_order: dict[str, int] = {}
        self._new: list[tuple[int, bool, str]] = []
        names = (f"ts{number}" for number in count(len(self._stated) + 1))
        self._unused = (name for name in names if name not in self._stated)

    def is_unaligned(self, name: str) -> bool:
        return self._stated.get(name, 0) is None

    def times(self, edges: Sequence[tuple[str, str]]) -> list[tuple[int, int]]:
        """Of one tier's annotations. As in ELAN, a run of unaligned ones shares its time equally."""
        following = {start: end for start, end in edges if end not in self._ms or start not in self._ms}
        for first in [name for name in following if name in self._ms]:
            chain = [first, following.pop(first)]
            while chain[-1] not in self._ms and chain[-1] in following:
                chain.append(following.pop(chain[-1]))
            if chain[-1] in self._ms:
                estimates = shares(self._ms[first], self._ms[chain[-1]], len(chain) - 1)
                self._ms.update(zip(chain, estimates, strict=True))
        return [(self._time_of(start), self._time_of(end)) for start, end in edges]

    def _time_of(self, name: str) -> int:
        if name in self._ms:
            return self._ms[name]
        if name not in self._stated:
            raise ValueError(f"has an annotation at the time slot '{name}', which it lacks")
        if not self._by_order:  # all that is known of such a slot is its place among the others
            names = list(self._stated)
            known = [(at, ms) for at, ms in enumerate(self._stated.values()) if ms is not None]
            ends = [(-1, 0), *known, (len(names), known[-1][1] if known else 0)]
            for (first, start_ms), (last, end_ms) in pairwise(ends):
                inner = shares(start_ms, max(start_ms, end_ms), last - first)[1:]
                self._by_order.update(zip(names[first + 1 : last], inner, strict=False))
        return self._by_order[name]

    def add(self, ms: int, is_start: bool) -> str:
        self._new.append((ms, is_start, name := next(self._unused)))
        return name

    def write(self, unused: Collection[str]) -> None:
        """A new start goes before the unaligned slots around its time, and a new end after them."""
        kept = [node for node in self._order.children if node.get("TIME_SLOT_ID") not in unused]
        places = [at for at, node in enumerate(kept) if node.get("TIME_VALUE")]
        times = [int(kept[at].get("TIME_VALUE")) for at in places]
        ranked = [((at, 1, 0), node) for at, node in enumerate(kept)]
        for ms, is_start, name in self._new:
            if is_start:
                at = places[after - 1] + 1 if (after := bisect_right(times, ms)) else 0
            else:
                at = places[before] if (before := bisect_left(times, ms)) < len(times) else len(kept)
            ranked.append(((at, 0, ms), Node.new("TIME_SLOT", {"TIME_SLOT_ID": name, "TIME_VALUE": str(ms)})))
        self._order.children = [node for _, node in sorted(ranked, key=lambda pair: pair[0])]


def _time(slot: Node) -> int | None:
    if not (value := slot.get("TIME_VALUE")):
        return None
    if not re.fullmatch(r"\s*\+?\d{1,15}\s*", value) or int(value) > LATEST_MS:
        raise ValueError(f"gives the time slot {slot.get('TIME_SLOT_ID')} the time '{value[:20]}'")
    return int(value)
