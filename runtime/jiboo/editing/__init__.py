"""Editing subtitles, with no user interface of its own: open a `Session` and call its methods."""

from jiboo.editing.draft import MINE
from jiboo.editing.errors import Disagreement, EditError
from jiboo.editing.session import Session

__all__ = ["MINE", "Disagreement", "EditError", "Session"]
