from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jiboo.recogniser import Character, GuideCue, Span, Word
from jiboo.whisper.cutting import stretches

START_MS = 5000


def speech(*pauses_ms):
    """A span with a word of 300 ms after each pause."""
    words, at = [], START_MS
    for pause_ms in pauses_ms:
        words.append(Word((Character("啊", at + pause_ms, at + pause_ms + 300, 1.0),), "a"))
        at += pause_ms + 300
    return Span(START_MS, np.zeros((at + 200 - START_MS) * 16, np.float32)), words


def test_a_clear_pause_ends_a_stretch_unless_one_cue_covers_it():
    span, words = speech(200, 0, 0, 0, 0, 600, 0, 0, 0, 0)
    assert [each.end_ms for each in stretches(span, words, [], 8000, True)] == [7000, span.end_ms]
    assert len(stretches(span, words, [], 8000, False)) == 1
    (whole,) = stretches(span, words, [GuideCue(START_MS, span.end_ms, "整句\n話")], 8000, True)
    assert (whole.guide, len(whole.samples(span))) == ("整句 話", len(span.samples))


def test_each_cue_gets_its_own_stretch():
    span, words = speech(200, 0, 0, 0, 100, 0, 0, 0)
    guide = [GuideCue(5200, 6400, "第一句"), GuideCue(6500, 7700, "第二句")]
    found = stretches(span, words, guide, 8000, True)
    assert [(each.guide, len(each.heard)) for each in found] == [("第一句", 4), ("第二句", 4)]


def test_a_cue_that_is_too_long_is_shared_out_in_order():
    span, words = speech(200, *[0] * 9, 300, *[0] * 9)
    text = "甲乙丙丁戊己庚辛壬癸子丑寅卯辰巳午未申酉"
    first, second = stretches(span, words, [GuideCue(START_MS, span.end_ms, text)], 4000, True)
    assert (first.guide, second.guide) == (text[:14], text[-14:])


@given(
    st.lists(st.sampled_from([0, 0, 0, 120, 500, 4000]), max_size=30),
    st.lists(st.tuples(st.integers(4000, 20_000), st.integers(0, 5000)), max_size=4),
    st.integers(1000, 10_000),
    st.booleans(),
)
def test_every_word_lies_in_one_stretch_that_the_model_can_take(pauses_ms, cues, longest_ms, at_pauses):
    span, words = speech(*pauses_ms)
    guide = [GuideCue(start_ms, start_ms + length_ms, "你好嗎") for start_ms, length_ms in cues]
    found = stretches(span, words, guide, longest_ms, at_pauses)
    assert [word for each in found for word in each.heard] == words
    assert all(a.end_ms <= b.start_ms for a, b in pairwise(found))
    for start_ms, end_ms, heard, _ in found:
        assert span.start_ms <= start_ms <= heard[0].start_ms < heard[-1].end_ms <= end_ms <= span.end_ms
        assert end_ms - start_ms <= longest_ms
