"""Failures of training that a user can act on."""

from collections.abc import Sequence
from typing import Self

from jiboo.errors import JibooError


class TrainingError(JibooError):
    """A recipe, its data or its run cannot be used."""

    @classmethod
    def naming(cls, lines: Sequence[str]) -> Self:
        """The first line is the message. The command prints the others below it, as a traceback does."""
        error = cls(lines[0])
        for line in lines[1:]:
            error.add_note(line)
        return error
