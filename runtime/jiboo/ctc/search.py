"""The compiled beam search: from emissions to the likeliest run of lexicon entries."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from jiboo.ctc.guidance import Guidance
from jiboo.ctc.lexicon import Entries
from jiboo.hokkien import FIRST_FINAL, UNITS
from jiboo.ngram import BOUNDARY, START, Ngram, advance
from jiboo.recogniser import Floats

CLAUSE_END = -1  # in place of an entry
_NEVER = -1e30
_SLOTS = 4096  # more than the paths that one step can usefully hold


class Weights(NamedTuple):
    """What a pack may tune. Scores are natural logarithms, beside the units' own at weight 1."""

    paths: float = 32.0
    margin: float = 14.0  # paths this far behind the best are dropped
    language: float = 1.0
    tone: float = 0.6
    syllable: float = 4.0  # a reward that offsets the language model's cost
    run_on: float = 1.0  # the cost of a clause that goes on across a pause
    guide: float = 1.0
    guide_floor: float = 0.15  # the odds left to a character that the guide does not account for
    guide_spread: float = 0.3  # how far, as a share of the line, a clue's pull reaches


# A written syllable, and through `before` all that led to it.
LINK = np.dtype(
    [
        ("before", np.int32),
        ("entry", np.int32),
        ("initial_step", np.int32),
        ("final_step", np.int32),
        ("sound", np.float32),  # the log probability of its units and tone
        ("sense", np.float32),  # and of its token, by the language model and the guide
    ],
    align=True,
)
_PATH = np.dtype(
    [
        ("blank", np.float64),  # the score of its alignments that end in a blank
        ("held", np.float64),  # and of those that end in `unit`
        ("unit", np.int64),  # the last one heard; after an initial, a syllable is half done
        ("state", np.int64),  # of the language model
        ("spelling", np.int64),  # a hash of its entries
        ("link", np.int64),
        ("initial_step", np.int64),
        ("entry", np.int64),  # written at this step, and not yet linked
        ("sound", np.float64),
        ("sense", np.float64),
    ]
)
_UNWRITTEN = -2


@njit(cache=True, nogil=True)
def _add(a: float, b: float) -> float:
    high, low = max(a, b), min(a, b)
    return high if high - low > 12 else high + math.log1p(math.exp(low - high))


@njit(cache=True, nogil=True)
def _offer(paths: Any, count: int, slots: Any, stamp: int) -> int:
    """Merge `paths[count]` with the path that has the same future, or keep it. Returns the new count."""
    new = paths[count]
    slot = (new.state * UNITS + new.unit) * 40503 >> 3 & (_SLOTS - 1)
    while slots[slot, 0] == stamp:
        old = paths[slots[slot, 1]]
        if old.state == new.state and old.unit == new.unit:
            better = max(new.blank, new.held) > max(old.blank, old.held)
            if old.spelling == new.spelling:
                old.blank = new.blank = _add(old.blank, new.blank)
                old.held = new.held = _add(old.held, new.held)
            if better:
                paths[slots[slot, 1]] = new
            return count
        slot = (slot + 1) & (_SLOTS - 1)
    if count == len(paths) - 1:
        return count
    slots[slot, 0], slots[slot, 1] = stamp, count
    return count + 1


@njit(cache=True, nogil=True)
def _guided(guidance: Guidance, step: int, character: int, floor: float) -> float:
    odds, attention = 0.0, 0.0
    for clue in range(guidance.odds.shape[1]):
        odds += guidance.attention[step, clue] * guidance.odds[character, clue]
        attention += guidance.attention[step, clue]
    return math.log(floor + (1 - floor) * (odds + 1 - attention))


