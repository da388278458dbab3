"""The bad rows of a run's corpora, gathered so that all are named at once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from jiboo import atomic
from jiboo.errors import JibooError
from jiboo_trainer.corpora.utterance import Utterance
from jiboo_trainer.errors import TrainingError

# Any large corpus has a few bad rows. More than this is a mistake in how it was made or named.
TOLERANCE = 0.02
_MOST_SHOWN = 20


class Fault(NamedTuple):
    place: str
    cause: str

    @classmethod
    def of(cls, error: JibooError, path: Path) -> "Fault":
        """The error may name `path`, or a file that goes with it."""
        return cls(str(path), str(error).removeprefix(f"{path}: "))

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"


class Lack(Fault):
    """An episode has nothing of what is wanted, though it is sound."""


class Note(str):
    """What the user should know, though nothing is wrong."""


Findings = Iterator[Utterance | Fault | Note]  # what each reader gives


class Faults:
    """Give one to each `read_corpus` and to the `SoundBank`, which then leave bad rows out; then `settle`."""

    def __init__(self) -> None:
        self._found: defaultdict[str, dict[Fault, None]] = defaultdict(dict)
        self._rows: Counter[str] = Counter()
        self._tolerance: dict[str, float] = {}
        self._corpus_of: dict[Utterance, str] = {}
        self.heard: set[Utterance] = set()  # whose sound has been checked
        self._said: set[str] = set()
        self.notes: list[str] = []

    def __iter__(self) -> Iterator[Fault]:
        return iter(dict.fromkeys(fault for faults in self._found.values() for fault in faults))

    def register(self, corpus: str, good: list[Utterance], bad: list[Fault], tolerance: float) -> None:
        self._found[corpus].update(dict.fromkeys(bad))
        self._rows[corpus] = len(good) + len(bad)
        self._tolerance[corpus] = tolerance
        self._corpus_of.update(dict.fromkeys(good, corpus))

    def add(self, utterance: Utterance, cause: str) -> None:
        """A row that read well has turned out bad."""
        self._found[self._corpus_of.get(utterance, "")][Fault(utterance.place, cause)] = None

    def unheard_if_refused(self) -> list[Utterance]:
        """The rows whose sound has not been checked, if `settle` is going to refuse anyway."""
        refused = any(self._refusal(corpus, len(faults)) for corpus, faults in self._found.items() if faults)
        return [each for each in self._corpus_of if each not in self.heard] if refused else []

    def settle(self, say: Callable[[str], None] = lambda _: None, listing: Path | None = None) -> None:
        """Name the bad rows, and refuse a corpus that has too many. A long list goes whole to `listing`.

        Nothing is said twice, however often this is called.
        """
        every = list(map(str, self))
        if listing and every:
            atomic.write_all({listing: "\n".join([*every, ""]).encode(errors="backslashreplace")})
        elif listing:
            atomic.remove(listing)
        lost = {corpus: len(faults) for corpus, faults in self._found.items() if faults}
        refusals = [cause for corpus, rows in lost.items() if (cause := self._refusal(corpus, rows))]
        lines = [line for line in every if refusals or line not in self._said]
        if listing and len(lines) > _MOST_SHOWN:
            lines[_MOST_SHOWN:] = [f"and {len(lines) - _MOST_SHOWN:,} more; all are in {listing}"]
        if refusals:
            unheard = len(self.unheard_if_refused())
            later = [f"the sound of {unheard:,} other rows has not been checked yet"] * bool(unheard)
            raise TrainingError.naming([*lines, *later, *refusals])
        totals = [
            f"{name}: leaving out {n:,} of {self._rows[name]:,} rows as bad" for name, n in lost.items()
        ]
        for line in dict.fromkeys([*lines, *totals, *self.notes]):
            if line not in self._said:
                say(line)
        self._said.update(every, totals, self.notes)

    def _refusal(self, corpus: str, lost: int) -> str | None:
        rows, tolerance = self._rows[corpus], self._tolerance.get(corpus, 0)
        if lost <= tolerance * rows and lost < rows:
            return None
        if not rows:
            return f"{lost:,} of the clips cannot be used"
        advice = f"; mend them, or leave them out with a higher `tolerance` than {tolerance:g} in the recipe"
        return f"{corpus}: {lost:,} of {rows:,} rows are bad" + advice * (tolerance > 0 and lost < rows)
