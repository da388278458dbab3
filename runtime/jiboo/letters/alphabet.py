"""The units that a letter model writes."""

from collections.abc import Iterable, Sequence

import numpy as np
import regex

from jiboo.recogniser import Floats

BLANK = 0
GAP = " "
ANY = -1  # in place of a letter that the alphabet lacks

_LANGUAGE_TOKEN = regex.compile(r"<.+>")
_MARKS = regex.compile(r"\p{M}+")
_FLOOR = -50.0  # so that no sum of log probabilities is infinite


class Alphabet:
    def __init__(self, units: Sequence[str]) -> None:
        """Raises ValueError with the cause."""
        if len(units) < 2 or units[0] != "" or not all(isinstance(unit, str) for unit in units):
            raise ValueError("an alphabet is a list of letters that starts with the blank")
        if len(set(units)) < len(units):
            raise ValueError("the alphabet has a letter twice")
        self.units = tuple(units)
        self._unwritten = [number for number, unit in enumerate(units) if _LANGUAGE_TOKEN.fullmatch(unit)]
        self._numbers = {unit: at for at, unit in enumerate(units) if at and at not in self._unwritten}
        self.gap = self._numbers.get(GAP, ANY)
        self._marks = {number for number, unit in enumerate(units) if _MARKS.fullmatch(unit)}
        longer = sorted((unit for unit in self._numbers if len(unit) > 1), key=len, reverse=True)
        self._unit = regex.compile("|".join([*map(regex.escape, longer), "."]), regex.DOTALL)

    def __len__(self) -> int:
        return len(self.units)

    def split(self, text: str) -> list[str]:
        """Into units, whether or not the alphabet has them."""
        return self._unit.findall(text)

    def number(self, unit: str) -> int:
        return self._numbers.get(unit, ANY)

    def spell(self, text: str) -> list[int]:
        return [self.number(unit) for unit in self.split(text)]

    def write(self, numbers: Iterable[int]) -> str:
        return "".join(self.units[number] for number in numbers)

    def without_bare_marks(self, numbers: Iterable[int]) -> list[int]:
        """A vowel sign or tone mark that begins a word has no letter to stand on, and cannot be drawn."""
        kept: list[int] = []
        for number in numbers:
            if number not in self._marks or (kept and kept[-1] != self.gap):
                kept.append(number)
        return kept

    def written(self, log_probs: Floats) -> Floats:
        """[steps, units] log probabilities, in which a language token is one more way to write nothing."""
        if log_probs.ndim != 2 or log_probs.shape[1] != len(self):
            raise ValueError(f"the model's output has the shape {log_probs.shape}, for {len(self)} letters")
        scores: Floats = np.fmax(np.ascontiguousarray(log_probs, np.float32), np.float32(_FLOOR))
        if self._unwritten:
            scores[:, BLANK] = np.logaddexp.reduce(scores[:, [BLANK, *self._unwritten]], axis=1)
            scores[:, self._unwritten] = 2 * _FLOOR
        return scores
