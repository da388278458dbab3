"""The compiled beam search: from emissions to the likeliest run of lexicon entries."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

from jiboo.ctc.guidance import Guidance
from jiboo.ctc.lexicon import Entries
from jiboo.ctc.terms import Arcs
from jiboo.hokkien import FIRST_FINAL, UNITS
from jiboo.ngram import BOUNDARY, START, Ngram, advance
from jiboo.recogniser import Floats

CLAUSE_END = -1  # in place of an entry
_NEVER = -1e30
_SLOTS = 4096  # more than the paths that one step can usefully hold
_RESTART_COST = 1.5
_TERM_SOUND = -7.0  # the least log probability of any syllable of a term, so that none is put in unsaid


class Weights(NamedTuple):
    """What a pack may tune. Scores are natural logarithms, beside the units' own at weight 1."""

    paths: float = 48.0
    margin: float = 14.0  # paths this far behind the best are dropped
    language: float = 1.2
    tone: float = 0.6
    syllable: float = 7.0  # a reward that offsets the language model's cost
    run_on: float = 2.0  # the cost of a clause that goes on across a pause
    guide: float = 1.2
    guide_floor: float = 0.15  # the odds left to a character that the guide does not account for
    guide_spread: float = 0.2  # how far, as a share of the line, a clue's pull reaches


class Language(NamedTuple):
    """What may be written, and how likely it is."""

    entries: Entries
    model: Ngram
    arcs: Arcs
    guidance: Guidance
    stumbles: NDArray[np.bool_]  # for each character: whether a false start often begins with it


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
        ("state", np.int64),  # of the language model, or negative inside a term of the glossary
        ("spelling", np.int64),  # a hash of its entries
        ("recent", np.int64),  # its last three tokens, in 16 bits each
        ("link", np.int64),
        ("initial_step", np.int64),
        ("entry", np.int64),  # written at this step, and not yet linked
        ("sound", np.float64),
        ("sense", np.float64),
    ]
)
_UNWRITTEN = -2
_PRICE = np.dtype([("step", np.int32), ("tone", np.float32), ("guide", np.float32)])


class _Room(NamedTuple):
    beam: Any  # best first
    paths: Any  # all that the beam can become at one step
    slots: Any  # a hash table of those
    tops: Any  # and their best scores, as many as the beam holds
    prices: Any  # for each entry
    links: Any


_Function = TypeVar("_Function", bound=Callable[..., object])


def _compiled(**options: Any) -> Callable[[_Function], _Function]:
    """Nothing here allocates, so reference counts are left out."""
    decorator: Any = njit(cache=True, nogil=True, **{"_nrt": False, "no_cfunc_wrapper": True, **options})
    return cast(Callable[[_Function], _Function], decorator)


_inner = _compiled(no_cpython_wrapper=True)  # for functions that Python never calls


@_inner
def _add(a: float, b: float) -> float:
    high, low = max(a, b), min(a, b)
    return high if high - low > 12 else high + math.log1p(math.exp(low - high))


@_inner
def _score(path: Any) -> float:
    score: float = max(path.blank, path.held)
    return score


@_inner
def _advance(model: Ngram, state: int, token: int) -> tuple[float, int]:
    """Compiled once, where `advance` would be compiled into each caller."""
    return advance(model, state, token)


@_inner
def _branch(paths: Any, count: int, path: Any, blank: float, held: float) -> Any:
    """A copy of `path` with new scores, ready to be offered."""
    paths[count] = path
    new = paths[count]
    new.blank, new.held = blank, held
    return new


@_inner
def _offer(room: _Room, count: int, step: int) -> int:
    """Merge `paths[count]` with the path that has the same future, or keep it. Returns the new count."""
    paths, slots, tops = room.paths, room.slots, room.tops
    new = paths[count]
    # A path inside a term may yet come to nothing, so it never raises the bar for the others.
    score = _score(new) if new.state >= 0 else _NEVER
    slot = (new.state * UNITS + new.unit) * 40503 >> 3 & (_SLOTS - 1)
    while slots[slot, 0] == step:
        old = paths[slots[slot, 1]]
        if old.state == new.state and old.unit == new.unit:
            better = _score(new) > _score(old)
            if old.spelling == new.spelling:
                old.blank = new.blank = _add(old.blank, new.blank)
                old.held = new.held = _add(old.held, new.held)
            if better:
                paths[slots[slot, 1]] = new
            tops[0] = max(tops[0], score)
            return count
        slot = (slot + 1) & (_SLOTS - 1)
    if count == len(paths) - 1:
        return count
    slots[slot, 0], slots[slot, 1] = step, count
    at = len(tops) - 1
    if score > tops[at]:
        while at and tops[at - 1] < score:
            tops[at] = tops[at - 1]
            at -= 1
        tops[at] = score
    return count + 1


