"""Chooses where one cue ends and the next begins: the cheapest path through every possible break."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from jiboo.lines import columns, cuts, dashes, tidy
from jiboo.profile import Profile
from jiboo.recogniser import GuideCue, Word
from jiboo.rules import FLASH_MS
from jiboo.segmenting import is_chinese
from jiboo.wording import parting

# Costs. Their order of size is the order in which rules give way.
SILENCE_GAIN = 1e9  # for breaking at a long silence
FLASH_COST = 200.0  # a cue that could only be shown by delaying the next
TURN_GAIN = 100.0  # for breaking where another person starts to speak
OVERFLOW_COST = 30.0  # a line that is too long, and 1 more for each column
GUIDED_TURN_GAIN = 25.0  # a guide cue is mostly one person's, so a turn counts for less under one
SHORT_COST = 14.0  # a cue under the least duration
UTTERANCE_GAIN = 8.0  # for breaking between utterances
UNGUIDED_COST = 8.0  # speech that gets no share of its guide cue, and 1 more for each column
NO_PAUSE_COST = 5.0  # a break with no pause; it falls to nothing at an utterance's pause
MID_CLAUSE_COST = 7.0  # a cut in the guide where it has no punctuation
MID_LIST_COST = 3.0  # or only 、
LULL_GAIN = 3.5  # what seems a long silence under a guide cue may be words that were missed
LINE_GAIN = 7.0  # for breaking where a line of the script ends
CLAUSE_GAIN = 3.0  # or a clause, as the script or the recogniser has it
VOICE_GAIN = 3.0  # at most, where the voice may have changed
EVIDENCE_GAIN = 1.2  # for each sign that a word ends at such a cut
MID_PHRASE_COST = 2.0  # a break next to a character that leans on its neighbour
FULL_LINE_COST = 2.0  # it grows with the square of the width, which evens out the lines
CUE_COST = 1.0
DRIFT_COST = 0.8  # for each character between a cut in the guide and the place that matches the speech
SURE_TURN = 1.8  # the evidence for which a guide is cut even where it has no punctuation
LETTERS_A_CHARACTER = 3  # that say about as much


class Mark(NamedTuple):
    """A place in the speech: its time, and the columns of each language up to it."""

    ms: int
    spoken: float
    translated: float


class Break(NamedTuple):
    word: int  # the first word after it
    offset: int  # the first character of the guide's text after it
    closes: Mark  # where the cue before ends
    opens: Mark  # where the cue after starts: a pause and its comma belong to neither
    cost: float


def in_speech(words: Sequence[Word], translated: Sequence[float], profile: Profile) -> list[Break]:
    """Breaks for speech without a guide. `translated` is the width expected of each word's translation."""
    places, commas = [], 0.0
    between = _between(words, profile, profile.long_silence_ms)
    for place, width in zip(between, accumulate(translated, initial=0.0), strict=True):
        closes = place.closes._replace(translated=width + commas)
        commas += place.opens.spoken - place.closes.spoken
        opens = place.opens._replace(translated=width + commas)
        gain = UTTERANCE_GAIN * (opens.ms - closes.ms >= profile.utterance_pause_ms)
        gain += TURN_GAIN * (0 < place.word < len(words) and words[place.word].opens_turn)
        places.append(Break(place.word, 0, closes, opens, place.cost - gain))
    return _cheapest(places, profile, guided=False)


def in_step(words: Sequence[Word], glosses: Sequence[str], text: str, profile: Profile) -> list[Break]:
    """Breaks for speech and its guide's `text` together. `glosses` are the words, each put into Mandarin.

    Where there is no way to do that, they are the words themselves.
    """
    guide = _Cuts(text, profile, glosses)
    drift_cost = DRIFT_COST if guide.is_chinese else DRIFT_COST / LETTERS_A_CHARACTER
    first, *inner, last = _between(words, profile, profile.guided_silence_ms)
    places = [first]
    for place, expected in zip(inner, _matching_offsets(glosses, text), strict=True):
        before, after = glosses[place.word - 1], glosses[place.word]
        costs = {
            offset: guide.cost(offset, before, after) + drift_cost * abs(offset - expected)
            for offset in guide.around(expected)
        }
        for offset in costs:
            is_near = drift_cost * abs(offset - expected) < MID_CLAUSE_COST / 2
            costs[offset] -= GUIDED_TURN_GAIN * guide.parts_speakers(
                offset, place, words[place.word], is_near
            )
        # The nearest cuts never run backwards, so with them there is always a way through.
        nearest = min(costs, key=lambda offset: abs(offset - expected))
        for offset in sorted({nearest, *sorted(costs, key=costs.__getitem__)[:3]}):
            places.append(guide.add(place, offset, costs[offset]))
    return _cheapest([*places, guide.add(last, len(text), 0.0)], profile, guided=True)


