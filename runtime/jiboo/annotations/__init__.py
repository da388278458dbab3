"""ELAN and Praat files: read as tiers, shown as cues, and written back with only the corrections."""

from collections.abc import Iterable, Mapping
from typing import Any

SUFFIXES = (".eaf", ".textgrid")
ARCHIVE = "archive"  # in a document: the ELAN or Praat file that its cues come from, whole
RECORD = "record"  # in a document: its cues are stretches of speech, and keep to no house style
KEY = "annotations"  # in a cue: the id of the one that it stands for, and of any that were merged into it


def keys_of(fields: Mapping[str, Any]) -> list[str]:
    return str(fields.get(KEY, "")).split()


def linked(keys: Iterable[str]) -> dict[str, str]:
    """The fields of a cue that stands for these."""
    return {KEY: joined} if (joined := " ".join(keys)) else {}
