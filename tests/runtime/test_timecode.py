from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ttconv.time_code import SmpteTimeCode

from jiboo.timecode import NTSC_RATES, Frames, Timecode, frame_rate

NTSC = Fraction(30000, 1001)
RATES = st.sampled_from([*map(Fraction, (24, 25, 30, 50, 60)), *NTSC_RATES[:4]])
KINDS = RATES.map(lambda rate: (rate, False)) | st.sampled_from([(NTSC, True), (2 * NTSC, True)])


@pytest.mark.parametrize(
    ("label", "frames", "later"),
    [
        ("00:00:59;29", 1, "00:01:00;02"),
        ("00:09:59;29", 1, "00:10:00;00"),
        ("00:00:00;00", 107_892, "01:00:00;00"),
        ("00:00:59:29", 1, "00:01:00:00"),
        ("23:59:59;29", 1, "00:00:00;00"),
    ],
)
def test_labels_are_dropped_in_each_minute_but_every_tenth(label, frames, later):
    assert str(Timecode.parse(label, NTSC).after(Frames(NTSC).ms(frames))) == later


@given(KINDS, st.integers(0, 2_000_000))
def test_every_label_reads_back_as_its_frame(kind, frame):
    timecode = Timecode(frame, *kind)
    assert Timecode.parse(str(timecode), kind[0]) == timecode


@given(st.sampled_from([NTSC, 2 * NTSC, Fraction(25)]), st.integers(0, 2_000_000))
def test_another_implementation_gives_the_same_labels(rate, frame):
    assert str(Timecode(frame, rate, rate.denominator > 1)) == str(SmpteTimeCode.from_frames(frame, rate))


@given(KINDS, st.integers(0, 10**4), st.integers(960, 1000))
def test_no_time_rounds_to_a_frame_that_does_not_exist(kind, seconds, ms):
    assert int(str(Timecode(0, *kind).after(1000 * seconds + ms))[-2:]) < round(kind[0])


@given(RATES, st.integers(0, 10**7))
def test_a_frame_survives_any_formats_rounding(rate, frame):
    frames, exact = Frames(rate), 1000 * frame / rate
    assert 0 <= exact - frames.ms(frame) < 1
    for ms in (frames.ms(frame), round(exact), frames.ms(frame) // 10 * 10):
        assert frames.showing(ms) == frame and frames.is_on(ms, 10)
    assert frames.is_on(round(exact)) and not frames.is_on(round(exact) + 2)


@pytest.mark.parametrize(
    ("label", "rate"),
    [("00:01:00;00", NTSC), ("00:00:00:25", 25), ("00:60:00:00", 25), ("00:00:00;00", 25), ("1 hour", 25)],
)
def test_a_label_that_names_no_frame_is_refused(label, rate):
    with pytest.raises(ValueError, match=r"no frame|no drop-frame|not a timecode"):
        Timecode.parse(label, Fraction(rate))


def test_a_rate_is_exact():
    assert [frame_rate(text) for text in ("29.97", "23.98", "24", "30000/1001")] == [
        NTSC,
        NTSC_RATES[0],
        24,
        NTSC,
    ]
    for text in ("0", "1/0", "1e999999999", "fast"):
        with pytest.raises(ValueError, match="not a frame rate"):
            frame_rate(text)
