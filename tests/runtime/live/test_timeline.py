from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo.clock import Piece
from jiboo.live import inflow as inflow_module
from jiboo.live.events import Notice
from jiboo.live.inflow import Gap, Inflow
from jiboo.live.timeline import Timeline

STEP_S = 0.1


def landings(arrivals, slack_s=2):
    """Where each piece lands on the clock, given its timestamp and when it arrives."""
    now, position, landed = [0.0], [0], []

    def put(block):
        landed.extend([position[0] / 16_000] * bool(block.any()))
        position[0] += len(block)

    def tell(news):
        position[0] += news.samples if isinstance(news, Gap) else 0

    def pieces():
        for start_s, now[0] in arrivals:
            yield Piece(start_s, np.ones(round(STEP_S * 16_000), np.float32))

    Timeline(SimpleNamespace(put=put, tell=tell), slack_s, lambda: now[0]).follow(pieces())
    return landed


def run(stamp_s, wall_s, held_s=0.0, count=30):
    """A connection that keeps its first audio back for a while."""
    return [(stamp_s + n * STEP_S, wall_s + max(n * STEP_S, held_s)) for n in range(count)]


@given(st.floats(1.5, 50_000), st.sampled_from([None, 0, -500, 90_000]), st.floats(0, 1.5))
def test_audio_after_an_outage_lands_when_it_was_spoken(outage_s, restarted_at, held_s):
    stamp_s = 10 + 3 + outage_s if restarted_at is None else restarted_at
    landed = landings(run(10, 100, held_s) + run(stamp_s, 103 + outage_s, held_s))
    expected = [start + n * STEP_S for start in (0, 3 + outage_s) for n in range(30)]
    assert landed == pytest.approx(expected, abs=0.01)


def test_audio_that_was_only_held_up_or_misdated_moves_nothing():
    arrivals = run(0, 100) + run(3, 103, held_s=8, count=100)
    arrivals[10] = (7777, arrivals[10][1])
    assert landings(arrivals) == pytest.approx([n * STEP_S for n in range(130)], abs=0.01)


def seconds(count):
    return np.ones(count * 16_000, np.float32)


def test_a_backlog_that_cannot_be_cleared_is_skipped_aloud_and_keeps_the_clock(monkeypatch):
    monkeypatch.setattr(inflow_module, "MOST_WAITING", 5 * 16_000)
    inflow = Inflow(can_wait=False)
    for _ in range(5):
        inflow.put(seconds(1))
    inflow.end()
    gap, notice = inflow
    assert gap == Gap(5 * 16_000) and isinstance(notice, Notice)
    assert "00:00:00.000 to 00:00:05.000 has no subtitles" in notice.text


@pytest.mark.parametrize("spoken_s, lag_s", [(10, 10), (0, 1)])
def test_audio_is_late_only_once_it_would_have_been_spoken(monkeypatch, spoken_s, lag_s):
    monkeypatch.setattr(inflow_module, "time", SimpleNamespace(monotonic=lambda: 110 + spoken_s * 0.9))
    inflow = Inflow(can_wait=True)
    for n in range(10):
        inflow.put(seconds(1), 100 + n * spoken_s / 10)
    inflow.end()
    assert sum(map(len, inflow)) == 10 * 16_000
    assert inflow.lag_s == pytest.approx(lag_s)
