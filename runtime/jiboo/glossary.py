"""A production's names and terms, with their readings and their Mandarin."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple, Self

import regex

from jiboo import textfile
from jiboo.errors import JibooError
from jiboo.hokkien import HAN, Joint, Syllable, parse_roman, pronounce
from jiboo.pieces import folded, pieces
from jiboo.recogniser import Word

MOST_TERMS = 20_000
LONGEST_TERM = 40  # characters

_HEADINGS = {
    "reading": regex.compile(
        r"readings?|roman\w*|pronunciations?|t[aâ]i-?l[oô]|poj|tl|[台臺]羅(拼音)?|羅馬(字|拼音)|白話字"
        r"|([台臺]語)?(拼音|[讀發]音|音讀|[唸念讀]法)"
    ),
    "mandarin": regex.compile(
        r"mandarin|chinese|translations?|zh|(對應)?(華[語文]|中文|國語)(翻譯|對照|詞)?|[翻華]譯"
    ),
    "term": regex.compile(
        r"terms?|names?|words?|text|hokkien|taiwanese|nan|han[jz]i|[台臺][語文](漢字|詞)?|閩南語|漢字"
        r"|詞[彙目語條]?|術語|名[稱字詞]|[人姓地]名|專有名詞"
    ),
}
_REMARK = regex.compile(r"\s*[(（].*[)）]$")
_DELIMITERS = "\t,;|，；="
# Not one inside quotation marks, nor one inside a saying in a row that has plain commas between its cells.
_WIDE_COMMA = regex.compile(r'"[^"]*"(*SKIP)(*FAIL)|(?<=\p{Han})，(?=\p{Han}.*,)(*SKIP)(*FAIL)|，')
_SPACED = regex.compile(r"(?<=\p{Han})\s+|\s+(?=\p{Han})|\s{2,}")
_ROMAN = regex.compile(r"(?:[\p{Latin}\p{M}]+\d?|[\s\p{P}])+")
_SYLLABLE_START = regex.compile(r"(?<![\p{Latin}\p{M}])\p{Latin}")
_DASHES = str.maketrans({**dict.fromkeys("‐‑–－", "-"), "—": "--", "／": "/"})  # as word processors set them


class GlossaryError(JibooError):
    """A glossary cannot be read."""


class Reading(NamedTuple):
    roman: str  # in Tâi-lô, with the user's hyphens and capitals
    syllables: tuple[tuple[Syllable, ...], ...]  # for each part of the term


@dataclass(frozen=True)
class Term:
    text: str
    parts: tuple[str, ...]  # its Han characters, numbers and Latin words
    readings: tuple[Reading, ...]
    mandarin: str  # the term itself, unless the glossary has another

    @classmethod
    def of(cls, text: str, reading: str = "", mandarin: str = "") -> Self:
        """Raises ValueError with the cause."""
        parts = tuple(piece.said for piece in pieces(text))
        if not parts:
            raise ValueError(f"has no term, only {text or reading or mandarin}")
        if len(text) > LONGEST_TERM or "、" in text:
            raise ValueError(f"{text[:LONGEST_TERM]} is not one term; put each on its own line")
        alternatives = filter(str.strip, reading.translate(_DASHES).split("/"))
        return cls(
            text, parts, tuple(_reading(parts, each.strip()) for each in alternatives), mandarin or text
        )

    def as_word(self, heard: Word) -> Word:
        """Spelt as the glossary has it, in the reading that is nearest to what was heard."""
        romans = [reading.roman for reading in self.readings] or [heard.roman]
        roman = max(romans, key=lambda roman: SequenceMatcher(None, roman.lower(), heard.roman).ratio())
        return replace(heard, roman=roman, written=self.text if self.text != heard.text else "")


@dataclass(frozen=True)
class Glossary:
    terms: tuple[Term, ...]
    path: Path = Path("glossary")
    sha256: str = ""
    _by_parts: dict[tuple[str, ...], Term | None] = field(default_factory=dict, init=False, compare=False)

    def __post_init__(self) -> None:
        for term in self.terms:
            key = tuple(map(folded, term.parts))
            for length in range(1, len(key)):
                self._by_parts.setdefault(key[:length], None)
            self._by_parts[key] = term

    @classmethod
    def read(cls, path: Path) -> Self:
        file = textfile.read(path, GlossaryError)
        return cls.parse(file.text, path, file.sha256)

    @classmethod
    def parse(cls, text: str, path: Path, sha256: str = "") -> Self:
        terms: dict[str, Term] = {}
        try:
            for number, cells in _entries(text):
                try:
                    term = Term.of(*cells)
                    terms[term.text] = _merged(terms.get(term.text, term), term)
                except ValueError as error:
                    raise ValueError(f"line {number}: {error}") from error
                if len(terms) > MOST_TERMS:
                    raise ValueError(f"has over {MOST_TERMS:,} terms; keep those of one production")
        except (ValueError, csv.Error) as error:
            raise GlossaryError(f"{path}: {error}") from error
        if not terms:
            raise GlossaryError(f"{path}: has no terms")
        return cls(tuple(terms.values()), path, sha256)

    def find(self, parts: Sequence[str]) -> Iterator[tuple[int, int, Term]]:
        """(start, end, term) from left to right, taking the longest where several start together."""
        keys, start = tuple(map(folded, parts)), 0
        while start < len(keys):
            end, longest = start + 1, None
            while end <= len(keys) and keys[start:end] in self._by_parts:
                if term := self._by_parts[keys[start:end]]:
                    longest = start, end, term
                end += 1
            if longest:
                yield longest
            start = longest[1] if longest else start + 1

    def mandarin(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Where each term starts and ends in `text`, and its Mandarin."""
        found = pieces(text)
        offsets = list(accumulate((len(piece.written) for piece in found), initial=0))
        for start, end, term in self.find([piece.said for piece in found]):
            first, last = found[start].said, found[end - 1].said
            begin, stop = text.index(first, offsets[start]), text.index(last, offsets[end - 1]) + len(last)
            if (exact := text.find(term.text, offsets[start], offsets[end])) >= 0:
                yield exact, exact + len(term.text), term.mandarin
            elif not any(piece.ends_clause for piece in found[start : end - 1]):
                yield begin, stop, text[begin:stop] if term.mandarin == term.text else term.mandarin


