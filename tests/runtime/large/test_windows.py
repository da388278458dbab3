from itertools import accumulate, chain

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jiboo.ctc.emissions import frames_for
from jiboo.large.encoder import WINDOW_FRAMES, in_windows
from jiboo.large.scribe import shared_out
from jiboo.recogniser import GuideCue, Span

SILENCE = np.zeros(14 * 16_000, np.float32)


@given(st.lists(st.integers(1, len(SILENCE)), max_size=30))
def test_windows_keep_the_order_and_are_as_full_as_it_allows(lengths):
    windows = list(in_windows(lengths, lambda length: SILENCE[:length]))
    assert list(chain(*windows)) == lengths
    for window, following in zip(windows, [*windows[1:], [len(SILENCE) * 3]], strict=False):
        used = sum(map(frames_for, window))
        assert used <= WINDOW_FRAMES < used + frames_for(following[0])


def seats(*lengths_ms):
    spans = [Span(100_000 * at, SILENCE[: 16 * ms]) for at, ms in enumerate(lengths_ms, 1)]
    return spans, [0, *accumulate(lengths_ms)]


def test_a_line_goes_to_its_own_span_though_its_times_stray():
    lines = [GuideCue(0, 2300, "你來了"), GuideCue(2300, 5000, "我先走")]
    assert shared_out(lines, *seats(2000, 3000)) == [
        [GuideCue(100_000, 102_000, "你來了")],
        [GuideCue(200_300, 203_000, "我先走")],
    ]


def test_a_line_over_two_spans_is_divided_at_whispers_comma_if_that_is_near():
    for line, first in (("安捏好,中共高級領導人", "安捏好,"), ("安捏好中共高級領導,人", "安捏好中")):
        assert shared_out([GuideCue(0, 2560, line)], *seats(1120, 1800))[0][0].text == first


@given(
    st.lists(st.integers(10, 100).map(lambda steps: 40 * steps), min_size=1, max_size=6),
    st.floats(0, 0.9),
    st.floats(0.05, 1),
    st.lists(st.sampled_from(["我", "你", "好，"]), min_size=1, max_size=20).map("".join),
)
def test_a_line_over_several_spans_loses_no_text_and_stays_inside_them(lengths, start, share, text):
    spans, edges = seats(*lengths)
    start_ms = int(start * edges[-1])
    shares = shared_out([GuideCue(start_ms, start_ms + int(share * edges[-1]), text)], spans, edges)
    assert "".join(line.text for line in chain(*shares)) == text
    for span, lines in zip(spans, shares, strict=True):
        assert all(span.start_ms <= line.start_ms < line.end_ms <= span.end_ms for line in lines)
