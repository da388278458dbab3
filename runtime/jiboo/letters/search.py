"""The compiled prefix beam search over letters.

Until a word ends, it is scored by the chance that a word begins so. The word's own chance then replaces that.
"""

import math
from collections.abc import Sequence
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
    offer,
)
from jiboo.letters.alphabet import ANY, BLANK, Alphabet
from jiboo.letters.language_model import FIRST_TOKEN, UNKNOWN, LanguageModel
from jiboo.letters.prefixes import OUTSIDE, ROOT, Tree, child, prefix_tree
from jiboo.ngram import BOUNDARY, START, Ngram
from jiboo.recogniser import Floats

WIDEST_BEAM = 512
_MARGIN = 20.0  # paths this far behind the best are dropped
_NONE, _LETTERS, _WORDS = range(3)  # what the language model counts


class Weights(NamedTuple):
    """The search maximises log P_ctc + alpha log P_lm + beta length, in natural logarithms."""

    beam: int = 64  # 1 is greedy decoding
    alpha: float = 0.5
    beta: float = 1.0  # for each of the language model's words or letters
    gamma: float = 0.0  # for each letter of a word, against the shortening that alpha brings
    term: float = 0.8  # for each letter of a term of the glossary

    def checked(self) -> "Weights":
        """Of fixed types, so that the search compiles once. Raises ValueError with the cause."""
        rest = [float(weight) for weight in self[1:]]
        if not 1 <= self.beam <= WIDEST_BEAM:
            raise ValueError(f"the beam must be from 1 to {WIDEST_BEAM}")
        if self.alpha < 0 or not all(abs(weight) <= 100 for weight in rest):
            raise ValueError("weights must be from -100 to 100, and alpha 0 or more")
        return Weights(int(self.beam), *rest)


class Language(NamedTuple):
    counts: int
    gap: int
    tokens: NDArray[np.int32]  # [units, longest] each unit's letters in `spelling`, and then zeros
    spelling: Ngram
    sense: Ngram
    vocabulary: Tree
    log_seen: float
    log_unseen: float
    terms: Tree  # of units


def language_of(alphabet: Alphabet, model: LanguageModel | None, terms: Sequence[Sequence[int]]) -> Language:
    counts = _NONE if not model else _WORDS if model.sense else _LETTERS
    whole, real = np.zeros(0, np.int32), np.zeros(0, np.float32)
    model = model or LanguageModel((), Ngram(whole, real, real, whole, whole))
    tokens = np.zeros((len(alphabet), max(map(len, alphabet.units))), np.int32)
    for row, unit in zip(tokens, alphabet.units, strict=True):
        row[: len(unit)] = model.tokens(unit)
    return Language(
        counts,
        alphabet.gap,
        tokens,
        model.spelling,
        model.sense or model.spelling,
        model.vocabulary,
        math.log(max(1 - model.unseen, 1e-9)),
        math.log(model.unseen),
        prefix_tree(terms, np.ones(len(terms))),
    )


_LINK = np.dtype([("before", np.int32), ("entry", np.int32)])
_PATH = np.dtype(
    [
        *PATH,
        ("recent", np.int64),  # its last eight units, a byte apart
        ("context", np.int64),  # the state of the model of words
        ("spelt", np.int64),  # and of letters
        ("prefix", np.int64),  # of the word in hand, in the vocabulary
        ("novel", np.float64),  # its log probability as the beginning of an unseen word
        ("guess", np.float64),  # and of any word, which is what the score holds for it
        ("term", np.int64),  # where it is in the glossary
        ("lent", np.float64),  # what the score holds for a term that is not yet whole
    ]
)


@inner
def _end_word(path: Any, language: Language, weights: Weights) -> float:
    boundary: Any = np.int64(BOUNDARY)
    chance = language.log_unseen + path.novel + advance(language.spelling, path.spelt, boundary)[0]
    word = language.vocabulary.word[path.prefix] if path.prefix != OUTSIDE else -1
    seen, path.context = advance(language.sense, path.context, word + FIRST_TOKEN if word >= 0 else UNKNOWN)
    if word >= 0:
        chance = log_add(chance, language.log_seen + seen)
    gain: float = weights.alpha * (chance - path.guess) + weights.beta
    path.spelt, path.prefix, path.novel, path.guess = START, ROOT, 0.0, 0.0
    return gain


