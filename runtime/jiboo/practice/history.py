"""A learner's record: counts of sounds, with no audio, sentence or date, that only its owner can read.

Each attempt appends one line of JSON, so two at once lose nothing and a damaged line costs only itself.
"""

import json
import os
from collections import Counter
from pathlib import Path

from jiboo import atomic, folders, store
from jiboo.errors import OutputError, UsageError
from jiboo.practice.attempt import PARTS, VERSION, Attempt, Summary

DEFAULT_LEARNER = "default"


class History:
    def __init__(self, learner: str = DEFAULT_LEARNER) -> None:
        if not store.is_name(learner):
            raise UsageError(
                f"a learner's name is up to 80 letters, digits and hyphens, not {learner[:90]!r}"
            )
        self.path: Path = folders.home() / "practice" / f"{learner.casefold()}.jsonl"
        self.damaged = 0  # lines that `summary` last passed over

    def add(self, attempt: Attempt) -> None:
        """An attempt that was not marked leaves no trace."""
        if not (counts := Summary.of([attempt]).counts):
            return
        line = json.dumps({"version": VERSION, "counts": [[*key, n] for key, n in sorted(counts.items())]})
        with atomic.writing(self.path):
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with open(self.path, "ab", 0, opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(f"\n{line}".encode())  # which also ends a line that a crash cut short

    def summary(self) -> Summary:
        summary, self.damaged = Summary(), 0
        try:
            lines = self.path.read_text("utf-8-sig", "replace").splitlines()
        except FileNotFoundError:
            return summary
        except OSError as error:
            raise OutputError(f"{self.path}: cannot be read ({error.strerror})") from error
        for line in filter(str.strip, lines):
            try:
                summary.counts += self._counts(line)
                summary.attempts += 1
            except (ValueError, TypeError, KeyError, RecursionError):
                self.damaged += 1
        return summary

    def forget(self) -> None:
        try:
            self.path.unlink(missing_ok=True)
        except OSError as error:
            raise OutputError(f"{self.path}: cannot be deleted ({error.strerror})") from error

    def _counts(self, line: str) -> Counter[tuple[str, str, str]]:
        fields, counts = json.loads(line), Counter[tuple[str, str, str]]()
        if fields["version"] > VERSION:
            raise OutputError(f"{self.path}: is from a newer release; upgrade Jiboo to read it")
        for part, expected, heard, times in fields["counts"]:
            if part not in PARTS or (type(expected), type(heard), type(times)) != (str, str, int):
                raise TypeError
            counts[part, expected, heard] += times
        return counts