def in_guide(cue: GuideCue, profile: Profile) -> list[Break]:
    """Breaks for a guide cue in which nothing was heard. Its time is shared out by its text."""
    guide, places = _Cuts(cue.text, profile), []
    lines = math.ceil(columns(cue.text) / profile.line_columns)
    duration_ms = min(cue.end_ms - cue.start_ms, lines * profile.max_duration_ms)
    for number, offset in enumerate(guide.offsets if lines > 1 else (0, len(cue.text))):
        ms = cue.start_ms + duration_ms * offset // len(cue.text)
        mark = Mark(ms, 0, 0)
        places.append(guide.add(Break(number, 0, mark, mark, 0.0), offset, guide.cost(offset)))
    return _cheapest(places, profile, guided=True)


def costs(words: Sequence[Word], profile: Profile) -> list[float]:
    """Of a break before each word and after the last, whatever the cues on either side."""
    return [place.cost for place in _between(words, profile, profile.long_silence_ms)]


def _between(words: Sequence[Word], profile: Profile, silence_ms: int) -> Iterator[Break]:
    """A break before each word and one after the last, as yet without the translation."""
    start = Mark(words[0].start_ms, 0, 0)
    yield Break(0, 0, start, start, 0.0)
    width = 0
    for number, (before, after) in enumerate(pairwise(words), 1):
        pause_ms = max(0, after.start_ms - before.end_ms)
        width += columns(before.text)
        closes = Mark(before.end_ms, width, 0)
        width += columns(parting(before, after, profile))
        cost = NO_PAUSE_COST + _phrase_cost(before.text, after.text, profile)
        cost *= max(0.0, 1 - pause_ms / profile.utterance_pause_ms)
        cost -= CLAUSE_GAIN * before.ends_clause + LINE_GAIN * before.ends_line
        cost -= VOICE_GAIN * min(after.turn, 1)
        cost -= SILENCE_GAIN * (pause_ms >= silence_ms) + LULL_GAIN * (pause_ms >= profile.long_silence_ms)
        yield Break(number, 0, closes, Mark(after.start_ms, width, 0), cost)
    end = Mark(words[-1].end_ms, width + columns(words[-1].text), 0)
    yield Break(len(words), 0, end, end._replace(ms=end.ms + profile.out_ms), 0.0)


def _phrase_cost(before: str, after: str, profile: Profile) -> float:
    return MID_PHRASE_COST * ((before in profile.avoid_break_after) + (after in profile.avoid_break_before))


