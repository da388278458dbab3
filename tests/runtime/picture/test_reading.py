from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from jiboo.picture.reading import Reading, Text, joined


def join(*readings):
    cues = joined(Reading(start, end, Text(words, sure, ())) for start, end, words, sure in readings)
    return [(cue.start_ms, cue.end_ms, cue.text.words) for cue in cues]


def test_a_doubtful_reading_gives_way_to_a_sure_one():
    assert join((0, 900, "他明天會未", 0.8), (960, 1600, "他明天會來", 0.99)) == [(0, 1600, "他明天會來")]


def test_sure_readings_that_differ_and_a_line_said_again_stay_apart():
    readings = [(0, 900, "他明天會來"), (900, 1800, "她明天會來"), (2300, 3000, "她明天會來")]
    assert join(*((*reading, 0.99) for reading in readings)) == readings


def test_a_blink_and_a_notice_are_no_cues():
    assert join((0, 200, "好", 1), (1000, 60_000, "本節目純屬虛構", 1)) == []


@given(
    st.lists(st.tuples(st.integers(0, 600), st.integers(1, 3000), st.sampled_from(["好", "好嗎", "不好"])))
)
def test_cues_never_overlap_and_use_only_times_and_words_that_were_read(steps):
    readings, now = [], 0
    for gap, length, words in steps:
        readings.append((now + gap, now := now + gap + length, words, 0.9))
    cues = join(*readings)
    assert all(one[1] <= other[0] for one, other in pairwise(cues))
    for start, end, words in cues:
        inside = [reading for reading in readings if start <= reading[0] and reading[1] <= end]
        assert (inside[0][0], inside[-1][1]) == (start, end)
        assert words in [reading[2] for reading in inside]
