"""One line of text: how wide it is, how it is punctuated and where it may be cut."""

import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import regex

from jiboo.profile import Profile

_GRAPHEME = regex.compile(r"\X")
# What no cut may enter: a Han character, or a number or word in another script (3.5, 1,000, don't).
_UNIT = regex.compile(
    r"(?V1)(?=[\p{L}\p{N}])(?:\p{Han}\p{M}*|(?:[[\p{L}\p{N}\p{M}]--\p{Han}]|[-.,:/'’](?=[\p{Latin}\d]))+)"
)
# Between two units, what belongs to the second: all that follows a space or an opening mark.
_LEADING = regex.compile(r"(?:[\p{Ps}\p{Pi}\p{Sc}].*|(?<=\s)[^\s\p{Pe}\p{Pf}\p{Term}…]*)?$")
_CLAUSE_END = regex.compile(r"[\s\p{Term}…—]")
# Full-width marks carry their own white space.
_NEEDLESS_SPACE = regex.compile(r"(?<=[，、；：？！。]) | (?=[\p{Pe}\p{Pf}，、；：？！。])")


@lru_cache(maxsize=4096)
def columns(text: str) -> int:
    """Display width, two for each full-width character."""
    return sum(_grapheme_columns(grapheme[0]) for grapheme in _GRAPHEME.findall(text))


def _grapheme_columns(base: str) -> int:
    category, width = unicodedata.category(base), unicodedata.east_asian_width(base)
    if category in ("Mn", "Me", "Cf"):
        return 0
    # Chinese fonts draw marks of ambiguous width, such as … and —, at full width.
    return 2 if width in ("W", "F") or (width == "A" and category[0] != "L") else 1


def has_words(text: str) -> bool:
    return _UNIT.search(text) is not None


def tidy(text: str, profile: Profile) -> str:
    """The text on one line, without the marks that the profile forbids. No word changes."""
    spaced = text.translate(dict.fromkeys(map(ord, profile.never_shown), " "))
    return _NEEDLESS_SPACE.sub("", " ".join(spaced.split())).rstrip(profile.never_last + " ")


def cuts(text: str) -> Iterator[tuple[int, bool]]:
    """Each offset at which a cut leaves words on both sides, and whether a clause ends there."""
    for before, after in pairwise(_UNIT.finditer(text)):
        between = text[before.end() : after.start()]
        leading = _LEADING.search(between)
        assert leading
        yield before.end() + leading.start(), _CLAUSE_END.search(between) is not None
