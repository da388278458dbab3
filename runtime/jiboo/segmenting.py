"""Where the words are in a line that is not Chinese."""

from collections.abc import Iterator
from itertools import accumulate, pairwise

import regex

# Scripts without spaces, whose words only a dictionary can find.
UNSPACED = r"\p{Line_Break=SA}\p{Hiragana}\p{Katakana}\p{Tibetan}"

_UNSPACED = regex.compile(f"[{UNSPACED}]")
_HAN = regex.compile(r"\p{Han}")
# A mark inside a word may be a letter, as ! is in n!ai, so only spaces and long dashes part words.
_TOKEN = regex.compile(r"[^\s—፡]*[—፡]+|[^\s—፡]+")
_SAID = regex.compile(r"[\p{L}\p{N}]")
_OPENING = regex.compile(r"[\p{Ps}\p{Sc}«¿¡]+|[-–]")
_OPENS = regex.compile(r"[\p{Ps}\p{Pi}\p{Sc}]+$")
# Japanese endings and particles, and the marks that repeat or shorten a word in Thai and Lao.
_LEANING = regex.compile(r"[\p{Hiragana}ๆໆฯ]")
_ENDS_CLAUSE = regex.compile(r"[\p{Term}…—–][\s\p{Pe}\p{Pf}\p{Pi}\"']*$")


def is_chinese(text: str) -> bool:
    """Whether it has Han characters, and at most a stray の among them."""
    if not _HAN.search(text):
        return False
    return not _UNSPACED.search(text) or 2 * len(_UNSPACED.findall(text)) <= len(_HAN.findall(text))


def has_unspaced(text: str) -> bool:
    return _UNSPACED.search(text) is not None


def word_starts(text: str) -> Iterator[tuple[int, bool]]:
    """The offset of each word but the first, with its opening marks, and whether a clause ends there."""
    spaces_are_pauses = len(_UNSPACED.findall(text)) > len(text) / 2
    for last, at in pairwise(_starts(text)):
        is_pause = spaces_are_pauses and text[at - 1].isspace()
        yield at, is_pause or _ENDS_CLAUSE.search(text, last, at) is not None


def _starts(text: str) -> Iterator[int]:
    opened: int | None = None
    for token in _TOKEN.finditer(text):
        if _SAID.search(token[0]):
            yield token.start() if opened is None else opened
            opened = None
            if _UNSPACED.search(token[0]) or _HAN.search(token[0]):
                yield from (token.start() + at for at in _within(token[0]))
        elif opened is None and _OPENING.fullmatch(token[0]):
            opened = token.start()


def _within(phrase: str) -> Iterator[int]:
    from icu4py.breakers import WordBreaker

    # ICU refuses half of a character, which a damaged file may hold.
    parts = list(WordBreaker(phrase.encode(errors="replace").decode(), "und"))
    offsets = zip(accumulate(map(len, parts), initial=0), parts, strict=False)
    starts = [at for at, part in offsets if _SAID.match(part)]
    for last, at in pairwise(starts):
        if opens := _OPENS.search(phrase, last, at):
            yield opens.start()
        elif _ENDS_CLAUSE.search(phrase, last, at) or not _LEANING.match(phrase, at):
            yield at
