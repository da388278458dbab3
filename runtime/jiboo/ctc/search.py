"""The compiled beam search: from emissions to the likeliest run of lexicon entries."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jiboo.beam import (
    NEVER,
    PATH,
    UNWRITTEN,
    Room,
    advance,
    bar_of,
    branch,
    compiled,
    inner,
    keep_best,
    log_add,
    note_rival,
    offer,
)
from jiboo.ctc.guidance import Guidance
from jiboo.ctc.lexicon import Entries
from jiboo.ctc.rivals import weigh_rivals
from jiboo.ctc.terms import Arcs
from jiboo.hokkien import FIRST_FINAL, UNITS
from jiboo.ngram import BOUNDARY, START, Ngram
from jiboo.recogniser import Floats

CLAUSE_END = -1  # in place of an entry
_RESTART_COST = 1.5
_RIVALS_A_STEP = 2  # for each path of the beam, which is more than noise brings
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
    # The log odds that a character is right: a constant, and the weight of each of `decoder.evidence`.
    sure: float = 5.9
    sure_sound: float = 0.34
    sure_sense: float = 0.38
    sure_next: float = 0.25
    sure_around: float = 0.0
    sure_clarity: float = 0.0
    sure_rivals: float = 0.0
    # Where a pack knows Mandarin too:
    doubt: float = -5.0  # a clause whose syllables score less than this on average may be Mandarin
    switch: float = 5.0  # the lead that Mandarin needs in a clause
    mandarin: float = 0.5  # and more for each syllable
    # On a stock Whisper:
    clear: float = 0.9  # the clarity of speech for which Whisper's own Mandarin is the poorer guess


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
        ("total", np.float32),  # the score of the path so far
        ("rivals", np.float32),  # on the best path: the odds of those that had something else here
    ],
    align=True,
)


class Found(NamedTuple):
    links: NDArray[Any]  # of the best path, in order
    score: float


# A state is the language model's. After an initial, a syllable is half done.
_PATH = np.dtype(
    [
        *PATH,
        ("recent", np.int64),  # its last three tokens, in 16 bits each
        ("initial_step", np.int64),
        ("sound", np.float64),
        ("sense", np.float64),
    ]
)
_PRICE = np.dtype([("step", np.int32), ("tone", np.float32), ("guide", np.float32)])


@inner
def _guided(guidance: Guidance, step: int, character: int, floor: float) -> float:
    odds, attention = 0.0, 0.0
    for clue in range(guidance.odds.shape[1]):
        odds += guidance.attention[step, clue] * guidance.odds[character, clue]
        attention += guidance.attention[step, clue]
    return math.log(floor + (1 - floor) * (odds + 1 - attention))


@inner
def _is_recent(path: Any, token: int) -> bool:
    recent: int = path.recent
    return token > 0 and token in (recent & 0xFFFF, recent >> 16 & 0xFFFF, recent >> 32 & 0xFFFF)


@inner
def _sense(path: Any, entry: int, language: Language) -> tuple[float, int]:
    """The log probability of an entry after a path, and the state that it leads to."""
    token = language.entries.token[entry]
    if token < 0:
        return language.arcs.score[-1 - token], language.arcs.target[-1 - token]
    sense, state = advance(language.model, path.state, token)
    # Written text has no stumbles, so the language model alone would spell one as some other word.
    if language.stumbles[language.entries.character[entry]]:
        for back in range(3):
            if (path.recent >> 16 * back) & 0xFFFF == token and -_RESTART_COST - back > sense:
                return -_RESTART_COST - back, token + 1  # the state of that token alone
    return sense, state


@inner
def _price(price: Any, entry: int, step: int, tones: Floats, language: Language, floor: float) -> None:
    """What an entry's tone and the guide say of it at this step, which is the same for every path."""
    chance = 1e-9
    for tone in range(tones.shape[1]):
        chance += language.entries.tones[entry, tone] * tones[step, tone]
    price.step, price.tone = step, math.log(chance)
    price.guide = _guided(language.guidance, step, language.entries.character[entry], floor)


@inner
def _begin_syllables(path: Any, room: Room, count: int, step: int, units: Floats, weights: Weights) -> int:
    total = log_add(path.blank, path.held)
    for initial in range(1, FIRST_FINAL):
        if total + units[step, initial] > bar_of(room, weights.margin):
            new = branch(room.paths, count, path, NEVER, total + units[step, initial])
            new.unit, new.initial_step = initial, step
            count = offer(room, count, step)
    return count


