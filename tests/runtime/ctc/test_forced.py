from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jiboo.ctc.emissions import FRAMES_PER_STEP, Emissions
from jiboo.ctc.forced import Slot, align
from jiboo.hokkien import FIRST_FINAL, TONES, UNITS

A, B, C = (1, FIRST_FINAL), (2, FIRST_FINAL + 1), (3, FIRST_FINAL + 2)


def hearing(*units, speech=5.0):
    scores = np.full((len(units), UNITS), -20, np.float32)
    scores[np.arange(len(units)), units] = 0
    return Emissions(scores, np.zeros((len(units), TONES)), np.full(len(units) * FRAMES_PER_STEP, speech))


def marks(emissions, *sounds):
    return align(emissions, [Slot([sound]) for sound in sounds]).marks


def test_each_syllable_is_found_in_any_of_its_readings():
    found = align(hearing(0, *A, 0, 0, B[0], 0, B[1], 0), [Slot([C, A]), Slot([B])])
    assert found == ([(1, 2), (5, 7)], 0)


def test_speech_that_the_text_lacks_is_passed_over():
    assert marks(hearing(*A, 0, *B, 0, *C), A, C) == [(0, 1), (6, 7)]


def test_a_misheard_syllable_takes_the_place_of_what_was_heard():
    assert marks(hearing(*A, 0, *B, 0, *A), A, C, A) == [(0, 1), (3, 4), (6, 7)]


def test_text_gets_no_place_where_nobody_speaks():
    assert marks(hearing(*A, *[0] * 20, speech=-5), A, B, C) == [(0, 1), None, None]


@given(st.integers(0, 99), st.integers(0, 30), st.lists(st.sampled_from([[], [A], [B, C]]), max_size=20))
def test_marks_are_in_order_whatever_is_heard(seed, steps, sounds):
    emissions = hearing(*np.random.default_rng(seed).choice([0, *A, *B], steps + 1))
    found = align(emissions, [Slot(each, optional=not each) for each in sounds]).marks
    flat = [step for mark in found if mark for step in mark]
    assert len(found) == len(sounds)
    assert all(a < b for a, b in pairwise([-1, *flat, steps + 1]))
