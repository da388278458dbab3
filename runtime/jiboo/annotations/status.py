"""The note beside a turn that says who wrote it: a person, a model or a dictionary."""

import re
import zlib
from typing import NamedTuple, Self

from jiboo.provenance import DICTIONARY_TONES, EDITED_TONES

BLANK, DRAFT, WRITTEN, REVIEWED = "to be transcribed", "model draft, not reviewed", "transcribed", "reviewed"
MACHINE_TRANSLATION = "machine translation"

_DRAFT = re.compile(rf"{DRAFT}(?: #([0-9a-f]{{4}}))?")
_OURS = (BLANK, WRITTEN, REVIEWED, DICTIONARY_TONES, EDITED_TONES, MACHINE_TRANSLATION)


class Status(NamedTuple):
    state: str = WRITTEN
    tones: str = ""
    is_machine_translated: bool = False

    @classmethod
    def read(cls, note: str, text: str) -> Self:
        """A draft's note has a sum of its text, so one that was corrected in ELAN or Praat is no draft."""
        parts = [part.lower() for part in _parts(note)]
        is_draft = any(found[1] in (None, _sum(text)) for found in map(_DRAFT.fullmatch, parts) if found)
        return cls(
            BLANK if not text else REVIEWED if REVIEWED in parts else DRAFT if is_draft else WRITTEN,
            next((part for part in parts if part in (DICTIONARY_TONES, EDITED_TONES)), ""),
            MACHINE_TRANSLATION in parts,
        )

    @property
    def is_a_warning(self) -> bool:
        """Whether even a file that has no notes must be given this one."""
        return self.state == DRAFT or bool(self.tones) or self.is_machine_translated

    def note(self, text: str, old: str) -> str:
        """Whatever else a person wrote in the `old` one stays."""
        state = f"{DRAFT} #{_sum(text)}" if self.state == DRAFT else self.state
        theirs = (part for part in _parts(old) if not (part.lower() in _OURS or _DRAFT.fullmatch(part)))
        return "; ".join(
            filter(None, [state, self.tones, MACHINE_TRANSLATION * self.is_machine_translated, *theirs])
        )


def _parts(note: str) -> list[str]:
    return [part.strip() for part in note.split(";")]


def _sum(text: str) -> str:
    return f"{zlib.crc32(''.join(text.split()).encode()) & 0xFFFF:04x}"
