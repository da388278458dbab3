"""One line of text: how wide it is, how it is punctuated and where it may be cut."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

import regex

from jiboo.hokkien import parse_roman
from jiboo.profile import Profile
from jiboo.segmenting import is_chinese, word_starts

_GRAPHEME = regex.compile(r"\X")
# Where characters that each have a width may join in one: Indic scripts, Hangul's letters and emoji.
_JOINING = re.compile("[\u0600-\u1cff\u200d\ua800-\uabff\U00010000-\U0001ffff]")
# What no cut may enter: a Han character, or a number or word in another script (3.5, 1,000, don't).
_UNIT = regex.compile(
    r"(?V1)(?=[\p{L}\p{N}])(?:\p{Han}\p{M}*|(?:[[\p{L}\p{N}\p{M}]--\p{Han}]|[-.,:/'’](?=[\p{Latin}\d]))+)"
)
# Between two units, what belongs to the second: all that follows a space or an opening mark.
_LEADING = regex.compile(r"(?:[\p{Ps}\p{Pi}\p{Sc}].*|(?<=\s)[^\s\p{Pe}\p{Pf}\p{Term}…]*)?$")
_CLAUSE_END = regex.compile(r"[\s\p{Term}…—]")
# Full-width marks carry their own white space.
_NEEDLESS_SPACE = regex.compile(r"(?<=[，、；：？！。]) | (?=[\p{Pe}\p{Pf}，、；：？！。])")
_HAN = regex.compile(r"\p{Han}")
_FOREIGN_MARK = re.compile(r'[.,?!:;"“⋯‧．]')
_DOTS = regex.compile(r"[.‧．]{3,}|⋯+")
_QUOTED = regex.compile(r'["“]([^"“”]*)["”]')
# Only beside a Han character: 3.5, 1,000 and 10:30 keep their marks.
_HALF_WIDTH = regex.compile(r"(?<=\p{Han})(?:[,?!:;]+|\.(?![A-Za-z\d]))|[,?!:;]+(?= ?\p{Han})")
_FULL_WIDTH = str.maketrans(",?!:;.", "，？！：；。")
_SPEAKER_DASHES = tuple("-－–—‐")
_DASH = rf"[{''.join(_SPEAKER_DASHES)}](?![{''.join(_SPEAKER_DASHES)}\d]) ?"
_OPENING_DASH = regex.compile(_DASH)
_LATER_DASH = regex.compile(rf"(?<=[\s\p{{Term}}…]){_DASH}")
_MID_CLAUSE_COLUMNS = 16  # lines may differ by this much for the sake of a break between clauses
_LONGEST_FITTED = 400  # characters; no profile has room for more


def columns(text: str, narrow: bool = False) -> int:
    """Display width, two for each full-width character. Among `narrow` letters, … and ’ take only one."""
    bases = (grapheme[0] for grapheme in _GRAPHEME.findall(text)) if _JOINING.search(text) else text
    return sum(map(_columns_among_letters if narrow else _columns_of, bases))


@lru_cache(maxsize=16384)
def _columns_of(base: str) -> int:
    category, width = unicodedata.category(base), unicodedata.east_asian_width(base)
    if category in ("Mn", "Me", "Cf"):
        return 0
    # Chinese fonts draw marks of ambiguous width, such as … and —, at full width.
    return 2 if width in ("W", "F") or (width == "A" and category[0] != "L") else 1


def _columns_among_letters(base: str) -> int:
    return min(_columns_of(base), 2 if unicodedata.east_asian_width(base) in ("W", "F") else 1)


def has_words(text: str) -> bool:
    return _UNIT.search(text) is not None


def tidy(text: str, profile: Profile) -> str:
    """The text on one line, without the marks that the profile forbids. No word changes."""
    if profile.full_width_marks and _FOREIGN_MARK.search(text) and _HAN.search(text):
        text = _HALF_WIDTH.sub(lambda mark: mark[0].translate(_FULL_WIDTH), _DOTS.sub("…", text))
        text = _QUOTED.sub(r"「\1」", text)
    spaced = text.translate(dict.fromkeys(map(ord, profile.never_shown), " "))
    line = " ".join(spaced.split())
    line = line if profile.is_narrow else _NEEDLESS_SPACE.sub("", line)
    return line.rstrip(profile.never_last + " ")


def is_tidy(line: str, profile: Profile) -> bool:
    """Whether `tidy` would change no more than spaces."""
    if not (
        line[-1:] in profile.never_last
        or _FOREIGN_MARK.search(line)
        or any(map(line.__contains__, profile.never_shown))
    ):
        return True
    return "".join(tidy(line, profile).split()) == "".join(line.split())


def cuts(text: str) -> Iterator[tuple[int, bool]]:
    """Each offset at which a cut leaves words on both sides, and whether a clause ends there."""
    return chinese_cuts(text) if is_chinese(text) else word_starts(text)


def chinese_cuts(text: str) -> Iterator[tuple[int, bool]]:
    """As `cuts`, where any mark parts two words and a space is a pause."""
    for before, after in pairwise(_UNIT.finditer(text)):
        between = text[before.end() : after.start()]
        leading = _LEADING.search(between)
        assert leading
        yield before.end() + leading.start(), _CLAUSE_END.search(between) is not None


def dashes(text: str) -> list[int]:
    """Where each further speaker starts, in a line that opens with a dash for its first."""
    return [dash.start() for dash in _LATER_DASH.finditer(text)] if _OPENING_DASH.match(text) else []


def undashed(text: str) -> str:
    """Without its opening dash, if it holds one speaker's words."""
    return text[dash.end() :] if (dash := _OPENING_DASH.match(text)) and not dashes(text) else text


