"""The bad rows of a run's corpora, gathered so that all are named at once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from jiboo import atomic
from jiboo_trainer.corpora.utterance import Utterance
from jiboo_trainer.errors import TrainingError

# Any large corpus has a few bad rows. More than this is a mistake in how it was made or named.
TOLERANCE = 0.02
_MOST_SHOWN = 20


class Fault(NamedTuple):
    place: str
    cause: str
    rows: int = 1  # that it costs

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"


class Faults:
    """Give one to each `read_corpus` and to the `SoundBank`, which then leave bad rows out; then `settle`."""

    def __init__(self) -> None:
        self._found: defaultdict[str, dict[Fault, None]] = defaultdict(dict)
        self._rows: Counter[str] = Counter()
        self._tolerance: dict[str, float] = {}
        self._corpus_of: dict[Utterance, str] = {}
        self.notes: list[str] = []  # what the user should know, though nothing is wrong

    def __iter__(self) -> Iterator[Fault]:
        return iter(dict.fromkeys(fault for faults in self._found.values() for fault in faults))

    def register(self, corpus: str, good: list[Utterance], bad: list[Fault], tolerance: float) -> None:
        self._found[corpus].update(dict.fromkeys(bad))
        self._rows[corpus] = len(good) + sum(fault.rows for fault in bad)
        self._tolerance[corpus] = tolerance
        self._corpus_of.update(dict.fromkeys(good, corpus))

    def add(self, utterance: Utterance, cause: str) -> None:
        """A row that read well has turned out bad."""
        self._found[self._corpus_of.get(utterance, "")][Fault(utterance.place, cause)] = None

    def settle(self, say: Callable[[str], None] = lambda _: None, listing: Path | None = None) -> None:
        """Name the bad rows, and refuse a corpus that has too many. A long list goes whole to `listing`."""
        for note in dict.fromkeys(self.notes):
            say(note)
        lines = list(map(str, self))
        if listing and lines:
            atomic.write_all({listing: "\n".join([*lines, ""]).encode(errors="backslashreplace")})
            if len(lines) > _MOST_SHOWN:
                lines[_MOST_SHOWN:] = [f"and {len(lines) - _MOST_SHOWN:,} more; all are in {listing}"]
        elif listing:
            atomic.remove(listing)
        lost = {corpus: sum(fault.rows for fault in faults) for corpus, faults in self._found.items()}
        if refusals := [cause for corpus, rows in lost.items() if (cause := self._refusal(corpus, rows))]:
            error = TrainingError("; ".join(refusals) + f"; the first is {lines[0]}")
            for line in lines[1:]:
                error.add_note(line)
            raise error
        for corpus, rows in lost.items():
            if rows:
                say(f"{corpus}: leaving out {rows:,} of {self._rows[corpus]:,} rows, which are bad")
        for line in lines:
            say(line)

    def _refusal(self, corpus: str, lost: int) -> str | None:
        rows, tolerance = self._rows[corpus], self._tolerance.get(corpus, 0)
        if not lost or (lost <= tolerance * rows and lost < rows):
            return None
        if not rows:
            return f"{lost:,} of the clips cannot be used"
        limit = f", which is over its tolerance of {tolerance:g}" * (tolerance > 0 and lost < rows)
        return f"{corpus}: {lost:,} of {rows:,} rows are bad{limit}"
