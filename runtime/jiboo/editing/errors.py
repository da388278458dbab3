"""Why an edit was not made, or not saved."""

from collections.abc import Sequence
from pathlib import Path

from jiboo.errors import JibooError, OutputError


class NoSubtitlesError(OutputError):
    """The video has nothing to edit."""


class EditError(JibooError):
    """An edit that makes no sense. Nothing was changed. Its message is a constant, for translating."""


class Disagreement(JibooError):
    """Someone else changed the same cues in one of `files`. Nothing is written until a side is chosen."""

    def __init__(self, files: Sequence[Path], conflicts: Sequence[str]) -> None:
        super().__init__(f"{files[0]}: someone else changed the same cues; choose which to keep")
        self.files, self.conflicts = files, conflicts