@inner
def _spell(path: Any, unit: int, language: Language, weights: Weights) -> float:
    chance = 0.0
    for at in range(language.tokens.shape[1]):
        token: Any = np.int64(language.tokens[unit, at])
        if token:
            cost, path.spelt = advance(language.spelling, path.spelt, token)
            chance += cost
            path.prefix = child(language.vocabulary, path.prefix, token)
    if language.counts == _LETTERS:
        return weights.alpha * chance + weights.beta
    path.novel += chance
    before, path.guess = path.guess, language.log_unseen + path.novel
    if path.prefix != OUTSIDE:
        path.guess = log_add(path.guess, language.log_seen + language.vocabulary.log_weight[path.prefix])
    gain: float = weights.alpha * (path.guess - before) + weights.gamma
    return gain


@inner
def _follow_terms(path: Any, unit: int, language: Language, weights: Weights) -> float:
    """A term starts where a word does, and may run on into an ending."""
    root: Any = np.int64(ROOT)
    gain = 0.0
    path.term = child(language.terms, path.term, unit)
    if path.term == OUTSIDE:
        gain, path.lent = -path.lent, 0.0
        if language.gap == ANY or path.unit == language.gap:
            path.term = child(language.terms, root, unit)
    if path.term != OUTSIDE:
        gain += weights.term
        path.lent = 0.0 if language.terms.word[path.term] >= 0 else path.lent + weights.term
    return gain


@inner
def _write(path: Any, unit: int, language: Language, weights: Weights) -> float:
    """Add a unit to the path, and return what that adds to its score beside the sound."""
    gain = _follow_terms(path, unit, language, weights)
    if language.counts == _WORDS and unit == language.gap:
        gain += _end_word(path, language, weights)
    elif language.counts != _NONE:
        gain += _spell(path, unit, language, weights)
    path.unit = path.entry = unit
    path.spelling, path.recent = path.spelling * 1000003 + unit, path.recent << 8 ^ unit
    state = path.recent
    for part in (path.context, path.spelt, path.prefix, path.term):
        state = (state ^ state >> 29) * 1000003 + part
    path.state = state & 0x3FFFFFFFFFFFFFFF
    return gain


@compiled()
def _search(units: Floats, language: Language, weights: Weights, room: Room) -> int:
    """Returns the last link of the best path."""
    beam, width, linked = room.beam, 1, 0
    most_gain = max(weights.beta, weights.gamma, 0.0) + weights.term * (len(language.terms.token) > 1)
    for step in range(len(units)):
        count: Any = np.int64(0)
        for index in range(len(beam)):
            room.tops[index] = NEVER
        for index in range(width):
            path = beam[index]
            total = log_add(path.blank, path.held)
            # Two gaps are one, even with a blank between them.
            held = (total if path.unit == language.gap else path.held) + units[step, path.unit]
            branch(room.paths, count, path, total + units[step, BLANK], held)
            count = offer(room, count, step)
        for index in range(width):
            path = beam[index]
            total, bar = log_add(path.blank, path.held), bar_of(room, _MARGIN)
            for unit in range(1, units.shape[1]):
                score = (path.blank if unit == path.unit else total) + units[step, unit]
                if unit != path.unit if unit == language.gap else score + most_gain > bar:
                    new = branch(room.paths, count, path, NEVER, score)
                    new.held += _write(new, unit, language, weights)
                    if new.held > bar:
                        count = offer(room, count, step)

        width = keep_best(room.paths, count, beam, bar_of(room, _MARGIN))
        for index in range(width):
            path = beam[index]
            if path.entry != UNWRITTEN:
                room.links[linked].before, room.links[linked].entry = path.link, path.entry
                path.link, path.entry = linked, UNWRITTEN
                linked += 1

    best, last = NEVER, -1
    boundary: Any = np.int64(BOUNDARY)
    for index in range(width):
        path = beam[index]
        score = log_add(path.blank, path.held) - path.lent
        if language.counts == _WORDS:
            if path.prefix != ROOT:
                score += _end_word(path, language, weights)
            score += weights.alpha * advance(language.sense, path.context, boundary)[0]
        elif language.counts == _LETTERS:
            score += weights.alpha * advance(language.spelling, path.spelt, boundary)[0]
        if score > best:
            best, last = score, path.link
    return last


def search(units: Floats, language: Language, weights: Weights) -> list[int]:
    """The best path's units."""
    room = Room.of(_PATH, _LINK, weights.beam, len(units))
    room.beam["unit"], room.beam["context"], room.beam["spelt"] = max(language.gap, BLANK), START, START
    best: list[int] = room.trail(_search(units, language, weights, room))["entry"].tolist()
    return best
