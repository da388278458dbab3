import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo.clock import TOLERANCE_S, ClockError, PictureClock, Piece, place


def placed(starts, origin_s=0.0):
    """Where each half-second piece ends up, and how much of it is left."""
    pieces = [Piece(start, np.full(8000, n, np.float32)) for n, start in enumerate(starts, 1)]
    samples = np.concatenate(list(place(pieces, None if origin_s is None else PictureClock(origin_s))))
    found = [np.flatnonzero(samples == n) for n in range(1, len(starts) + 1)]
    return [(at[0] / 16_000, len(at) / 16_000) if len(at) else None for at in found]


@given(st.floats(0, 90_000), st.lists(st.floats(0, 0.2) | st.floats(0, 20), min_size=1, max_size=12))
def test_every_piece_lands_whole_at_its_timestamp(origin_s, gaps):
    times = np.cumsum(np.array(gaps) + 0.5) - 0.5
    for time, (start, length) in zip(times, placed(origin_s + times, origin_s), strict=True):
        assert start == pytest.approx(time, abs=TOLERANCE_S + 0.001)
        assert length == 0.5


@given(st.floats(-90_000, 90_000).filter(lambda leap: abs(leap) > 1.01))
def test_one_damaged_timestamp_moves_nothing(leap_s):
    assert placed([0, 0.5 + leap_s, 1, 1.5]) == [(0, 0.5), (0.5, 0.5), (1, 0.5), (1.5, 0.5)]


def test_jitter_is_left_alone():
    assert placed([0, 0.52, 0.98]) == [(0, 0.5), (0.5, 0.5), (1, 0.5)]


def test_a_sound_card_that_runs_fast_is_kept_in_step():
    starts = np.arange(100) * 0.49
    assert placed(starts)[-1][0] == pytest.approx(starts[-1], abs=TOLERANCE_S + 0.011)


def test_a_clock_that_starts_again_plays_straight_on():
    assert placed([100, 100.5, 7, 7.5], None) == [(0, 0.5), (0.5, 0.5), (1, 0.5), (1.5, 0.5)]


def test_sound_before_the_picture_is_cut():
    assert placed([0, 0.5, 1], 0.75) == [None, (0, 0.25), (0.25, 0.5)]
    with pytest.raises(ClockError, match="before the picture"):
        placed([0, 0.5], 5)


def test_a_damaged_last_timestamp_does_not_cost_the_file():
    assert placed([0, 50_000]) == [(0, 0.5), (0.5, 0.5)]
