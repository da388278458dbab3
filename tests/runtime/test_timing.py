from fractions import Fraction
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo.cue import Cue
from jiboo.profile import Profile
from jiboo.timing import Timing

PROFILE = Profile.read()
RATES = st.sampled_from([None, Fraction(25), Fraction(30000, 1001), Fraction(60), Fraction(12)])


def spoken(start_ms, end_ms, characters=3):
    return Cue(start_ms, end_ms, "好" * characters, "", "好", 1.0, (), from_guide=False)


def timed(*cues, rate=Fraction(25), length_ms=10**9):
    return list(Timing(PROFILE, rate).cues(cues, lambda: length_ms))


def times(*cues, **options):
    return [(cue.start_ms, cue.end_ms, *cue.broken_rules) for cue in timed(*cues, **options)]


def speeches(pauses, durations, characters):
    def in_turn(rows):
        cues, now = [], 0
        for pause, duration, length in rows:
            cues.append(spoken(now + pause, now + pause + duration, length))
            now += pause + duration
        return cues

    return st.lists(st.tuples(*(st.integers(*limits) for limits in (pauses, durations, characters)))).map(
        in_turn
    )


@pytest.mark.parametrize(
    ("next_ms", "out_ms"),
    [(3000, 2920), (3400, 3320), (3580, 3500), (3800, 3300), (4000, 3500), (9000, 3500)],
)
def test_a_gap_is_two_frames_or_at_least_half_a_second(next_ms, out_ms):
    assert times(spoken(1000, 3000), spoken(next_ms, next_ms + 2000))[0] == (1000, out_ms)


def test_a_short_cue_stays_long_enough_to_be_read():
    assert times(spoken(1000, 1200), spoken(5000, 5900, 16)) == [(1000, 1834), (5000, 6778)]


def test_a_cue_without_room_borrows_two_frames_at_each_end():
    assert times(spoken(1000, 1300), spoken(1760, 3000)) == [(920, 1754), (1834, 3500)]


def test_what_cannot_be_met_is_named():
    crowded = times(spoken(0, 100), spoken(100, 1100, 17), spoken(1100, 9500))
    assert crowded == [
        (0, 400, "min_duration"),
        (480, 1100, "line_length", "min_duration", "reading_speed", "in_time"),
        (1180, 8180, "out_time"),
    ]


def test_the_last_cue_is_not_held_past_the_end_of_the_file():
    assert times(spoken(1000, 3000), length_ms=3100) == [(1000, 3100)]


@pytest.mark.parametrize(
    ("rate", "gap_ms"), [(Fraction(30000, 1001), 67), (None, 84), (Fraction(1), 84), (Fraction(90000), 84)]
)
def test_an_unknown_or_meaningless_frame_rate_gets_the_default(rate, gap_ms):
    assert Timing(PROFILE, rate).gap_ms == gap_ms


@given(speeches((0, 1500), (0, 9000), (1, 20)) | speeches((0, 300), (0, 900), (1, 20)), RATES)
def test_any_cues_come_out_well_formed_and_every_breach_is_named(cues, rate):
    shown, timing = timed(*cues, rate=rate), Timing(PROFILE, rate)
    assert [cue.text for cue in shown] == [cue.text for cue in cues]
    for cue, speech in zip(shown, cues, strict=True):
        duration_ms = cue.end_ms - cue.start_ms
        assert cue.start_ms >= 0 and 400 <= duration_ms <= 7000
        assert (duration_ms < 5000 / 6) == ("min_duration" in cue.broken_rules)
        assert (len(cue.text) * 1000 > 9 * duration_ms) == ("reading_speed" in cue.broken_rules)
        assert (abs(cue.start_ms - speech.start_ms) > timing.in_ms) == ("in_time" in cue.broken_rules)
    for cue, following in pairwise(shown):
        gap_ms = following.start_ms - cue.end_ms
        assert gap_ms >= timing.gap_ms
        assert (timing.gap_ms < gap_ms < 500) == ("gap" in cue.broken_rules)


@given(speeches((0, 1500), (1200, 6500), (1, 9)), RATES)
def test_cues_with_room_break_no_rule(cues, rate):
    for cue, speech in zip(timed(*cues, rate=rate), cues, strict=True):
        assert not cue.broken_rules
        assert cue.start_ms == speech.start_ms
        assert cue.end_ms <= speech.end_ms + 500