def _merged(old: Term, new: Term) -> Term:
    mandarin = {old.mandarin, new.mandarin} - {old.text}
    if len(mandarin) > 1:
        raise ValueError(f"{old.text} is {new.mandarin} here but {old.mandarin} on an earlier line; keep one")
    return Term(
        old.text, old.parts, tuple(dict.fromkeys(old.readings + new.readings)), min(mandarin or {old.text})
    )


def _reading(parts: Sequence[str], roman: str) -> Reading:
    written = parse_roman(roman)
    syllables = [each.syllable for each in written if each.syllable]
    if not _ROMAN.fullmatch(roman) or not syllables or len(syllables) < len(written):
        raise ValueError(f"{roman} is not Tâi-lô or POJ, with a hyphen or a space between its syllables")
    # A Han character is one syllable. Numbers and Latin words share the rest.
    others = sum(not HAN.match(part) for part in parts)
    spare = len(syllables) - len(parts)
    if spare < 0 or (spare and not others):
        raise ValueError(f"{roman} does not have one syllable for each character of {''.join(parts)}")
    shares = iter(1 + (spare + n) // others for n in range(others))
    ends = accumulate((1 if HAN.match(part) else next(shares) for part in parts), initial=0)
    spelt = "".join(
        (" " if each.joint is Joint.CLAUSE else each.joint.value)
        + (syllable.marked.capitalize() if letter.isupper() else syllable.marked)
        for each, syllable, letter in zip(written, syllables, _SYLLABLE_START.findall(roman), strict=True)
    )
    return Reading(spelt.lstrip(" -"), tuple(tuple(syllables[start:end]) for start, end in pairwise(ends)))


def _entries(text: str) -> Iterator[tuple[int, tuple[str, str, str]]]:
    """Each row's line number, with its term, reading and Mandarin."""
    rows = list(_rows(text))
    for at, (_, cells) in enumerate(rows[:20]):  # a title may stand above the headings
        if columns := _columns(cells, first=at == 0):
            for number, row in rows[at + 1 :]:
                term, reading, mandarin = (
                    "".join(row[column : column + 1]) if column >= 0 else "" for column in columns
                )
                if row != cells and (term or reading or mandarin):
                    yield number, (term, reading, mandarin)
            return
    filled = [(number, list(filter(None, cells))) for number, cells in rows]
    numbered = all(len(row) > 1 and row[0].rstrip(".") == str(n) for n, (_, row) in enumerate(filled, 1))
    for number, row in filled:
        term, *rest = row[numbered:]
        if len(rest) == 2 and HAN.search(rest[0]) and not HAN.search(rest[1]):
            rest.reverse()
        reading = rest.pop(0) if rest and not HAN.search(rest[0]) else ""
        if len(rest) > 1:
            raise ValueError(
                f"line {number}: has more than a term, a reading and its Mandarin; put one term on each "
                "line, and head any other columns with a row such as: term, reading, mandarin, notes"
            )
        yield number, (term, reading, "".join(rest))


def _columns(cells: Sequence[str], first: bool) -> tuple[int, int, int] | None:
    """Where the term, the reading and the Mandarin are (or -1), if these cells are headings."""
    found: dict[str, int] = {}
    unknown = []
    for column, cell in enumerate(cells):
        heading = _REMARK.sub("", cell.casefold())
        if role := next((role for role, names in _HEADINGS.items() if names.fullmatch(heading)), None):
            found.setdefault(role, column)
        elif cell:
            unknown.append(column)
    if len(found) == 2 and "term" not in found and unknown:
        found["term"] = unknown[0]
    # A word such as 台語 may also be a term.
    if "term" not in found or (len(found) == 1 and (not first or any(map(pronounce, cells)))):
        return None
    return found["term"], found.get("reading", -1), found.get("mandarin", -1)


def row_for(text: str, term: str, reading: str, mandarin: str) -> str:
    """One more line for the glossary `text`, with its delimiter and its order of columns."""
    rows = [cells for _, cells in _rows(text)]
    headings = next(filter(None, (_columns(cells, at == 0) for at, cells in enumerate(rows[:20]))), None)
    if headings:
        given = dict(zip(headings, (term, reading, mandarin), strict=True))
        cells = [given.get(column, "") for column in range(1 + max(headings))]
    else:
        numbered = bool(rows) and all(row[0].rstrip(".") == str(n) for n, row in enumerate(rows, 1))
        cells = [str(len(rows) + 1)] * numbered + [term, reading, mandarin]
    line = io.StringIO()
    csv.writer(line, delimiter=_delimiter(_lines(text)), lineterminator="").writerow(cells)
    return line.getvalue()


def _lines(text: str) -> list[str]:
    return ["" if regex.match(r'\s*"?(#|sep=.\s*$)(?![\t,;])', line) else line for line in text.split("\n")]


def _delimiter(lines: Sequence[str]) -> str:
    unquoted = regex.sub(r'"[^"]*"', "", "\n".join(lines)).split("\n")
    counts = {mark: sum(mark in line.strip() for line in unquoted) for mark in _DELIMITERS}
    # Sayings have full-width marks of their own, so those count only where there is no other.
    return max(counts, key=lambda mark: (mark.isascii() and counts[mark] > 0, counts[mark]))


def _rows(text: str) -> Iterator[tuple[int, list[str]]]:
    lines = _lines(text)
    delimiter = _delimiter(lines)
    if delimiter in ",，":  # an input method changes between the two as the typist changes script
        delimiter = ","
        lines = [_WIDE_COMMA.sub(",", line) for line in lines]
    source = io.StringIO("\n".join(lines))
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            if len(cells) == 1:
                cells = _SPACED.split(cells[0].strip())
            cells = [" ".join(cell.split()) for cell in cells]
            if any(cell.strip("-: ") for cell in cells):
                yield number, ["" if cell in ("-", "—") else cell for cell in cells]
            number = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {number}: has a quotation mark that does not close its cell") from error