@njit(cache=True, nogil=True)
def _extend(
    beam: Any,
    paths: Any,
    slots: Any,
    step: int,
    units: Floats,
    tones: Floats,
    entries: Entries,
    model: Ngram,
    guidance: Guidance,
    weights: Weights,
    pause: bool,
    priced: Any,
) -> int:
    """Fill `paths` with all that the beam, best first, can become at this step. Returns their number."""
    count, best, heard = 0, _NEVER, units[step]
    for path in beam:
        total = _add(path.blank, path.held)
        between_syllables = not 0 < path.unit < FIRST_FINAL
        may_end = pause and between_syllables and path.state != START

        paths[count] = path
        new = paths[count]
        new.blank = total + heard[0] - (weights.run_on if pause and path.state != START else 0.0)
        new.held = path.held + heard[path.unit]
        best = max(best, new.blank, new.held)
        count = _offer(paths, count, slots, step)

        if may_end:
            paths[count] = path
            new = paths[count]
            new.sense, new.state = advance(model, path.state, BOUNDARY)
            new.blank, new.held = total + heard[0] + weights.language * new.sense, _NEVER
            new.entry, new.unit, new.spelling = CLAUSE_END, 0, path.spelling * 1000003
            count = _offer(paths, count, slots, step)

        if between_syllables:
            for initial in range(1, FIRST_FINAL):
                if total + heard[initial] > best - weights.margin:
                    paths[count] = path
                    new = paths[count]
                    new.blank, new.held = _NEVER, total + heard[initial]
                    new.unit, new.initial_step = initial, step
                    best = max(best, new.held)
                    count = _offer(paths, count, slots, step)
            continue

        for final in range(FIRST_FINAL, UNITS):
            reached = total + heard[final] + weights.syllable
            if reached < best - weights.margin:
                continue
            syllable = path.unit * UNITS + final
            for entry in range(entries.first[syllable], entries.first[syllable + 1]):
                if priced[entry, 0] != step:  # the same for every path
                    chance = 1e-9
                    for tone in range(tones.shape[1]):
                        chance += entries.tones[entry, tone] * tones[step, tone]
                    priced[entry, 0], priced[entry, 1] = step, math.log(chance)
                    priced[entry, 2] = _guided(guidance, step, entries.character[entry], weights.guide_floor)
                score = reached + weights.tone * priced[entry, 1] + weights.guide * priced[entry, 2]
                if score < best - weights.margin:
                    continue
                sense, state = advance(model, path.state, entries.token[entry])
                score += weights.language * sense
                if score > best - weights.margin:
                    paths[count] = path
                    new = paths[count]
                    new.blank, new.held, new.unit, new.state = _NEVER, score, final, state
                    new.entry, new.spelling = entry, path.spelling * 1000003 + entry + 1
                    new.sound = units[path.initial_step, path.unit] + heard[final] + priced[entry, 1]
                    new.sense = sense + priced[entry, 2]
                    best = max(best, score)
                    count = _offer(paths, count, slots, step)
    return count


@njit(cache=True, nogil=True)
def _search(
    units: Floats,
    tones: Floats,
    pauses: NDArray[np.bool_],
    entries: Entries,
    model: Ngram,
    guidance: Guidance,
    weights: Weights,
    beam: Any,
    paths: Any,
    slots: Any,
    priced: Any,
    links: Any,
) -> int:
    """Returns the last link of the best path."""
    width, linked = 1, 0
    scores = np.empty(len(paths))
    for step in range(len(units)):
        count = _extend(
            beam[:width], paths, slots, step, units, tones, entries, model, guidance, weights, pauses[step], priced
        )
        for index in range(count):
            scores[index] = max(paths[index].blank, paths[index].held)
        width, floor = 0, _NEVER
        while width < len(beam):  # picking the best each time compiles far quicker than a sort
            top = 0
            for index in range(1, count):
                if scores[index] > scores[top]:
                    top = index
            if scores[top] <= floor:
                break
            floor, scores[top] = max(floor, scores[top] - weights.margin), _NEVER
            beam[width] = paths[top]
            path = beam[width]
            width += 1
            if path.entry != _UNWRITTEN:
                link = links[linked]
                link.before, link.entry, link.sound, link.sense = path.link, path.entry, path.sound, path.sense
                link.initial_step, link.final_step = path.initial_step, step
                path.link, path.entry = linked, _UNWRITTEN
                linked += 1
    best, last = _NEVER, -1
    for path in beam[:width]:
        score = _add(path.blank, path.held)
        if path.state != START:
            score += weights.language * advance(model, path.state, BOUNDARY)[0]
        if 0 < path.unit < FIRST_FINAL:
            score -= weights.margin / 2  # it ends in the middle of a syllable
        if score > best:
            best, last = score, path.link
    return last


def search(
    units: Floats,
    tones: Floats,
    pauses: NDArray[np.bool_],
    entries: Entries,
    model: Ngram,
    guidance: Guidance,
    weights: Weights,
) -> NDArray[Any]:
    """The best path's links, in order. A clause may end at each step that `pauses` marks."""
    beam, paths = np.zeros(int(weights.paths), _PATH), np.zeros(_SLOTS // 2, _PATH)
    beam["held"], beam["state"], beam["link"], beam["entry"] = _NEVER, START, -1, _UNWRITTEN
    slots, priced = np.full((_SLOTS, 2), -1, np.int32), np.full((len(entries.token), 3), -1, np.float32)
    links = np.empty(len(units) * len(beam), LINK)
    last = _search(units, np.exp(tones), pauses, entries, model, guidance, weights, beam, paths, slots, priced, links)
    order = []
    while last >= 0:
        order.append(last)
        last = links["before"][last]
    return links[order[::-1]]
