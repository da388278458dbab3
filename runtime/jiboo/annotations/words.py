"""Between a cue's timed characters and a tier of words."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, pairwise
from typing import NamedTuple

import regex

from jiboo.annotations.tiers import Annotation, shares
from jiboo.lines import has_han
from jiboo.recogniser import Character
from jiboo.scoring import letters
from jiboo.segmenting import word_starts
from jiboo.wording import SYLLABLE

REMARK = regex.compile(r"[（(][^（）()]*[）)]|\[[^\[\]]*\]|［[^［］]*］|【[^【】]*】|〔[^〔〕]*〕")

_BETWEEN_WORDS = regex.compile(rf"(?<![^\s\p{{P}}\p{{Han}}])(?:{REMARK.pattern})(?![^\s\p{{P}}\p{{Han}}])")
_SHORTEST_MS = 40
# Not ! or an apostrophe, which are letters in many field orthographies.
_WORD = regex.compile(r"[^\s\p{Ps}\p{Pi}\"](?:.*[^\s\p{Ps}\p{Pi}\p{Pe}\p{Pf}\p{Term}…\"]|)’?", regex.DOTALL)


class Timed(NamedTuple):
    start_ms: int
    end_ms: int
    text: str


def characters_of(words: Iterable[Annotation], offset_ms: int) -> Iterator[Character]:
    for word in words:
        said = [each for _, each in SYLLABLE.findall(word.text)]
        edges = shares(max(0, word.start_ms + offset_ms), max(0, word.end_ms + offset_ms), len(said) or 1)
        yield from (Character(text, *times, 1.0) for text, times in zip(said, pairwise(edges), strict=False))


def words_of(text: str, roman: str, heard: Sequence[Character], start_ms: int, end_ms: int) -> list[Timed]:
    """As the text spells them, within the times. One that was not heard is placed by its neighbours.

    A remark in brackets that nobody said is no word.
    """
    said = _BETWEEN_WORDS.sub(" ", text)
    text = said if letters(said) == letters("".join(each.text for each in heard)) else text
    if not (heard and (spans := list(_spans(text, roman)))):
        return []
    timed = [(letter.lower()[0], character) for character in heard for letter in character.text]
    lowered = [letter.lower()[0] for letter in text]
    blocks = SequenceMatcher(None, lowered, [letter for letter, _ in timed], False).get_matching_blocks()
    owners = {block.a + n: timed[block.b + n][1] for block in blocks for n in range(block.size)}
    times: list[tuple[int, int] | None] = []
    earliest_ms = start_ms
    for span in spans:
        own = [owners[at] for at in range(*span) if at in owners]
        first, last = (max(own[0].start_ms, earliest_ms), min(own[-1].end_ms, end_ms)) if own else (0, 0)
        times.append((first, last) if first < last else None)
        earliest_ms = last if first < last else earliest_ms
    if not any(times):
        return []
    placed = zip(_filled(times, start_ms, end_ms), spans, strict=True)
    return [Timed(*its, text[slice(*span)]) for its, span in placed if its and its[0] < its[1]]


def _filled(times: list[tuple[int, int] | None], start_ms: int, end_ms: int) -> list[tuple[int, int] | None]:
    """With the gap that they stand in, and a neighbour's time too if that is too short."""
    runs = [list(run) for known, run in groupby(range(len(times)), lambda at: bool(times[at])) if not known]
    for first, stop in ((run[0], run[-1] + 1) for run in runs):
        before, after = times[first - 1] if first else None, times[stop] if stop < len(times) else None
        from_ms, to_ms = before[1] if before else start_ms, after[0] if after else end_ms
        if to_ms - from_ms < _SHORTEST_MS * (stop - first):
            if after:
                stop, to_ms = stop + 1, after[1]
            elif before:
                first, from_ms = first - 1, before[0]
        times[first:stop] = pairwise(shares(from_ms, to_ms, stop - first))
    return times


def _spans(text: str, roman: str) -> Iterator[tuple[int, int]]:
    """Han characters are one word where their romanisation has hyphens."""
    written, read = list(SYLLABLE.finditer(text)), SYLLABLE.findall(roman)
    if has_han(text) and len(read) == len(written):
        starts = [found.start(2) for found, (joint, _) in zip(written, read, strict=True) if joint != "-"][1:]
    elif has_han(text) and not regex.search(r"\p{Hiragana}", text):
        starts = [b.start(2) for a, b in pairwise(written) if has_han(a[2] + b[2]) or b[1] not in "-'’"]
    else:
        starts = [at for at, _ in word_starts(text)]
    for start, stop in pairwise([0, *starts, len(text)]):
        if found := _WORD.search(text, start, stop):
            yield found.span()
