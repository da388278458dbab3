"""Forced alignment: where in the emissions a text that is already written was said.

The text may be wrong, so the path may pass over a syllable of it, or over speech that it lacks.
Scores are natural logarithms, against the likeliest unit of each step.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jiboo.ctc.emissions import FRAMES_PER_STEP, Emissions
from jiboo.hokkien import FIRST_FINAL, UNITS
from jiboo.script_matching import best_before

MISHEARD_COST = 5.0  # the most for a unit, as long as someone is speaking
UNWRITTEN_COST = 3.5  # the most for a step of speech that the text lacks
UNSAID_COST = 13.0  # for a syllable that gets no place; more than mishearing both of its units
UNKNOWN_COST = 1.0  # for each unit of a syllable whose sound is not known

_AFTER, _INITIAL, _INSIDE, _FINAL = range(4)  # the states of a syllable; the first and third are blanks
_ANY_UNIT = range(1, FIRST_FINAL), range(FIRST_FINAL, UNITS)


class Slot(NamedTuple):
    """One syllable of the text."""

    sounds: Sequence[tuple[int, int]]  # the initial and final of each reading; none if any will do
    optional: bool = False


class Alignment(NamedTuple):
    marks: list[tuple[int, int] | None]  # for each slot, the steps of its initial and its final
    score: float


def align(emissions: Emissions, slots: Sequence[Slot], unwritten_cost: float = UNWRITTEN_COST) -> Alignment:
    units = emissions.units - emissions.units.max(axis=1, keepdims=True)
    speaking = emissions.speech.reshape(-1, FRAMES_PER_STEP).max(axis=1) > 0
    floor = np.where(speaking, -MISHEARD_COST, -UNSAID_COST)
    blanks = np.maximum(units[:, 0], -unwritten_cost)
    # Column n is slot n - 1, so that column 0 can stand for the start.
    initials, finals = np.full((2, len(units), len(slots) + 1), -np.inf)
    for column, slot in enumerate(slots, 1):
        choices = zip(*slot.sounds, strict=True) if slot.sounds else _ANY_UNIT
        for scores, wanted in zip((initials, finals), choices, strict=True):
            best = units[:, list(wanted)].max(axis=1) - UNKNOWN_COST * (not slot.sounds)
            scores[:, column] = np.maximum(best, floor)
    unsaid = np.cumsum([0.0, *(0.0 if slot.optional else UNSAID_COST for slot in slots)])

    states = np.full((4, len(slots) + 1), -np.inf)
    states[_AFTER, 0] = 0
    trail = []
    for blank, initial, final in zip(blanks, initials, finals, strict=True):
        done, done_from = best_before(np.maximum(states[_AFTER], states[_FINAL]), unsaid)
        begins = np.append(-np.inf, done[:-1])
        begun = np.maximum(states[_INITIAL], states[_INSIDE])
        trail.append((states, done_from, begins))
        states = np.array(
            [
                done + blank,
                np.maximum(begins, states[_INITIAL]) + initial,
                begun + blank,
                np.maximum(begun, states[_FINAL]) + final,
            ]
        )

    def ending(states: np.ndarray, column: int) -> tuple[int, int]:
        return _FINAL if states[_FINAL, column] > states[_AFTER, column] else _AFTER, int(column)

    done, done_from = best_before(np.maximum(states[_AFTER], states[_FINAL]), unsaid)
    state, column = ending(states, done_from[-1])
    steps = np.full((4, len(slots) + 1), -1)
    for step, (before, done_from, begins) in reversed(list(enumerate(trail))):
        steps[state, column] = step
        if state == _AFTER:
            state, column = ending(before, done_from[column])
        elif state != _INITIAL:
            state = _INITIAL + int(before[_INITIAL : state + 1, column].argmax())
        elif begins[column] >= before[_INITIAL, column]:
            state, column = ending(before, done_from[column - 1])
    pairs = steps[[_INITIAL, _FINAL], 1:].T.tolist()
    return Alignment([(initial, final) if final >= 0 else None for initial, final in pairs], float(done[-1]))
