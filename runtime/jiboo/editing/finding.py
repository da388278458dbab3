"""Cues that have some text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from jiboo.cue import Cue
from jiboo.document import Entry

FIELDS = ("text", "roman", "translation")

_UNTYPED = re.compile("[\u0300-\u036f]")


def matches(entries: Iterable[Entry], query: str) -> list[int]:
    """The indexes of the cues with it in a line or as their speaker, whatever its case, tones and hyphens."""
    wanted = _loose(query).strip()
    return [
        index
        for index, entry in enumerate(entries)
        for cue in [entry.cue]
        if wanted and wanted in _loose(f"{cue.text}\n{cue.roman}\n{cue.translation}\n{entry.speaker}")
    ]


def replacements(cue: Cue, old: str, new: str, fields: Sequence[str] = FIELDS) -> dict[str, str]:
    """The fields that have exactly `old`, with `new` in its place."""
    old, new = unicodedata.normalize("NFC", old), unicodedata.normalize("NFC", new)
    # Not where a tone mark follows: tsia is no part of tsia̍h.
    pattern, changed = re.compile(f"{re.escape(old)}(?!{_UNTYPED.pattern})"), {}
    for name in fields if old and old != new else ():
        text, count = pattern.subn(lambda _: new, unicodedata.normalize("NFC", getattr(cue, name)))
        if count:
            changed[name] = text.strip()
    return changed


def _loose(text: str) -> str:
    return (
        _UNTYPED.sub("", unicodedata.normalize("NFD", text)).casefold().replace("--", " ").replace("-", " ")
    )
