"""What the compiled CTC beam searches share: the beam, and how paths are merged and dropped.

A path is a record with at least the fields of PATH. Two with one `state` and `unit` have the same future, so
only the better is kept. A negative state is inside a term of the glossary, and may yet come to nothing.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

from jiboo import ngram

NEVER = -1e30
UNWRITTEN = -2
_SLOTS = 4096  # more than the paths that one step can usefully hold

PATH: list[tuple[str, Any]] = [
    ("blank", np.float64),  # the score of its alignments that end in a blank
    ("held", np.float64),  # and of those that end in `unit`
    ("unit", np.int64),  # the last one heard
    ("state", np.int64),
    ("spelling", np.int64),  # a hash of its entries
    ("link", np.int64),
    ("entry", np.int64),  # written at this step, and not yet linked
    ("rival", np.int64),  # the last path of another spelling that it beat, or 0
]

# A path that lost to one with the same future. The first record only counts the others, in its `before`.
RIVAL = np.dtype(
    [("before", np.int32), ("link", np.int32), ("entry", np.int32), ("step", np.int32), ("lag", np.float32)]
)
_MOST_LAG = 8.0


class Room(NamedTuple):
    beam: Any  # best first
    paths: Any  # all that the beam can become at one step
    slots: Any  # a hash table of those
    tops: Any  # and their best scores, as many as the beam holds
    prices: Any  # whatever a search wants to work out only once at each step
    links: Any
    rivals: Any

    @classmethod
    def of(
        cls,
        path: np.dtype[Any],
        link: np.dtype[Any],
        width: int,
        steps: int,
        prices: Any = None,
        rivals: int = 0,
    ) -> Self:
        """The first of its beam is the path that has written nothing. It notes that many `rivals` at most."""
        beam = np.zeros(width, path)
        beam["held"], beam["link"], beam["entry"] = NEVER, -1, UNWRITTEN
        paths, slots = np.empty(_SLOTS // 2, path), np.full((_SLOTS, 2), -1, np.int32)
        links = np.empty(steps * width, link)
        return cls(beam, paths, slots, np.empty(width), prices, links, np.zeros(1 + rivals, RIVAL))

    def trail(self, last: int) -> NDArray[Any]:
        """The links that lead to this one, in order."""
        order = []
        while last >= 0:
            order.append(last)
            last = self.links["before"][last]
        links: NDArray[Any] = self.links[order[::-1]]
        return links


_Function = TypeVar("_Function", bound=Callable[..., object])


def compiled(**options: Any) -> Callable[[_Function], _Function]:
    """Nothing here allocates, so reference counts are left out."""
    decorator: Any = njit(cache=True, nogil=True, **{"_nrt": False, "no_cfunc_wrapper": True, **options})
    return cast(Callable[[_Function], _Function], decorator)


inner = compiled(no_cpython_wrapper=True)  # for functions that Python never calls


@inner
def log_add(a: float, b: float) -> float:
    high, low = max(a, b), min(a, b)
    return high if high - low > 12 else high + math.log1p(math.exp(low - high))


@inner
def score_of(path: Any) -> float:
    score: float = max(path.blank, path.held)
    return score


@inner
def advance(model: ngram.Ngram, state: int, token: int) -> tuple[float, int]:
    """Compiled once, where `ngram.advance` would be compiled into each caller."""
    return ngram.advance(model, state, token)


@inner
def branch(paths: Any, count: int, path: Any, blank: float, held: float) -> Any:
    """A copy of `path` with new scores, ready to be offered."""
    paths[count] = path
    new = paths[count]
    new.blank, new.held = blank, held
    return new


@inner
def note_rival(room: Room, winner: Any, loser: Any, lag: float, step: int) -> None:
    number = room.rivals[0].before + 1
    if lag < _MOST_LAG and number < len(room.rivals):
        rival = room.rivals[number]
        rival.before, rival.link, rival.entry = winner.rival, loser.link, loser.entry
        rival.step, rival.lag = step, lag
        winner.rival = room.rivals[0].before = number


@inner
def offer(room: Room, count: int, step: int) -> int:
    """Merge `paths[count]` with the path that has the same future, or keep it. Returns the new count."""
    paths, slots, tops = room.paths, room.slots, room.tops
    new = paths[count]
    # A path inside a term may yet come to nothing, so it never raises the bar for the others.
    score = score_of(new) if new.state >= 0 else NEVER
    slot = (new.state * 101 + new.unit) * 40503 >> 3 & (_SLOTS - 1)
    while slots[slot, 0] == step:
        old = paths[slots[slot, 1]]
        if old.state == new.state and old.unit == new.unit:
            lead = score_of(new) - score_of(old)
            if old.spelling == new.spelling:
                old.blank = new.blank = log_add(old.blank, new.blank)
                old.held = new.held = log_add(old.held, new.held)
            elif lead > 0:
                note_rival(room, new, old, lead, step)
            else:
                note_rival(room, old, new, -lead, step)
            if lead > 0:
                paths[slots[slot, 1]] = new
            tops[0] = max(tops[0], score)
            return count
        slot = (slot + 1) & (_SLOTS - 1)
    if count == len(paths) - 1:
        return count
    slots[slot, 0], slots[slot, 1] = step, count
    at = len(tops) - 1
    if score > tops[at]:
        while at and tops[at - 1] < score:
            tops[at] = tops[at - 1]
            at -= 1
        tops[at] = score
    return count + 1


@inner
def bar_of(room: Room, margin: float) -> float:
    """What a path must score to have a place in the next beam."""
    bar: float = max(room.tops[0] - margin, room.tops[-1])
    return bar


@inner
def keep_best(paths: Any, count: int, beam: Any, floor: float) -> int:
    """Fill the beam, by insertion, and return its width."""
    width = ordinary = 0
    for index in range(count):
        path = paths[index]
        score = score_of(path)
        if score < floor or score <= NEVER:
            continue
        at = width
        if width == len(beam):
            at -= 1
            # A path inside a term gives way to the only one that is not, whatever their scores.
            if ordinary == 1 and beam[at].state >= 0 and path.state < 0:
                continue
            if score <= score_of(beam[at]) and (ordinary or path.state < 0):
                continue
            ordinary -= beam[at].state >= 0
        width, ordinary = at + 1, ordinary + (path.state >= 0)
        while at and score_of(beam[at - 1]) < score:
            beam[at] = beam[at - 1]
            at -= 1
        beam[at] = path
    return width