def has_han(text: str) -> bool:
    return _HAN.search(text) is not None


def is_roman(line: str) -> bool:
    """Whether it is mostly syllables of Tâi-lô or POJ."""
    written = parse_roman(line)
    return 2 * sum(each.syllable is not None for each in written) > len(written) + len(_HAN.findall(line))


def are_within(lines: Sequence[str], profile: Profile) -> bool:
    """Whether they are neither too many nor too long."""
    return len(lines) <= profile.max_lines and all(
        columns(line, profile.is_narrow) <= profile.line_columns for line in lines
    )


def fitted(lines: Sequence[str], profile: Profile) -> tuple[str, ...]:
    """Lines of one language, broken afresh if they are too long or too many and other breaks would do."""
    lines = tuple(lines)
    if are_within(lines, profile):
        return lines
    turns: list[str] = []  # each speaker keeps to lines of their own
    for line in lines:
        if not turns or line.startswith(_SPEAKER_DASHES):
            turns.append(line)
        else:
            turns[-1] += line if turns[-1][-1] in "，、；：？！。" else f" {line}"
    if sum(map(len, turns)) > _LONGEST_FITTED:
        return lines
    broken = [_broken(turn, profile) for turn in turns]
    result = tuple(line for turn in broken for line in turn)
    return result if all(broken) and len(result) <= profile.max_lines else lines


def _broken(text: str, profile: Profile) -> tuple[str, ...]:
    """The fewest lines that fit, as even as clauses allow; none if there is no way."""
    places = {0: True, **dict(cuts(text)), len(text): True}
    best: dict[int, tuple[int, float, tuple[str, ...]]] = {0: (0, 0.0, ())}
    for stop, ends_clause in places.items():
        cost = 0.0
        if not ends_clause:
            leans = (text[stop - 1] in profile.avoid_break_after) + (text[stop] in profile.avoid_break_before)
            cost = (1 + leans / 4) * _MID_CLAUSE_COLUMNS**2 / 2
        ways = []
        for start in reversed(best):
            line = text[start:stop].strip()
            if stop < len(text) and has_han(line):
                line = line.rstrip(profile.never_last + " ")
            if (width := columns(line, profile.is_narrow)) > profile.line_columns:
                break
            if line:
                count, total, before = best[start]
                ways.append((count + 1, total + cost + width**2, (*before, line)))
        if ways:
            best[stop] = min(ways)
    return best[len(text)][2] if len(text) in best else ()