class _Cuts:
    """The places where a guide's text may be cut, its two ends among them."""

    def __init__(self, text: str, profile: Profile, glosses: Sequence[str] = ()) -> None:
        self._text, self._profile = text, profile
        self.is_chinese = is_chinese(text)
        self._joined = {pair for gloss in glosses for pair in pairwise(gloss)}
        self._dashed = dashes(text)
        # A speaker's dash goes with the words after it.
        inner = {at: ends for at, ends in cuts(text) if not any(0 < at - dash <= 2 for dash in self._dashed)}
        inner |= dict.fromkeys(self._dashed, True)
        self._ends_clause = {0: True, **dict(sorted(inner.items())), len(text): True}
        self.offsets = list(self._ends_clause)
        self._columns = {0: (0, 0)}  # up to each cut: without and with the marks that a line's end drops
        for start, stop in pairwise(self.offsets):
            piece, width = text[start:stop], self._columns[start][1]
            self._columns[stop] = width + columns(tidy(piece, profile)), width + columns(piece)

    def around(self, offset: float) -> list[int]:
        middle = bisect_left(self.offsets, offset)
        return self.offsets[max(0, middle - 8) : middle + 8]

    def cost(self, offset: int, before: str = "", after: str = "") -> float:
        """Written Mandarin does not show where its words end, but the glosses on either side may."""
        if self._ends_clause[offset]:
            return MID_LIST_COST * self._text.endswith("、", 0, offset)
        if not self.is_chinese:
            return MID_CLAUSE_COST
        left, right = self._text[offset - 1], self._text[offset]
        evidence = before.endswith(left) + after.startswith(right)
        evidence -= 3 * ((left, right) in self._joined)
        return MID_CLAUSE_COST - EVIDENCE_GAIN * evidence + _phrase_cost(left, right, self._profile)

    def parts_speakers(self, offset: int, place: Break, after: Word, is_near: bool) -> bool:
        """The less the guide says so, the more the sound must. `is_near` is to where the words match."""
        if not 0 < offset < len(self._text):  # one of the two would go without any of the guide
            return after.turn >= SURE_TURN
        if is_near and offset in self._dashed:
            return after.turn > 0 or place.opens.ms > place.closes.ms
        return after.turn >= (1 if is_near and self._ends_clause[offset] else SURE_TURN)

    def add(self, place: Break, offset: int, cost: float) -> Break:
        closes, opens = self._columns[offset]
        marks = place.closes._replace(translated=closes), place.opens._replace(translated=opens)
        return Break(place.word, offset, *marks, place.cost + cost)


def _matching_offsets(glosses: Sequence[str], text: str) -> list[float]:
    """For each boundary between glosses, the place in `text` that their shared characters point to."""
    joined = "".join(glosses)
    blocks = SequenceMatcher(None, joined, text).get_matching_blocks()
    if not is_chinese(text):  # any two lines share letters, but only a name or a number runs to several
        blocks = [block for block in blocks if block.size > LETTERS_A_CHARACTER]
    shared = [(block.a + n + 0.5, block.b + n + 0.5) for block in blocks for n in range(block.size)]
    in_glosses, in_text = zip((0, 0), *shared, (len(joined), len(text)), strict=True)
    return list(np.interp(list(accumulate(map(len, glosses[:-1]))), in_glosses, in_text).tolist())


def _cheapest(places: Sequence[Break], profile: Profile, *, guided: bool) -> list[Break]:
    """The best of `places`, from the first to the last."""
    totals, previous = [0.0], [0]
    for number, stop in enumerate(places[1:], 1):
        best = math.inf, 0
        for earlier in reversed(range(number)):
            start = places[earlier]
            if stop.word - start.word > 1 and _out_of_reach(start, stop, profile):
                break
            promising = totals[earlier] + CUE_COST <= best[0]
            if promising and start.word < stop.word and start.offset <= stop.offset:
                best = min(best, (totals[earlier] + _cue_cost(start, stop, profile, guided), earlier))
        totals.append(best[0] + stop.cost)
        previous.append(best[1])
    path = [len(places) - 1]
    while path[-1]:
        path.append(previous[path[-1]])
    return [places[number] for number in reversed(path)]


def _out_of_reach(start: Break, stop: Break, profile: Profile) -> bool:
    return (
        stop.closes.spoken - start.opens.spoken > profile.line_columns
        or stop.closes.ms - start.opens.ms > profile.max_duration_ms
        or stop.word - start.word > 4 * profile.line_columns
    )


def _cue_cost(start: Break, stop: Break, profile: Profile, guided: bool) -> float:
    spoken = stop.closes.spoken - start.opens.spoken
    width = max(spoken, stop.closes.translated - start.opens.translated)
    room_ms = stop.opens.ms - start.opens.ms
    cost = CUE_COST + FULL_LINE_COST * min(1.0, width / profile.line_columns) ** 2
    if width > profile.line_columns:
        cost += OVERFLOW_COST + width - profile.line_columns
    if room_ms < profile.min_duration_ms:
        cost += SHORT_COST + FLASH_COST * (room_ms < FLASH_MS * 1.25)
    if guided and start.offset == stop.offset:
        cost += UNGUIDED_COST + spoken
    return cost + max(0.0, profile.reading_ms(width) - room_ms) / 200
