"""The languages in one subtitle file or track, told apart by its words and then by its name."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

from jiboo.hokkien import HAN, MANDARIN_ONLY
from jiboo.language import HOKKIEN_WORD
from jiboo.lines import has_han, is_roman

HOKKIEN, ROMAN, MANDARIN = "nan", "nan-Latn", "zh"

_MANDARIN_WORD = regex.compile(f"[{''.join(sorted(MANDARIN_ONLY))}他說吃那在不給跟和都還要這裡睡喝]")
_CLAUSE_END = regex.compile(r"[，、；：？！。…]$")
_PLAINLY = 5  # words more of one language than of the other, which no name can outweigh
_MAIN_LANE = 0.2  # of the cues; a smaller one holds signs, or cues moved out of a sign's way


class Line(NamedTuple):
    """What one cue says in one language, or in all of them before they are parted."""

    start_ms: int
    end_ms: int
    lines: Sequence[str]
    origin: str = ""
    speaker: str = ""
    lane: str = ""

    @property
    def text(self) -> str:
        return joined(self.lines)


def joined(lines: Iterable[str]) -> str:
    """Subtitles mark a pause with a space, unless a full-width mark has done it."""
    return "".join(line if _CLAUSE_END.search(line) else f"{line} " for line in lines).strip()


def leaning(lines: Iterable[str]) -> int:
    """Above zero for Hokkien, and below for Mandarin."""
    hokkien = mandarin = 0
    for line in lines:
        rest, count = HOKKIEN_WORD.subn("", line)
        hokkien, mandarin = hokkien + count, mandarin + len(_MANDARIN_WORD.findall(rest))
    return hokkien - mandarin


def likeness(pairs: Iterable[tuple[str, str]]) -> float:
    """The share of the first texts' characters in the second: about a half for a line and its Mandarin."""
    shared = [character in other for one, other in pairs for character in HAN.findall(one)]
    return sum(shared) / max(1, len(shared))


def by_language(cues: Sequence[Line], named: Collection[str]) -> dict[str, list[Line]]:
    """`named` are the languages that the file is said to hold."""
    found: dict[str, list[Line]] = defaultdict(list)
    latin = [cue._replace(lines=lines) for cue in cues if (lines := [s for s in cue.lines if not has_han(s)])]
    han = [cue._replace(lines=lines) for cue in cues if (lines := [s for s in cue.lines if has_han(s)])]
    if 3 * len(latin) > len(han):  # otherwise they are an OK or a name among the dialogue
        other = next((name for name in sorted(named) if name not in (HOKKIEN, MANDARIN)), None)
        if language := ROMAN if is_roman(" ".join(cue.text for cue in latin)) else other:
            found[language] = latin
        cues = han if 2 * len(han) > len(latin) else []
    for language, cue in _parted(cues, named):
        found[language].append(cue)
    return found


def _all_lines(cues: Iterable[Line]) -> list[str]:
    return [line for cue in cues for line in cue.lines]


def _parted(cues: Sequence[Line], named: Collection[str]) -> Iterator[tuple[str, Line]]:
    lanes: dict[str, list[Line]] = defaultdict(list)
    for cue in cues:
        lanes[cue.lane].append(cue)
    leanings = {lane: leaning(_all_lines(its)) for lane, its in lanes.items()}
    main = [leanings[lane] for lane, its in lanes.items() if len(its) >= _MAIN_LANE * len(cues)]
    if main and max(main) > 0 > min(main) and not any(_order(its, named) for its in lanes.values()):
        return ((HOKKIEN if leanings[cue.lane] > 0 else MANDARIN, cue) for cue in cues if leanings[cue.lane])
    together: dict[tuple[int, int], Line] = {}
    for cue in cues:
        before = together.get(cue[:2])
        together[cue[:2]] = before._replace(lines=[*before.lines, *cue.lines]) if before else cue
    if order := _order(list(together.values()), named):
        return (half for cue in together.values() for half in _halves(cue, order))
    language = _language(_all_lines(cues), named)
    return ((language, cue) for cue in together.values())


def _language(lines: Sequence[str], named: Collection[str]) -> str:
    lean, text = leaning(lines), "".join(lines)
    if HOKKIEN in named and MANDARIN not in named:  # some write Hokkien with 不, 在 and 要, but none with 們
        telltale = sum(map(MANDARIN_ONLY.__contains__, text))
        return MANDARIN if telltale >= _PLAINLY + len(text) / 50 else HOKKIEN
    return HOKKIEN if lean >= (_PLAINLY if MANDARIN in named and HOKKIEN not in named else 1) else MANDARIN


def _order(cues: Sequence[Line], named: Collection[str]) -> int:
    """1 for Hokkien above Mandarin, -1 for the reverse, and 0 where each line goes on from the last."""
    pairs = [(cue.lines[0], cue.lines[-1]) for cue in cues if len(cue.lines) > 1]
    if not pairs or len(pairs) < len(cues) / 4:
        return 0
    upper, lower = (leaning(lines) for lines in zip(*pairs, strict=True))
    said_twice = likeness(pairs) >= 0.3 and 2 * len(pairs) > len(cues)
    opposed = upper * lower < 0 and 2 * abs(upper - lower) >= len(pairs)
    if opposed or said_twice or (HOKKIEN in named and MANDARIN in named and len(pairs) < _PLAINLY):
        return 1 if upper >= lower else -1
    return 0


def _halves(cue: Line, order: int) -> Iterator[tuple[str, Line]]:
    """Either language may run to two lines, or be missing."""
    lines = cue.lines[::order]

    def merit(cut: int) -> tuple[int, int]:
        # A line alone may be anything, so it takes a Hokkien word; two are one of each unless both say not.
        both = 0 < cut < len(lines)
        lean = leaning(lines[:cut]) - leaning(lines[cut:]) + 3 * both
        return lean, -abs(len("".join(lines[:cut])) - len("".join(lines[cut:])))

    cut = max(range(len(lines) + 1), key=merit)
    for language, half in ((HOKKIEN, lines[:cut]), (MANDARIN, lines[cut:])):
        if half:
            yield language, cue._replace(lines=half[::order])
