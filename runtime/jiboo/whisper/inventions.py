"""Text that Whisper writes though nobody said it: credit lines and loops."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import regex

from jiboo.hokkien import HAN
from jiboo.pieces import Piece, folded

# From the ends of the videos that it learnt from. A credit for the subtitles runs on into names.
_CREDIT = regex.compile(
    r"(?i)(?:(?:本期|中文|繁體)?(?:字幕|中字|翻譯)(?:由|by|製作|提供|志願者|志工|組|君|校對|\s*[:：])"
    r"|(?:作?詞|作?曲|詞曲|編曲|演唱)\s*[:：]|詞曲\s|(?:subtitle[sd]|captions?) by|小編|MING PAO).*"
    r"|(?:由\s*)?Amara\.org.*|(?:請不吝|明鏡|優優獨播).*"
    r"|(?:請|歡迎|記得|別忘了|感謝|謝謝)(?:大家|您的?|你的)?(?:[\s、,，]*(?:按讚|點[讚贊]|訂閱|分享|轉發|打賞))+"
    r"(?:我們?的?頻道)?|(?:感謝|謝謝|多謝)(?:大家|各位|[您你]們?)?的?[收觀]看|thanks? (?:you )?for watching"
)
_SIGNED = regex.compile(r"(?i)[^.!?。]*Amara\.org.*|\b(?:subtitle[sd]|captions?) by\b.*")
_RUNAWAY = 6  # copies; with so many, even the first may be made up
_LONGEST_UNIT = 40
_REPEAT = regex.compile(rf"(?s)(.{{1,{_LONGEST_UNIT}}}?)\1{{2,}}|(.{{3,{_LONGEST_UNIT}}}?)\2")
# A loop of letters or digits with no space is one piece. A trillion in figures is shorter than this.
_SHORTEST_BABBLE = 16
_BABBLE = regex.compile(rf"(.{{1,{_LONGEST_UNIT}}}?)\1{{3,}}")
_RUN_ON = regex.compile(rf"(?s)(.{{1,{_LONGEST_UNIT}}}?)\1{{{_RUNAWAY - 1},}}")


class Repeat(NamedTuple):
    """Something said three times or more, or a phrase said twice. 慢慢 and 考慮考慮 are only grammar."""

    start: int
    length: int  # of one copy
    copies: int
    end: int  # after any unfinished copy that ends the text


def without_credits(text: str, evidence: str) -> str:
    """A presenter may really thank the viewers, and then `evidence` has most of the same characters."""

    def kept(credit: regex.Match[str]) -> str:
        characters = set(HAN.findall(credit[0]))
        return credit[0] if 2 * len(characters.intersection(evidence)) > len(characters) else " "

    return _CREDIT.sub(kept, text).strip()


def without_runaways(text: str) -> str:
    """One copy of whatever is written six times running, for where there is no sound to judge by.

    One such loop in a hundred sentences would add ten points to an error rate, and drown any comparison.
    """
    return _RUN_ON.sub(r"\1", text)


def invented(text: str) -> Iterator[tuple[int, int]]:
    """Where there is no aligner: the parts of a text in any language that nobody can have said."""
    yield from (found.span() for found in _SIGNED.finditer(text))
    for run in _RUN_ON.finditer(f"{text} "):
        if any(map(str.isalpha, run[1])):  # a million has six noughts
            yield run.end(1), run.end()


def repeats(said: Sequence[str]) -> list[Repeat]:
    codes: dict[str, str] = {}
    line = "".join(codes.setdefault(folded(each), chr(len(codes))) for each in said)
    found = []
    for match in _REPEAT.finditer(line):
        unit = match[1] or match[2]
        copies, rest = len(match[0]) // len(unit), line[match.end() :]
        end = len(line) if copies > 2 and unit.startswith(rest) else match.end()
        found.append(Repeat(match.start(), len(unit), copies, end))
    return found


def _is_babble(piece: Piece) -> bool:
    return any(len(run[0].replace(",", "")) >= _SHORTEST_BABBLE for run in _BABBLE.finditer(piece.said))


def without_loops(written: Sequence[Piece], likelihood: Callable[[list[Piece]], float]) -> list[Piece]:
    """Each repeat gets back its copies one by one, for as long as that makes the whole text likelier."""
    written = [piece for piece in written if not _is_babble(piece)]
    found = repeats([piece.said for piece in written])
    doubted = [range(r.start + r.length * (r.copies < _RUNAWAY), r.end, r.length) for r in found]
    kept = set(range(len(written))).difference(*(range(copies.start, copies.stop) for copies in doubted))

    def text(places: set[int]) -> list[Piece]:
        return [written[at] for at in sorted(places)]

    best = likelihood(text(kept)) if found else 0.0
    for copies in doubted:
        for at in copies:
            longer = kept.union(range(at, min(at + copies.step, copies.stop)))
            if (score := likelihood(text(longer))) < best:
                break
            kept, best = longer, score
    return text(kept)
