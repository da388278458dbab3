"""A guide's frame rate, and the offset of each of its pieces."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise, permutations

import numpy as np
from numpy.typing import NDArray

from jiboo.retiming.evidence import STEP_MS, Evidence, Ints, Piece, to_steps
from jiboo.retiming.search import search

_FRAME_RATES = [Fraction(24_000, 1001), Fraction(24), Fraction(25), Fraction(30_000, 1001), Fraction(30)]
# By what a guide's times are multiplied, with the frame rates (its own, the video's) that call for that.
RATES: dict[Fraction, list[tuple[Fraction, Fraction]]] = defaultdict(list)
for _guide, _video in permutations(_FRAME_RATES, 2):
    RATES[_guide / _video].append((_guide, _video))
# Every rate is one of these, or so close to one that the search finds it there in a few pieces.
_FAMILIES = [Fraction(*ratio) for ratio in ((1, 1), (25, 24), (24, 25), (5, 4), (4, 5), (6, 5), (5, 6))]
RATE_PRICE = 6.0
LONG_PIECE = 25  # cues; neither another episode nor another family of rates keeps time for so many

SIGNIFICANT = 7.0  # the score beyond the best of chance, which then reaches it once in about a thousand

IN_SYNC_MS = 250  # subtitlers lead and lag their speech by this much on purpose
WANDER_MS = 450  # and by this much for part of a programme
SAME_MS = 150  # offsets this close are one
DOUBT_MS = 1500
MOVE_PRICE = 6.0
TITLES_SHARE = 0.1  # of a guide's cues, at each end
CUT_PRICE = 6.0  # for leaving out any cue that there is room for at the start or the end
MEETING_GAIN = 2.0
UNHEARD_GAIN = 0.1  # for keeping a cue that lies over silence


@dataclass(frozen=True)
class Fit:
    rate: Fraction
    evidence: Evidence
    found: list[Piece]  # what the speech bears out
    pieces: list[Piece]  # the same, with the cues around them that the video has room for

    @property
    def share(self) -> float:
        """Of the guide that was found, or of the speech that it covers: either may be a part of the other."""
        evidence, rhythm = self.evidence, self.evidence.rhythm
        first, last = to_steps(self.extents_ms()).T
        speech = rhythm.speech_steps(np.array(0), np.array(rhythm.steps))
        covered = rhythm.speech_steps(first, last).sum() / speech
        return max(_count(self.found) / len(evidence.starts), float(covered))

    @property
    def may_be_chance(self) -> bool:
        """Whether it moves the guide on no more evidence than so wide a search finds in an unrelated one."""
        if self.rate == 1 and not any(piece.offset_ms for piece in self.found):
            return False
        surplus = sum(max(0, _beyond_chance(piece, self.evidence)) for piece in self.found)
        return surplus - math.log(len(RATES) + 1) < SIGNIFICANT

    def unfound(self) -> list[range]:
        """The cues before each piece that was found, and after the last."""
        edges = [0, *(edge for piece in self.found for edge in piece[:2]), len(self.evidence.starts)]
        return [range(first, stop) for first, stop in zip(edges[::2], edges[1::2], strict=True)]

    def extents_ms(self) -> Ints:
        """Where each piece that was found starts and ends in the video."""
        starts, ends = self.evidence.starts_ms, self.evidence.ends_ms
        extents = [(starts[first] + ms, ends[stop - 1] + ms) for first, stop, ms in self.found]
        return np.array(extents, np.int64).reshape(-1, 2)


def fit(evidence_at: Callable[[float], Evidence]) -> Fit:
    tried: dict[Fraction, tuple[float, Evidence, list[Piece]]] = {}

    def attempt(rate: Fraction) -> bool:
        evidence = evidence_at(float(rate))
        score, pieces = search(evidence, range(len(evidence.starts)), range(evidence.rhythm.steps))
        tried[rate] = score - RATE_PRICE * (rate != 1), evidence, pieces
        return _count(pieces) >= max(0.75 * len(evidence.starts), LONG_PIECE * len(pieces))

    def best() -> Fraction:
        return max(tried, key=lambda rate: tried[rate][0])

    any(attempt(rate) for rate in _FAMILIES)
    family = best()
    for rate in RATES:
        if rate != family and abs(rate / family - 1) < 0.002:
            attempt(rate)
    rate = best()
    _, evidence, pieces = tried[rate]
    found = [_nudged(piece, evidence) for piece in _checked(pieces, evidence)]
    stay = [rate == 1 and _fits_in_place(piece, evidence) for piece in found]
    if all(stay) or _barely_moves(found, evidence, rate):
        rate, evidence = Fraction(1), tried[Fraction(1)][1]
        found = [piece._replace(offset_ms=0) for piece in found]
    else:  # only a short move back keeps a piece clear of its neighbours
        found = [
            piece._replace(offset_ms=0) if stays and abs(piece.offset_ms) < DOUBT_MS else piece
            for piece, stays in zip(found, stay, strict=True)
        ]
    found = _joined(found)
    return Fit(rate, evidence, found, _widened(found, evidence))


def _count(pieces: list[Piece]) -> int:
    return sum(len(piece.cues) for piece in pieces)


def _beyond_chance(piece: Piece, evidence: Evidence) -> float:
    """Its score, less the logarithm of the number of tries, which is about what the best of them gets."""
    starts, room = evidence.starts + piece.offset_ms // STEP_MS, evidence.rhythm.steps
    offsets = room + int(np.diff(evidence.starts).clip(max=room).sum())
    # The more cues it passes over that the video has room for, the more stretches there were to pick from.
    passed_over = max(0, int(((starts >= 0) & (starts < room)).sum()) - len(piece.cues))
    stretches = math.comb(passed_over + 2, 2)
    return _score(piece.cues, piece.offset_ms, evidence) - math.log(offsets * stretches)


def _score(cues: range, offset_ms: int, evidence: Evidence) -> float:
    return float(evidence.moved(cues, offset_ms).clip(min=-3).sum())


def _joined(pieces: list[Piece]) -> list[Piece]:
    """With the same offset on both sides there was no break, however little the cues between are heard."""
    joined = pieces[:1]
    for piece in pieces[1:]:
        if abs(piece.offset_ms - joined[-1].offset_ms) <= SAME_MS:
            longer = max(joined[-1], piece, key=lambda each: len(each.cues))
            joined[-1] = Piece(joined[-1].first, piece.stop, longer.offset_ms)
        else:
            joined.append(piece)
    return joined


def _checked(pieces: list[Piece], evidence: Evidence) -> list[Piece]:
    """A few cues may keep time with any speech by chance, so a short piece needs its words too."""
    if (wording := evidence.wording) is None:
        return _joined(pieces)

    def is_real(piece: Piece) -> bool:
        return len(piece.cues) >= LONG_PIECE or bool(evidence.agreement(wording, [piece]).sum() >= 0)

    real = _joined(list(filter(is_real, pieces)))
    return list(filter(is_real, _filled(real, evidence))) if real else []


def _filled(pieces: list[Piece], evidence: Evidence) -> list[Piece]:
    """A piece too short to stand out in the whole video may do so in the gap between its neighbours."""
    filled, cue, place = [], 0, 0
    for piece in pieces:
        first, last = evidence.starts[[piece.first, piece.stop - 1]] + piece.offset_ms // STEP_MS
        filled += [*search(evidence, range(cue, piece.first), range(place, first))[1], piece]
        cue, place = piece.stop, last + evidence.held[piece.stop - 1]
    return filled + search(evidence, range(cue, len(evidence.starts)), range(place, evidence.rhythm.steps))[1]


def _nudged(piece: Piece, evidence: Evidence) -> Piece:
    nudge_ms = evidence.rhythm.nudge_ms(evidence.starts_ms[piece.cues] + piece.offset_ms)
    return piece._replace(offset_ms=piece.offset_ms + nudge_ms)


def _barely_moves(pieces: list[Piece], evidence: Evidence, rate: Fraction) -> bool:
    drift = float(1 - 1 / rate)
    moves_ms = np.abs(np.concatenate([evidence.starts_ms[p.cues] * drift + p.offset_ms for p in pieces]))
    return bool(moves_ms.max() <= WANDER_MS and np.quantile(moves_ms, 0.75) <= IN_SYNC_MS)


def _fits_in_place(piece: Piece, evidence: Evidence) -> bool:
    """Also where the video plays something twice, and the other time happens to suit a little better."""
    if abs(piece.offset_ms) <= IN_SYNC_MS:
        return True
    there, here = (_score(piece.cues, ms, evidence) for ms in (piece.offset_ms, 0))
    return here > 0.9 * there - MOVE_PRICE


def _widened(found: list[Piece], evidence: Evidence) -> list[Piece]:
    """Share out the cues that were not found. Songs and signs never are, but belong beside their scene."""
    if not found:
        return []
    count = len(evidence.starts)

    def outwards(cues: range, piece: Piece) -> int:
        gains = _gains(evidence, cues, piece.offset_ms, are_titles(cues, found, count))
        gains[np.isfinite(gains).sum() - 1] += CUT_PRICE
        return int(gains.argmax())

    edges = [found[0].first - outwards(range(found[0].first)[::-1], found[0])]
    for left, right in pairwise(found):
        edges += _parting(left, right, evidence)
    edges.append(found[-1].stop + outwards(range(found[-1].stop, count), found[-1]))
    return [Piece(edges[2 * at], edges[2 * at + 1], piece.offset_ms) for at, piece in enumerate(found)]


def _parting(left: Piece, right: Piece, evidence: Evidence) -> tuple[int, int]:
    """Where the left piece stops and the right one starts, without their meeting in the video."""
    between = range(left.stop, right.first)
    # Each of these has an entry for every number of cues that the left may take.
    taken = np.arange(len(between) + 1)
    held_ms = (evidence.starts_ms + evidence.held * STEP_MS)[left.stop - 1 : right.first] + left.offset_ms
    earliest = np.searchsorted(evidence.starts_ms, np.maximum.accumulate(held_ms) - right.offset_ms)
    room = right.first - np.maximum(earliest, left.stop + taken)
    gains_left = _gains(evidence, between, left.offset_ms)
    gains_left[1:][room[1:] < 0] = -np.inf
    gains_right, room = _gains(evidence, between[::-1], right.offset_ms), room.clip(0)
    # Most breaks take something from one side only, and then the pieces meet in the guide or in the video.
    meeting = gains_left + gains_right[room] + MEETING_GAIN
    apart = gains_left + np.maximum.accumulate(gains_right)[room]
    best = int(np.maximum(meeting, apart).argmax())
    given = room[best] if meeting[best] >= apart[best] else gains_right[: room[best] + 1].argmax()
    return left.stop + best, right.first - int(given)


def are_titles(unfound: range, found: list[Piece], count: int) -> bool:
    """Whether these cues at one end are just the titles and songs of a guide that is otherwise in sync."""
    return [piece.offset_ms for piece in found] == [0] and len(unfound) <= TITLES_SHARE * count


def _gains(evidence: Evidence, cues: range, offset_ms: int, trusted: bool = False) -> NDArray[np.float64]:
    """From taking none of these cues, the first, the first two, and so on."""
    scores = evidence.moved(cues, offset_ms)
    starts, steps = to_steps(evidence.starts_ms[cues] + offset_ms), evidence.steps[cues]
    # Only other speech in its place tells against a cue.
    contested = (evidence.rhythm.speech_steps(starts, starts + steps) > steps / 4) & (not trusted)
    scores[np.isfinite(scores) & ~contested] = UNHEARD_GAIN
    return np.cumsum(np.append(0, scores))