@_inner
def _bar(room: _Room, weights: Weights) -> float:
    """What a path must score to have a place in the next beam."""
    bar: float = max(room.tops[0] - weights.margin, room.tops[-1])
    return bar


@_inner
def _guided(guidance: Guidance, step: int, character: int, floor: float) -> float:
    odds, attention = 0.0, 0.0
    for clue in range(guidance.odds.shape[1]):
        odds += guidance.attention[step, clue] * guidance.odds[character, clue]
        attention += guidance.attention[step, clue]
    return math.log(floor + (1 - floor) * (odds + 1 - attention))


@_inner
def _sense(path: Any, entry: int, language: Language) -> tuple[float, int]:
    """The log probability of an entry after a path, and the state that it leads to."""
    token = language.entries.token[entry]
    if token < 0:
        return language.arcs.score[-1 - token], language.arcs.target[-1 - token]
    sense, state = _advance(language.model, path.state, token)
    # Written text has no stumbles, so the language model alone would spell one as some other word.
    if language.stumbles[language.entries.character[entry]]:
        for back in range(3):
            if (path.recent >> 16 * back) & 0xFFFF == token and -_RESTART_COST - back > sense:
                return -_RESTART_COST - back, token + 1  # the state of that token alone
    return sense, state


@_inner
def _price(price: Any, entry: int, step: int, tones: Floats, language: Language, floor: float) -> None:
    """What an entry's tone and the guide say of it at this step, which is the same for every path."""
    chance = 1e-9
    for tone in range(tones.shape[1]):
        chance += language.entries.tones[entry, tone] * tones[step, tone]
    price.step, price.tone = step, math.log(chance)
    price.guide = _guided(language.guidance, step, language.entries.character[entry], floor)


@_inner
def _keep_best(paths: Any, count: int, beam: Any, floor: float) -> int:
    """Fill the beam, by insertion, and return its width."""
    width = ordinary = 0
    for index in range(count):
        path = paths[index]
        score = _score(path)
        if score < floor or score <= _NEVER:
            continue
        at = width
        if width == len(beam):
            at -= 1
            # A path inside a term gives way to the only one that is not, whatever their scores.
            if ordinary == 1 and beam[at].state >= 0 and path.state < 0:
                continue
            if score <= _score(beam[at]) and (ordinary or path.state < 0):
                continue
            ordinary -= beam[at].state >= 0
        width, ordinary = at + 1, ordinary + (path.state >= 0)
        while at and _score(beam[at - 1]) < score:
            beam[at] = beam[at - 1]
            at -= 1
        beam[at] = path
    return width


@_inner
def _begin_syllables(path: Any, room: _Room, count: int, step: int, units: Floats, weights: Weights) -> int:
    total = _add(path.blank, path.held)
    for initial in range(1, FIRST_FINAL):
        if total + units[step, initial] > _bar(room, weights):
            new = _branch(room.paths, count, path, _NEVER, total + units[step, initial])
            new.unit, new.initial_step = initial, step
            count = _offer(room, count, step)
    return count


