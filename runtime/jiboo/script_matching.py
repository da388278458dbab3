"""Finds where in a script each heard syllable belongs: a Viterbi search, one block of speech at a time.

The path is either on the script, at one of its places, or off it. Off the script it may pass over any
speech and any text, which is cheapest from the end of one line to the start of one soon after.
Scores are log odds against speech that is not in the script.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jiboo.hokkien import HAN, Syllable, likeness
from jiboo.numerals import BESIDE_NUMERALS, NUMERALS
from jiboo.pieces import Piece
from jiboo.recogniser import Character, Floats

SAME, UNLIKE = 3.0, -1.5  # and between them for a syllable that is half right
CERTAIN_COST = 1.0  # more for any difference, when the recogniser is sure of what it heard
NUMERAL = 1.5  # any numeral will do for a number, since there are so many ways to say one
UNSAID_COST = 2.0  # for a character that was not heard; a Latin word may well not be, and costs a quarter
EXTRA_COST = 2.0  # for a syllable that was not written
LONGER_COST = 0.4  # for each further syllable of a number or a Latin word
LINE_EDGE, CLAUSE_EDGE, INNER_EDGE = 2.0, 4.5, 10.0  # for leaving the script, and for coming back
SKIP_COST = 0.03  # for each place passed over
LEAP_COST = 16.0  # for going anywhere, backwards too: a trailer, a retake, items in another order
PAUSE_COST = 1.5  # for a pause inside a clause, or none before a line
PAUSE_MS = 250

BLOCK, LOOKAHEAD = 200, 120  # syllables
NEAR, AROUND = 800, 80  # places that are searched: after the last one, and around a run of the same text
RUN = 4

_NEVER = np.float32(-1e6)


class Heard(NamedTuple):
    character: Character
    syllable: Syllable | None
    pause_ms: int  # before it


class Match(NamedTuple):
    heard: Heard
    place: int | None  # None off the script. A place is repeated by the syllables that follow its own.
    score: float
    arrives_at: int | None  # if the path was off the script just before: `place`, or unsaid text before it


class Matcher:
    def __init__(
        self, pieces: Sequence[Piece], line_starts: Sequence[int], read: Callable[[str], Sequence[Syllable]]
    ) -> None:
        kinds = {said: kind for kind, said in enumerate(dict.fromkeys(piece.said for piece in pieces))}
        self._kinds, self._kind = kinds, np.array([kinds[piece.said] for piece in pieces])
        self._text = "".join(piece.said[0] for piece in pieces)
        self._elastic = np.array([not HAN.match(said) for said in kinds])
        self._number = np.array([said[0].isdigit() for said in kinds])
        self._numerals = {s[:2] for character in NUMERALS + BESIDE_NUMERALS for s in read(character)}
        readings = [(kind, syllable) for said, kind in kinds.items() for syllable in read(said)]
        self._syllables = {s: number for number, s in enumerate(dict.fromkeys(s for _, s in readings))}
        self._readings = np.array([(kind, self._syllables[s]) for kind, s in readings], int).reshape(-1, 2).T
        self._scores = lru_cache(maxsize=1024)(self._score_kinds)
        self._edge = np.array([LINE_EDGE, *(CLAUSE_EDGE if p.ends_clause else INNER_EDGE for p in pieces)])
        self._edge[[*line_starts, len(pieces)]] = LINE_EDGE

    def matches(self, speech: Iterable[Heard]) -> Iterator[Match]:
        speech, waiting, passed, on_script = iter(speech), list[Heard](), 0, False
        while waiting := waiting + list(islice(speech, BLOCK + LOOKAHEAD - len(waiting))):
            ended = len(waiting) < BLOCK + LOOKAHEAD
            for match in self._search(waiting, passed, on_script, ended)[: None if ended else BLOCK]:
                on_script = match.place is not None
                passed = passed if match.place is None else match.place + 1
                yield match
            waiting = [] if ended else waiting[BLOCK:]

    def _score_kinds(self, sound: Syllable | None) -> Floats:
        """How well a sound fits each different piece."""
        scores = np.zeros(len(self._kinds), np.float32)  # nothing is known of those without a reading
        if sound:
            alike = np.array([likeness(sound, syllable) for syllable in self._syllables])
            kinds, syllables = self._readings
            scores[kinds] = UNLIKE
            np.maximum.at(scores, kinds, UNLIKE + (SAME - UNLIKE) * alike[syllables] ** 2.5)
            scores[self._number] = NUMERAL if sound[:2] in self._numerals else UNLIKE / 2
        return scores

    def _score(self, heard: Heard, kinds: NDArray[Any]) -> Floats:
        same = kinds == self._kinds.get(heard.character.text, -1)
        scores = np.where(same, np.float32(SAME), self._scores(heard.syllable)[kinds])
        differs = (scores < SAME) & ~self._elastic[kinds]
        return np.where(differs, scores - np.float32(CERTAIN_COST * heard.character.confidence), scores)

    def _places(self, speech: Sequence[Heard], passed: int) -> NDArray[Any]:
        """The places that are worth searching, in order."""
        wanted = np.zeros(len(self._text), np.bool_)
        near = slice(max(passed - 1 - AROUND, 0), passed + NEAR)
        wanted[near] = True
        text, nearby = "".join(heard.character.text[0] for heard in speech), self._text[near]
        for run in (text[at : at + RUN] for at in range(len(text) - RUN + 1)):
            if run not in nearby:
                for found in self._text.find(run), self._text.find(run, passed):
                    wanted[max(found - AROUND, 0) : found + AROUND] |= found >= 0
        return np.flatnonzero(wanted)

    def _search(self, speech: Sequence[Heard], passed: int, on_script: bool, ended: bool) -> list[Match]:
        """State n is the boundary before `places[n]`, and so after `places[n - 1]`."""
        places = self._places(speech, passed)
        boundaries, kinds = np.append(places[0], places + 1), self._kind[places]
        edge, elastic = self._edge[boundaries], self._elastic[kinds]
        barrier = np.where(np.diff(boundaries) > 1, _NEVER, 0)
        unsaid = np.append(0, np.cumsum(np.where(elastic, UNSAID_COST / 4, UNSAID_COST) - barrier))
        skipped = SKIP_COST * boundaries
        paused = -PAUSE_COST * (edge == INNER_EDGE)
        unpaused = -PAUSE_COST / 2 * (edge == LINE_EDGE)

        on, off = np.full((2, len(boundaries)), _NEVER, np.float64)
        (on if on_script else off)[np.searchsorted(boundaries, passed)] = 0
        trail = []
        for heard in speech:
            # Between two syllables: text goes unsaid, the path leaves the script, moves, and comes back.
            on, on_from = best_before(on, unsaid)
            leaves = on - edge > off
            off, off_from = best_before(np.maximum(off, on - edge), skipped)
            best = int(off.argmax())
            off_from[off < off[best] - LEAP_COST] = off_from[best]
            off = np.maximum(off, off[best] - LEAP_COST)
            back, back_from = best_before(off - edge, unsaid)
            arrives = back > on

            scores = self._score(heard, kinds)
            pause = paused if heard.pause_ms >= PAUSE_MS else unpaused
            matched = np.append(_NEVER, (np.maximum(on, back) + pause)[:-1] + scores + barrier)
            longer = np.minimum(scores, NUMERAL) - LONGER_COST - 2 * PAUSE_COST * (heard.pause_ms >= PAUSE_MS)
            extra = on + np.append(-EXTRA_COST, np.where(elastic, longer, -EXTRA_COST))
            on = np.maximum(matched, extra)
            trail.append((matched >= extra, arrives, back_from, off_from, leaves, on_from))

        closed, closed_from = best_before(on, unsaid)
        closed -= edge * ended
        on_script = closed.max() > off.max()
        state, matches = closed_from[closed.argmax()] if on_script else off.argmax(), []
        for heard, (is_match, arrives, back_from, off_from, leaves, on_from) in zip(
            reversed(speech), reversed(trail), strict=True
        ):
            if on_script and state:
                place, score = int(places[state - 1]), float(self._score(heard, kinds[state - 1 : state])[0])
                on_script = not (is_match[state] and arrives[state - 1])
                state -= is_match[state]
                first = None if on_script else int(boundaries[state := back_from[state]])
                matches.append(Match(heard, place, score, first))
            else:
                matches.append(Match(heard, None, 0.0, None))
            if not on_script:
                state = off_from[state]
                on_script = leaves[state]
            state = on_from[state] if on_script else state
        return matches[::-1]


def best_before(scores: NDArray[Any], costs: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """Each state's best score by moving forward, which costs the difference of `costs`, and from where."""
    raised = scores + costs
    best = np.maximum.accumulate(raised)
    return best - costs, np.maximum.accumulate(np.arange(len(best), dtype=np.int32) * (raised == best))
