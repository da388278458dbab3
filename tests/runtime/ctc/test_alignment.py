import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jiboo.ctc.alignment import pause_steps, syllable_frames


def speech(*stretches, frames=200):
    odds = np.full(frames, -5, np.float32)
    for start, end in stretches:
        odds[start:end] = 5
    return odds


def test_edges_come_from_the_speech_and_pauses_stay():
    marks = [(6, 8), (12, 14), (28, 31)]
    assert syllable_frames(marks, speech((21, 77), (115, 150))) == [(21, 48), (48, 77), (115, 150)]


def test_a_consonants_closure_is_no_pause():
    assert syllable_frames([(5, 7), (12, 14)], speech((20, 42), (48, 70))) == [(20, 48), (48, 70)]
    assert not pause_steps(speech((0, 42), (48, 200))).any()


@given(
    st.sets(st.integers(0, 49), max_size=30), st.lists(st.tuples(st.integers(0, 200), st.integers(0, 200)))
)
def test_syllables_have_length_and_order_whatever_the_model_says(steps, stretches):
    ordered = sorted(steps)
    marks = list(zip(ordered[::2], ordered[1::2], strict=False))
    frames = syllable_frames(marks, speech(*stretches))
    edges = [edge for syllable in frames for edge in syllable]
    assert len(frames) == len(marks)
    assert edges == sorted(edges) and all(0 <= start < end <= 200 for start, end in frames)
