"""What one subtitle file shows of a document: which lines, and in which spelling."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from jiboo.hokkien import to_poj
from jiboo.lines import fitted
from jiboo.rendering import HOKKIEN, MANDARIN, ROMAN

if TYPE_CHECKING:
    from jiboo.cue import Cue
    from jiboo.document import Document, Entry

FIELDS = {HOKKIEN: "text", ROMAN: "roman", MANDARIN: "translation"}  # of a cue

# For files' names. NAME.zh.srt would pass for the programme's own Mandarin, or even be it.
BILINGUAL = "nan-zh"
_ALONE = {HOKKIEN: "jiboo.nan", ROMAN: "jiboo.nan-Latn", MANDARIN: "jiboo.zh"}
TAGS = (BILINGUAL, *_ALONE.values())


class Style(NamedTuple):
    colour: str
    size: float


STYLES = {HOKKIEN: Style("FFFFFF", 1.0), ROMAN: Style("E6E6E6", 0.6), MANDARIN: Style("FFEE99", 0.85)}

# XML allows none of these, and no player draws them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\u2060\ufeff\ufffe\uffff]")


class Line(NamedTuple):
    kind: str
    text: str


class Caption(NamedTuple):
    entry: "Entry"
    start_ms: int
    end_ms: int
    lines: tuple[Line, ...]  # at least one, and none is blank

    @property
    def text(self) -> str:
        return "\n".join([line.text for line in self.lines])

    def text_of(self, kind: str) -> str:
        return "\n".join([line.text for line in self.lines if line.kind == kind])


@dataclass(frozen=True)
class View:
    lines: tuple[str, ...] = (HOKKIEN, MANDARIN)  # from the top
    poj: bool = False
    verbatim: bool = False

    @property
    def tag(self) -> str:
        if MANDARIN in self.lines:
            return BILINGUAL if len(self.lines) > 1 else _ALONE[MANDARIN]
        return _ALONE[HOKKIEN if HOKKIEN in self.lines else ROMAN]

    def language(self, kind: str) -> str:
        roman = "nan-Latn-pehoeji" if self.poj else "nan-Latn-tailo"
        return {HOKKIEN: "nan-Hant", ROMAN: roman, MANDARIN: "zh-Hant"}[kind]

    def text(self, cue: "Cue", kind: str) -> str:
        if kind == MANDARIN:
            return cue.translation
        verbatim = self.verbatim and cue.verbatim_text
        if kind == HOKKIEN:
            return cue.verbatim_text if verbatim else cue.text
        roman = cue.verbatim_roman if verbatim else cue.roman
        return to_poj(roman) if self.poj else roman

    def captions(self, document: "Document") -> list[Caption]:
        """In order of time, without the cues that have nothing to show here."""
        key = ("captions", self)
        if key not in document.memo:
            made = (self._caption(entry, document) for entry in document.entries)
            document.memo[key] = sorted((each for each in made if each.lines), key=lambda c: c.start_ms)
        captions: list[Caption] = document.memo[key]
        return captions

    def _caption(self, entry: "Entry", document: "Document") -> Caption:
        cue, profile = entry.cue, document.profile
        lines = [
            Line(kind, line)
            for kind in self.lines
            for line in map(str.strip, _UNPRINTABLE.sub("", self.text(cue, kind)).splitlines())
            if line
        ]
        counted = [line for line in lines if line.kind != ROMAN]
        if len(counted) == 1:  # so there may be room to break a long line
            at, (kind, text) = lines.index(counted[0]), counted[0]
            lines[at : at + 1] = [Line(kind, part) for part in fitted((text,), profile)]
        return Caption(entry, cue.start_ms, cue.end_ms, tuple(lines))
