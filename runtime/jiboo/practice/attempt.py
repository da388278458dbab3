"""What is told of one attempt at a sentence, and of many."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NamedTuple

VERSION = 1
PARTS = ("initial", "final", "tone")

Status = Literal["right", "wrong", "skipped", "unclear", "unknown"]
Outcome = Literal["marked", "silence", "other_speech"]


@dataclass(frozen=True)
class Part:
    """An initial, which may be empty, a final, or a tone's number."""

    expected: str
    heard: str

    @property
    def is_right(self) -> bool:
        return self.expected == self.heard


@dataclass(frozen=True)
class Mark:
    text: str  # as the sentence has it
    status: Status
    roman: str = ""  # the reading that it was held to
    is_regional: bool = False  # that reading is not the first
    initial: Part | None = None
    final: Part | None = None
    tone: Part | None = None  # as spoken, after sandhi
    start_ms: int | None = None
    end_ms: int | None = None

    def parts(self) -> Iterator[tuple[str, Part]]:
        """Those that were judged."""
        return ((name, part) for name in PARTS if (part := getattr(self, name)))


@dataclass(frozen=True)
class Attempt:
    sentence: str
    outcome: Outcome
    heard: str = ""  # in Tâi-lô without tones, with no regard to the sentence
    syllables: tuple[Mark, ...] = ()  # none unless it was marked
    judges_tone: bool = False
    notes: tuple[str, ...] = ()

    def fields(self) -> dict[str, Any]:
        return {"version": VERSION, **asdict(self)}


class Habit(NamedTuple):
    part: str
    expected: str
    heard: str
    times: int
    chances: int  # how often the expected sound was judged


@dataclass
class Summary:
    attempts: int = 0
    counts: Counter[tuple[str, str, str]] = field(default_factory=Counter)  # by part, expected and heard

    @classmethod
    def of(cls, attempts: Iterable[Attempt]) -> "Summary":
        marked = [attempt for attempt in attempts if attempt.outcome == "marked"]
        parts = (each for attempt in marked for mark in attempt.syllables for each in mark.parts())
        return cls(len(marked), Counter((name, part.expected, part.heard) for name, part in parts))

    def habits(self) -> list[Habit]:
        """Mistakes that were made more than once, the commonest first."""
        chances = Counter[tuple[str, str]]()
        for (part, expected, _), times in self.counts.items():
            chances[part, expected] += times
        found = [
            Habit(part, expected, heard, times, chances[part, expected])
            for (part, expected, heard), times in self.counts.items()
            if expected != heard and times > 1
        ]
        return sorted(found, key=lambda habit: (-habit.times, habit.chances, habit))

    def fields(self) -> dict[str, Any]:
        habits = [habit._asdict() for habit in self.habits()]
        return {"version": VERSION, "attempts": self.attempts, "habits": habits}