@inner
def _end_syllables(
    path: Any,
    room: Room,
    count: int,
    step: int,
    units: Floats,
    tones: Floats,
    language: Language,
    weights: Weights,
) -> int:
    entries, arcs = language.entries, language.arcs
    total, bar = log_add(path.blank, path.held) + weights.syllable, bar_of(room, weights.margin)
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
            guided = price.guide
            if guided > 0 and _is_recent(path, token):  # one character of the guide accounts for only one
                score, guided = score - weights.guide * guided, 0.0
            sense, state = _sense(path, entry, language)
            if score + weights.language * sense > bar:
                new = branch(room.paths, count, path, NEVER, score + weights.language * sense)
                new.unit, new.state = final, state
                new.recent = (path.recent & 0xFFFFFFFF) << 16 | token * (token > 0)
                new.entry, new.spelling = entry, path.spelling * 1000003 + entry + 1
                new.sound, new.sense = sound + price.tone, sense + guided
                count = offer(room, count, step)
                bar = bar_of(room, weights.margin)
    return count


@inner
def _finish(room: Room, width: int, steps: int, language: Language, weights: Weights) -> tuple[int, float]:
    boundary: Any = np.int32(BOUNDARY)
    scores, best = room.tops, 0
    for index in range(width):
        path = room.beam[index]
        scores[index] = log_add(path.blank, path.held) if path.state >= 0 else NEVER
        if path.state >= 0 and path.state != START:
            scores[index] += weights.language * advance(language.model, path.state, boundary)[0]
        if 0 < path.unit < FIRST_FINAL:
            scores[index] -= weights.margin / 2  # it ends in the middle of a syllable
        if scores[index] > scores[best]:
            best = index
    if not width or scores[best] <= NEVER:
        return -1, NEVER
    for index in range(width):
        if index != best:
            note_rival(room, room.beam[best], room.beam[index], scores[best] - scores[index], steps)
    weigh_rivals(room.beam[best], room, language.entries.character)
    return room.beam[best].link, scores[best]


@compiled()
def _search(
    units: Floats, tones: Floats, pauses: NDArray[np.bool_], language: Language, weights: Weights, room: Room
) -> tuple[int, float]:
    """Returns the last link of the best path, and its score."""
    beam, width, linked = room.beam, 1, 0
    # Not literals, for which Numba would compile each function that takes them a second time.
    boundary: Any = np.int32(BOUNDARY)
    for step in range(len(units)):
        count: Any = np.int64(0)
        for index in range(len(beam)):
            room.tops[index] = NEVER
        for index in range(width):  # staying is cheap to score, and sets the bar for the rest
            path = beam[index]
            blank, in_clause = (
                log_add(path.blank, path.held) + units[step, 0],
                pauses[step] and path.state != START,
            )
            held = path.held + units[step, path.unit]
            branch(room.paths, count, path, blank - weights.run_on * in_clause, held)
            count = offer(room, count, step)
            if in_clause and path.state >= 0 and not 0 < path.unit < FIRST_FINAL:
                sense, state = advance(language.model, path.state, boundary)
                new = branch(room.paths, count, path, blank + weights.language * sense, NEVER)
                new.sense, new.state = sense, state
                new.entry, new.unit, new.spelling = CLAUSE_END, 0, path.spelling * 1000003
                count = offer(room, count, step)
        for index in range(width):
            path = beam[index]
            if 0 < path.unit < FIRST_FINAL:
                count = _end_syllables(path, room, count, step, units, tones, language, weights)
            else:
                count = _begin_syllables(path, room, count, step, units, weights)

        width = keep_best(room.paths, count, beam, bar_of(room, weights.margin))
        for index in range(width):
            path = beam[index]
            if path.entry != UNWRITTEN:
                link = room.links[linked]
                link.before, link.entry = path.link, path.entry
                link.sound, link.sense, link.total = path.sound, path.sense, log_add(path.blank, path.held)
                link.initial_step, link.final_step, link.rivals = path.initial_step, step, 0
                path.link, path.entry = linked, UNWRITTEN
                linked += 1

    return _finish(room, width, len(units), language, weights)


def search(
    units: Floats, tones: Floats, pauses: NDArray[np.bool_], language: Language, weights: Weights
) -> Found:
    """A clause may end at each step that `pauses` marks."""
    prices = np.zeros(len(language.entries.token), _PRICE)
    prices["step"] = -1
    width, steps = int(weights.paths), len(units)
    room = Room.of(_PATH, LINK, width, steps, prices, _RIVALS_A_STEP * width * steps)
    room.beam["state"] = START
    last, score = _search(units, np.exp(tones), pauses, language, weights, room)
    return Found(room.trail(last), score)
