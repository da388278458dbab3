"""What one subtitle file shows of a document: which lines, and in which spelling."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

from jiboo.direction import directed, undirected
from jiboo.hokkien import to_poj
from jiboo.languages import Language, Languages
from jiboo.lines import fitted
from jiboo.rendering import FIELDS as FIELDS
from jiboo.rendering import HOKKIEN, LINES, MANDARIN, ROMAN

if TYPE_CHECKING:
    from jiboo.cue import Cue
    from jiboo.document import Document, Entry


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

    @property
    def speaker(self) -> str:
        """On one line."""
        return " ".join(_UNPRINTABLE.sub("", self.entry.speaker).split())

    def text_of(self, kind: str) -> str:
        return "\n".join([line.text for line in self.lines if line.kind == kind])


@dataclass(frozen=True)
class View:
    lines: tuple[str, ...] = (HOKKIEN, MANDARIN)  # from the top
    poj: bool = False
    verbatim: bool = False
    languages: Languages = field(default_factory=Languages)

    def within(self, languages: Languages) -> Self:
        """With only the lines that these languages have, or else the spoken one."""
        has = {HOKKIEN: True, ROMAN: languages.spoken.romanised, MANDARIN: bool(languages.translation)}
        lines = tuple(line for line in self.lines if has[line]) or (HOKKIEN,)
        poj = self.poj and ROMAN in lines and languages.spoken.is_hokkien
        return replace(self, lines=lines, poj=poj, languages=languages)

    @property
    def is_bilingual(self) -> bool:
        return MANDARIN in self.lines and len(self.lines) > 1

    @property
    def tag(self) -> str:
        """For a file's name. NAME.zh.srt would pass for the programme's own Mandarin, or even be it."""
        spoken = self.languages.spoken
        if MANDARIN in self.lines:
            return self.languages.both_tag if self.is_bilingual else f"jiboo.{self.written(MANDARIN).primary}"
        if HOKKIEN not in self.lines:
            return f"jiboo.{spoken.primary}-Latn"
        return f"jiboo.{spoken.primary}" if spoken.is_hokkien else spoken.code

    def written(self, kind: str) -> Language:
        """How one kind of line is written."""
        spoken = self.languages.spoken
        if kind != ROMAN:
            return (kind == MANDARIN and self.languages.translation) or spoken
        if not spoken.is_hokkien:
            return Language(f"{spoken.primary}-Latn", "Romanised")
        return Language("nan-Latn-pehoeji", "POJ") if self.poj else Language("nan-Latn-tailo", "Tâi-lô")

    def language(self, kind: str) -> str:
        return self.written(kind).code

    def name(self, kind: str) -> str:
        """Of one kind of line, in styles and records."""
        return kind if self.languages.spoken.is_hokkien else FIELDS[kind]

    @cached_property
    def right_to_left(self) -> frozenset[str]:
        """The kinds of line that run that way."""
        return frozenset(kind for kind in self.lines if self.written(kind).right_to_left)

    def directed(self, line: Line) -> str:
        """With its direction marked, if any line of the file runs from right to left."""
        return directed(line.text, line.kind in self.right_to_left) if self.right_to_left else line.text

    def text(self, cue: "Cue", kind: str) -> str:
        if kind == MANDARIN:
            return cue.translation
        verbatim = self.verbatim and cue.verbatim_text
        if kind == HOKKIEN:
            return cue.verbatim_text if verbatim else cue.text
        roman = cue.verbatim_roman if verbatim else cue.roman
        return to_poj(roman) if self.poj else roman

    def shown(self, cue: "Cue") -> list[Line]:
        """Its text of each kind. One that is its own translation stands once, in the translation's words."""
        once = cue.is_own_translation and cue.translation and MANDARIN in self.lines
        kinds = (kind for kind in self.lines if not (once and kind == HOKKIEN))
        return [Line(kind, text) for kind in kinds if (text := self.text(cue, kind))]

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
            for kind, text in self.shown(cue)
            for line in map(undirected, _UNPRINTABLE.sub("", text).splitlines())
            if line
        ]
        counted = [line for line in lines if line.kind != ROMAN]
        if len(counted) == 1:  # so there may be room to break a long line
            at, (kind, text) = lines.index(counted[0]), counted[0]
            lines[at : at + 1] = [Line(kind, part) for part in fitted((text,), profile)]
        return Caption(entry, cue.start_ms, cue.end_ms, tuple(lines))


def tags(languages: Languages) -> dict[str, View]:
    """Each tag that a file in these languages may have, with the usual view behind it."""
    views = (View(lines).within(languages) for lines in [(HOKKIEN, MANDARIN), *((line,) for line in LINES)])
    return {view.tag: view for view in views}


TAGS = tuple(tags(Languages()))
BILINGUAL = Languages().both_tag
