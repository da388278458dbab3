"""Written text, divided into what is said: Han characters, numbers and Latin words."""

import unicodedata
from typing import NamedTuple

import regex

from jiboo.lines import chinese_cuts, has_words

_SAID = regex.compile(r"[\p{L}\p{N}](?:.*[\p{L}\p{M}\p{N}])?")
_SPACE_BESIDE_LATIN = regex.compile(r"[\p{Latin}\p{M}\d%]\s+[\p{L}\p{N}]|\p{L}\s+[\p{Latin}\d]")
_UNSEEN = regex.compile(r"[\p{Variation_Selector}\p{Cf}]")


class Piece(NamedTuple):
    said: str
    written: str  # with the marks and spaces that belong to it
    ends_clause: bool


def pieces(line: str) -> list[Piece]:
    """Their `written` add up to the line, unless nothing in it is said."""
    found, start = [], 0
    for end, ends_clause in [*chinese_cuts(line), (len(line), True)] if has_words(line) else []:
        said = _SAID.search(line, start, end)
        assert said
        only_spaced = _SPACE_BESIDE_LATIN.match(line, said.end() - 1) is not None
        found.append(Piece(said[0], line[start:end], ends_clause and not only_spaced))
        start = end
    return found


def folded(said: str) -> str:
    """The same for two ways of typing one thing, such as ＯＫ and ok. For comparing, never for showing."""
    return _UNSEEN.sub("", unicodedata.normalize("NFKC", said)).casefold()
