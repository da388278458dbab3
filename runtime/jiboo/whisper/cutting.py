"""Cuts a span into stretches like those that a model was trained on, each with its own guide text."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from jiboo.pairing import Pairing
from jiboo.pieces import pieces
from jiboo.recogniser import SAMPLES_PER_MS, Floats, GuideCue, Span, Word

SENTENCE_PAUSE_MS = 450  # a shorter one may well be a comma
SHORTEST_MS = 1200  # of the speech on either side of such a pause
STRAY = 2  # characters; so few beside a guide cue are its own, heard early or late
MARGIN_MS = 500  # of audio around the words, when there is no room for all of it
WHOLE_SHARE = 0.7  # a stretch that covers this much of a cue's time gets all of its text
SPARE = 1.3  # characters of a divided cue for each syllable, since a clue too many does less harm


class Stretch(NamedTuple):
    start_ms: int
    end_ms: int
    heard: Sequence[Word]  # by the aligner
    guide: str

    @property
    def evidence(self) -> str:
        """The characters that are known to belong here."""
        return "".join(word.text for word in self.heard) + self.guide

    def samples(self, span: Span) -> Floats:
        first, last = ((ms - span.start_ms) * SAMPLES_PER_MS for ms in (self.start_ms, self.end_ms))
        return span.samples[first:last]


def stretches(
    span: Span, heard: Sequence[Word], guide: Sequence[GuideCue], longest_ms: int, at_pauses: bool
) -> list[Stretch]:
    """In order, without overlap, and none longer than `longest_ms`. Cuts fall only between words."""
    groups = _by_cue(heard, guide)
    edges = [span.start_ms, *(_between(a[-1], b[0]) for (_, a), (_, b) in pairwise(groups)), span.end_ms]
    return [
        stretch._replace(guide=_share(cue, stretch)) if cue else stretch
        for (cue, words), (start_ms, end_ms) in zip(groups, pairwise(edges), strict=False)
        for stretch in _divided(Stretch(start_ms, end_ms, words, ""), longest_ms, at_pauses and not cue)
    ]


def syllables(words: Sequence[Word]) -> int:
    return sum(len(word.characters) for word in words)


def _by_cue(heard: Sequence[Word], guide: Sequence[GuideCue]) -> list[tuple[GuideCue | None, list[Word]]]:
    pairing = Pairing(guide)
    groups: list[tuple[GuideCue | None, list[Word]]] = []
    for state, pairs in groupby(pairing.pair(heard), itemgetter(0)):
        cue, words = pairing.cues[state // 2] if state % 2 else None, [word for _, word in pairs]
        if groups and words[0].start_ms - groups[-1][1][-1].end_ms < SENTENCE_PAUSE_MS:
            last_cue, last = groups[-1]
            if (not cue and syllables(words) <= STRAY) or (not last_cue and syllables(last) <= STRAY):
                groups[-1] = cue or last_cue, last + words
                continue
        groups.append((cue, words))
    return groups


def _between(before: Word, after: Word) -> int:
    return (before.end_ms + after.start_ms) // 2


def _divided(stretch: Stretch, longest_ms: int, at_pauses: bool) -> Iterator[Stretch]:
    start_ms, end_ms, words, _ = stretch
    if end_ms - start_ms > longest_ms:
        start_ms = max(start_ms, words[0].start_ms - MARGIN_MS)
        end_ms = min(end_ms, words[-1].end_ms + MARGIN_MS)
    too_long = end_ms - start_ms > longest_ms
    places = [at for at in range(1, len(words)) if too_long or (at_pauses and _ends_sentence(words, at))]
    if not places:
        start_ms = max(start_ms, min(words[0].start_ms, end_ms - longest_ms))
        yield Stretch(start_ms, min(end_ms, start_ms + longest_ms), words, "")
        return
    at = max(places, key=lambda at: _merit(words, at))
    cut_ms = _between(words[at - 1], words[at])
    yield from _divided(Stretch(start_ms, cut_ms, words[:at], ""), longest_ms, at_pauses)
    yield from _divided(Stretch(cut_ms, end_ms, words[at:], ""), longest_ms, at_pauses)


def _shorter_side_ms(words: Sequence[Word], at: int) -> int:
    return min(words[at - 1].end_ms - words[0].start_ms, words[-1].end_ms - words[at].start_ms)


def _ends_sentence(words: Sequence[Word], at: int) -> bool:
    pause_ms = words[at].start_ms - words[at - 1].end_ms
    return pause_ms >= SENTENCE_PAUSE_MS and _shorter_side_ms(words, at) >= SHORTEST_MS


def _merit(words: Sequence[Word], at: int) -> float:
    """In milliseconds of pause. Without any pause, the cut goes after a clause or near the middle."""
    pause_ms = words[at].start_ms - words[at - 1].end_ms
    return pause_ms + 100 * words[at - 1].ends_clause + _shorter_side_ms(words, at) / 20


def _share(cue: GuideCue, stretch: Stretch) -> str:
    """The two languages keep much the same order, so part of a cue's time has that part of its text."""
    text, length_ms = " ".join(cue.text.split()), max(cue.end_ms - cue.start_ms, 1)
    before_ms, after_ms = max(stretch.start_ms - cue.start_ms, 0), max(cue.end_ms - stretch.end_ms, 0)
    if before_ms + after_ms <= (1 - WHOLE_SHARE) * length_ms:
        return text
    parts, wanted = pieces(text), round(SPARE * syllables(stretch.heard)) + 1
    first = round(max(len(parts) - wanted, 0) * before_ms / (before_ms + after_ms))
    return "".join(part.written for part in parts[first : first + wanted]).strip()
