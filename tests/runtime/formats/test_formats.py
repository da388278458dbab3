import html
from pathlib import Path

import pysubs2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo.cue import Cue
from jiboo.formats import FORMATS
from jiboo.guide import read_cues


def cue(text="愛睏就去睏", translation="想睡就去睡", start_ms=1000, end_ms=2400):
    return Cue(start_ms, end_ms, text, "", translation, 0.9, (), False)


def test_hokkien_is_above_mandarin():
    cues = [cue(), cue("𪜶", "", 3_599_999, 36_000_001)]
    srt = (
        "1\n00:00:01,000 --> 00:00:02,400\n愛睏就去睏\n想睡就去睡\n\n2\n00:59:59,999 --> 10:00:00,001\n𪜶\n\n"
    )
    assert FORMATS["srt"](cues) == srt
    assert FORMATS["vtt"](cues) == "WEBVTT\n\n" + srt.replace(",", ".")


def test_no_text_leaves_a_blank_line_or_a_gap_in_the_numbers():
    written = FORMATS["srt"]([cue("", ""), cue("", "好\n\n的")])
    assert written == "1\n00:00:01,000 --> 00:00:02,400\n好  的\n\n"


@pytest.mark.parametrize("name", FORMATS)
@given(st.lists(st.tuples(st.integers(0, 99 * 3_600_000), st.integers(1, 7000)), max_size=8))
def test_another_reader_finds_the_same_times(name, times):
    written = FORMATS[name]([cue(start_ms=start, end_ms=start + length) for start, length in times])
    read = [(event.start, event.duration) for event in pysubs2.SSAFile.from_string(written, name)]
    assert read == sorted(times, key=lambda time: time[0])


PARTS = [
    "<i>",
    "</b>",
    "<",
    ">",
    "&amp;",
    "&",
    r"{\an8}",
    "{字}",
    "{b}",
    "-->",
    "<br>",
    "好",
    "𪜶",
    "42",
    "NOTE",
]


like_markup = st.lists(st.sampled_from(PARTS), min_size=1, max_size=6).map("".join)


@given(like_markup)
def test_text_stays_text_in_srt(text):
    written = FORMATS["srt"]([cue("好", text), cue(start_ms=3000, end_ms=4000)])
    assert written.count("-->") == 2
    assert read_cues(written.encode(), Path("a.srt"))[0].text.replace("\u2060", "") == f"好\n{text}"


@given(like_markup)
def test_text_stays_text_in_vtt(text):
    line = FORMATS["vtt"]([cue("", text)]).splitlines()[4]
    assert html.unescape(line) == text and not set(line) & set("<>")


def test_ordinary_symbols_are_written_as_they_are():
    assert "\n1 < 2 & R&D {笑} a\\b\n" in FORMATS["srt"]([cue(translation="1 < 2 & R&D {笑} a\\b")])
