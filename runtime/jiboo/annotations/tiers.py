"""What ELAN and Praat files have in common: tiers of annotations, some of which depend on others."""

from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from operator import attrgetter

from jiboo.errors import JibooError

LATEST_MS = 1000 * 3_600_000 - 1

by_start = attrgetter("start_ms")


class AnnotationError(JibooError):
    """An ELAN or Praat file cannot be read."""


class Kind(Enum):
    """Those that depend on another tier go by ELAN's names."""

    FREE = "free"
    POINTS = "points"
    INCLUDED = "Included_In"
    TILED = "Time_Subdivision"
    ASSOCIATED = "Symbolic_Association"
    LISTED = "Symbolic_Subdivision"

    @property
    def is_timed(self) -> bool:
        return self not in (Kind.ASSOCIATED, Kind.LISTED)


@dataclass(eq=False)
class Tier:
    name: str
    speaker: str = ""
    kind: Kind = Kind.FREE
    parent: "Tier | None" = None
    like: "Tier | None" = None  # for a new tier: the one whose type and other properties it takes
    language: str = ""
    annotations: list["Annotation"] = field(default_factory=list, repr=False)

    def add(self, start_ms: int, end_ms: int, text: str, parent: "Annotation | None" = None) -> "Annotation":
        new = Annotation(self, start_ms, end_ms, text)
        insort(self.annotations, new, key=by_start)
        new.attach(parent)
        return new


@dataclass(eq=False, slots=True)
class Annotation:
    """One without times of its own has its share of its parent's."""

    tier: Tier
    start_ms: int
    end_ms: int
    text: str
    id: str = ""  # empty for a new one
    parent: "Annotation | None" = field(default=None, repr=False)
    children: list["Annotation"] = field(default_factory=list, repr=False)

    @property
    def middle_ms(self) -> float:
        return (self.start_ms + self.end_ms) / 2

    def holds(self, ms: float) -> bool:
        return self.start_ms <= ms < self.end_ms

    def on(self, tier: Tier) -> list["Annotation"]:
        """Its children there."""
        return sorted((child for child in self.children if child.tier is tier), key=by_start)

    def family(self) -> Iterator["Annotation"]:
        """Itself and all that depend on it, parents first."""
        yield self
        for child in self.children:
            yield from child.family()

    def attach(self, parent: "Annotation | None") -> None:
        if self.parent:
            self.parent.children.remove(self)
        self.parent = parent
        if parent:
            parent.children.append(self)

    def move(self, tier: Tier) -> None:
        self.tier.annotations.remove(self)
        self.tier = tier
        insort(tier.annotations, self, key=by_start)

    def remove(self) -> None:
        self.attach(None)
        for each in self.family():
            each.tier.annotations.remove(each)


class Timeline:
    """Annotations that do not overlap, looked up by time."""

    def __init__(self, annotations: Iterable[Annotation]) -> None:
        self._sorted = sorted(annotations, key=by_start)

    def add(self, annotation: Annotation) -> None:
        insort(self._sorted, annotation, key=by_start)

    def at(self, ms: float) -> Annotation | None:
        at = bisect_right(self._sorted, ms, key=by_start)
        return self._sorted[at - 1] if at and self._sorted[at - 1].holds(ms) else None

    def during(self, start_ms: int, end_ms: int) -> list[Annotation]:
        first = max(0, bisect_right(self._sorted, start_ms, key=by_start) - 1)
        near = self._sorted[first : bisect_left(self._sorted, end_ms, key=by_start)]
        return [each for each in near if each.end_ms > start_ms]


class AnnotationFile(ABC):
    """Its tiers may be changed. `to_text`, called once, gives the file with those changes and no others."""

    format: str
    has_hierarchy: bool

    def __init__(self) -> None:
        self.tiers: list[Tier] = []
        self.links: list[tuple[str, int]] = []  # to recordings, each with the time in it of the file's zero
        self.heirs: dict[str, Annotation] = {}  # by the id of an annotation that was merged into it

    @abstractmethod
    def to_text(self) -> str: ...

    def add(self, tier: Tier) -> Tier:
        """It gets a number if its name is taken."""
        taken, (base, at, speaker) = {each.name for each in self.tiers}, tier.name.partition("@")
        names = (tier.name, *(f"{base} {n}{at}{speaker}" for n in range(2, len(taken) + 3)))
        tier.name = next(name for name in names if name not in taken)
        self.tiers.append(tier)
        return tier


def shares(start_ms: int, end_ms: int, count: int) -> list[int]:
    """The edges of so many equal parts."""
    return [start_ms + (end_ms - start_ms) * n // count for n in range(count + 1)]


def lanes(annotations: Sequence[Annotation]) -> list[list[Annotation]]:
    """The fewest rows in which none overlaps another; at least one."""
    rows: list[list[Annotation]] = [[]]
    for each in sorted(annotations, key=by_start):
        row = next((row for row in rows if not row or row[-1].end_ms <= each.start_ms), None)
        if row is None:
            rows.append(row := [])
        row.append(each)
    return rows
