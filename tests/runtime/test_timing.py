from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo.cue import Cue
from jiboo.profile import Profile
from jiboo.recogniser import Character
from jiboo.timing import Timing, snapped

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
    [(3000, 2920), (3400, 3320), (3560, 3480), (3800, 3280), (4000, 3480), (9000, 3480)],
)
def test_a_gap_is_two_frames_or_at_least_half_a_second(next_ms, out_ms):
    assert times(spoken(1000, 3000), spoken(next_ms, next_ms + 2000))[0] == (1000, out_ms)


def test_a_short_cue_stays_long_enough_to_be_read():
    assert times(spoken(1000, 1200), spoken(5000, 5900, 16)) == [(1000, 1840), (5000, 6800)]


def test_a_cue_without_room_borrows_two_frames_at_each_end():
    assert times(spoken(1000, 1300), spoken(1760, 3000)) == [(920, 1760), (1840, 3480)]


def test_what_cannot_be_met_is_named():
    crowded = times(spoken(0, 100), spoken(100, 1100, 17), spoken(1100, 9500))
    assert crowded == [
        (0, 400, "min_duration"),
        (480, 1080, "line_length", "min_duration", "reading_speed", "in_time"),
        (1160, 8160, "out_time"),
    ]


def test_the_last_cue_is_not_held_past_the_end_of_the_file():
    assert times(spoken(1000, 3000), length_ms=3100) == [(1000, 3080)]


@pytest.mark.parametrize(
    ("rate", "gap_ms"), [(Fraction(30000, 1001), 67), (None, 90), (Fraction(1), 90), (Fraction(90000), 90)]
)
def test_an_unknown_or_meaningless_frame_rate_gets_a_gap_that_suits_any(rate, gap_ms):
    first, second = timed(spoken(1000, 3000), spoken(3003, 5000), rate=rate)
    assert second.start_ms - first.end_ms == gap_ms


@given(speeches((0, 1500), (0, 9000), (1, 20)) | speeches((0, 300), (0, 900), (1, 20)), RATES)
def test_any_cues_come_out_well_formed_and_every_breach_is_named(cues, rate):
    shown, frame_ms = timed(*cues, rate=rate), 1000 / (rate or Fraction(24000, 1001))
    assert [cue.text for cue in shown] == [cue.text for cue in cues]
    for cue, speech in zip(shown, cues, strict=True):
        duration_ms = cue.end_ms - cue.start_ms
        assert cue.start_ms >= 0 and 400 <= duration_ms <= 7000
        assert (duration_ms < 833) == ("min_duration" in cue.broken_rules)
        assert len(cue.text) * 1000 <= 9 * duration_ms or "reading_speed" in cue.broken_rules
        assert abs(cue.start_ms - speech.start_ms) <= 2 * frame_ms + 1 or "in_time" in cue.broken_rules
        assert not rate or all(-ms % frame_ms < 1 for ms in (cue.start_ms, cue.end_ms))
    for cue, following in pairwise(shown):
        gap_ms = following.start_ms - cue.end_ms
        assert gap_ms > 2 * frame_ms - 1
        assert gap_ms < 2.5 * frame_ms or gap_ms >= 500 or "gap" in cue.broken_rules


@given(speeches((0, 1500), (1200, 6400), (1, 9)), RATES)
def test_cues_with_room_break_no_rule(cues, rate):
    for cue, speech in zip(timed(*cues, rate=rate), cues, strict=True):
        assert not cue.broken_rules
        assert abs(cue.start_ms - speech.start_ms) <= 500 / (rate or 100) + 1
        assert cue.end_ms <= speech.end_ms + 500 + 1000 / (rate or 100)


@pytest.mark.parametrize(
    ("cut_ms", "shown"),
    [
        (800, (800, 3480)),
        (1200, (1200, 3480)),
        (3200, (1000, 3120)),
        (3800, (1000, 3720)),
        (2000, (1000, 3480)),
    ],
)
def test_an_edge_near_a_cut_moves_to_it(cut_ms, shown):
    (cue,) = snapped(timed(spoken(1000, 3000)), Fraction(25), PROFILE, [cut_ms])
    assert (cue.start_ms, cue.end_ms, *cue.broken_rules) == shown


def test_speech_that_crosses_a_cut_is_not_cut_short():
    speaking = replace(spoken(1000, 3080), characters=(Character("好", 1000, 3080, 1.0),))
    (cue,) = snapped([speaking], Fraction(25), PROFILE, [2920])
    assert (cue.end_ms, cue.broken_rules) == (3440, ())
