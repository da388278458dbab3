"""A cue's Hokkien, a syllable at a time: where each is written, how it is read, and when it was said."""

from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from jiboo.cue import LOW_CONFIDENCE, Cue
from jiboo.lines import columns
from jiboo.profile import Profile
from jiboo.recogniser import Character
from jiboo.revision import SYLLABLE


class Place(NamedTuple):
    start: int  # in the cue's text
    stop: int
    roman: str  # empty if it is not known
    character: Character  # one that a person wrote is certain, and shares the time between its neighbours

    @property
    def is_doubtful(self) -> bool:
        return self.character.confidence < LOW_CONFIDENCE


def places(cue: Cue) -> list[Place]:
    written, readings = list(SYLLABLE.finditer(cue.text)), SYLLABLE.findall(cue.roman)
    romans = [roman for _, roman in readings] if len(readings) == len(written) else [""] * len(written)
    texts = [match[2] for match in written]
    blocks = SequenceMatcher(None, texts, [each.text for each in cue.characters], False).get_matching_blocks()
    heard = {block.a + n: cue.characters[block.b + n] for block in blocks for n in range(block.size)}
    for is_heard, run in groupby(range(len(texts)), set(heard).__contains__):
        if not is_heard:
            gap = list(run)
            start_ms = heard[gap[0] - 1].end_ms if gap[0] else cue.start_ms
            end_ms = heard[gap[-1] + 1].start_ms if gap[-1] + 1 < len(texts) else cue.end_ms
            edges = [start_ms + max(0, end_ms - start_ms) * n // len(gap) for n in range(len(gap) + 1)]
            heard |= {at: Character(texts[at], edges[n], edges[n + 1], 1.0) for n, at in enumerate(gap)}
    return [Place(*match.span(2), romans[at], heard[at]) for at, match in enumerate(written)]


def word_around(cue: Cue, at: int) -> tuple[str, str]:
    """The word that one of its places is in, and that word's Tâi-lô, whose hyphens tell where it ends."""
    found, readings = places(cue), list(SYLLABLE.finditer(cue.roman))
    if len(readings) != len(found) or not found:
        return found[at].character.text if found else "", ""
    first = last = at
    while first and readings[first][1] == "-":
        first -= 1
    while last + 1 < len(found) and readings[last + 1][1] == "-":
        last += 1
    return cue.text[found[first].start : found[last].stop], cue.roman[
        readings[first].start(2) : readings[last].end()
    ]


def reading_speed(cue: Cue, profile: Profile) -> float:
    """Characters a second, in the longer language."""
    longest = max(columns(text.replace("\n", ""), profile.is_narrow) for text in (cue.text, cue.translation))
    return profile.speed(longest, max(1, cue.end_ms - cue.start_ms))


def most_doubtful(cue: Cue) -> int:
    """Among its places; the first if none is doubtful."""
    doubtful = [(place.character.confidence, at) for at, place in enumerate(places(cue)) if place.is_doubtful]
    return min(doubtful)[1] if doubtful else 0