@_inner
def _end_syllables(
    path: Any,
    room: _Room,
    count: int,
    step: int,
    units: Floats,
    tones: Floats,
    language: Language,
    weights: Weights,
) -> int:
    entries, arcs = language.entries, language.arcs
    total, bar = _add(path.blank, path.held) + weights.syllable, _bar(room, weights)
    for final in range(FIRST_FINAL, UNITS):
        if total + units[step, final] < bar:
            continue
        sound = units[path.initial_step, path.unit] + units[step, final]
        syllable = path.unit * UNITS + final
        for entry in range(entries.first[syllable], entries.first[syllable + 1]):
            token, price = entries.token[entry], room.prices[entry]
            if (arcs.source[-1 - token] if token < 0 else 0) != min(path.state, 0):
                continue
            if price.step != step:
                _price(price, entry, step, tones, language, weights.guide_floor)
            score = total + units[step, final] + weights.tone * price.tone + weights.guide * price.guide
            if score < bar or (token < 0 and sound < _TERM_SOUND):
                continue
            sense, state = _sense(path, entry, language)
            if score + weights.language * sense > bar:
                new = _branch(room.paths, count, path, _NEVER, score + weights.language * sense)
                new.unit, new.state = final, state
                new.recent = (path.recent & 0xFFFFFFFF) << 16 | token * (token > 0)
                new.entry, new.spelling = entry, path.spelling * 1000003 + entry + 1
                new.sound, new.sense = sound + price.tone, sense + price.guide
                count = _offer(room, count, step)
                bar = _bar(room, weights)
    return count


@_compiled()
def _search(
    units: Floats, tones: Floats, pauses: NDArray[np.bool_], language: Language, weights: Weights, room: _Room
) -> int:
    """Returns the last link of the best path."""
    beam, width, linked = room.beam, 1, 0
    # Not literals, for which Numba would compile each function that takes them a second time.
    boundary: Any = np.int32(BOUNDARY)
    for step in range(len(units)):
        count: Any = np.int64(0)
        for index in range(len(beam)):
            room.tops[index] = _NEVER
        for index in range(width):  # staying is cheap to score, and sets the bar for the rest
            path = beam[index]
            blank, in_clause = (
                _add(path.blank, path.held) + units[step, 0],
                pauses[step] and path.state != START,
            )
            held = path.held + units[step, path.unit]
            _branch(room.paths, count, path, blank - weights.run_on * in_clause, held)
            count = _offer(room, count, step)
            if in_clause and path.state >= 0 and not 0 < path.unit < FIRST_FINAL:
                sense, state = _advance(language.model, path.state, boundary)
                new = _branch(room.paths, count, path, blank + weights.language * sense, _NEVER)
                new.sense, new.state = sense, state
                new.entry, new.unit, new.spelling = CLAUSE_END, 0, path.spelling * 1000003
                count = _offer(room, count, step)
        for index in range(width):
            path = beam[index]
            if 0 < path.unit < FIRST_FINAL:
                count = _end_syllables(path, room, count, step, units, tones, language, weights)
            else:
                count = _begin_syllables(path, room, count, step, units, weights)

        width = _keep_best(room.paths, count, beam, _bar(room, weights))
        for index in range(width):
            path = beam[index]
            if path.entry != _UNWRITTEN:
                link = room.links[linked]
                link.before, link.entry = path.link, path.entry
                link.sound, link.sense = path.sound, path.sense
                link.initial_step, link.final_step = path.initial_step, step
                path.link, path.entry = linked, _UNWRITTEN
                linked += 1

    best, last = _NEVER, -1
    for index in range(width):
        path = beam[index]
        score = _add(path.blank, path.held)
        if path.state < 0:
            continue
        if path.state != START:
            score += weights.language * _advance(language.model, path.state, boundary)[0]
        if 0 < path.unit < FIRST_FINAL:
            score -= weights.margin / 2  # it ends in the middle of a syllable
        if score > best:
            best, last = score, path.link
    return last


def search(
    units: Floats, tones: Floats, pauses: NDArray[np.bool_], language: Language, weights: Weights
) -> NDArray[Any]:
    """The best path's links, in order. A clause may end at each step that `pauses` marks."""
    beam, prices = np.zeros(int(weights.paths), _PATH), np.zeros(len(language.entries.token), _PRICE)
    beam["held"], beam["state"], beam["link"], beam["entry"] = _NEVER, START, -1, _UNWRITTEN
    prices["step"] = -1
    links = np.empty(len(units) * len(beam), LINK)
    paths, slots = np.empty(_SLOTS // 2, _PATH), np.full((_SLOTS, 2), -1, np.int32)
    room = _Room(beam, paths, slots, np.empty(len(beam)), prices, links)
    last, order = _search(units, np.exp(tones), pauses, language, weights, room), []
    while last >= 0:
        order.append(last)
        last = links["before"][last]
    return links[order[::-1]]
