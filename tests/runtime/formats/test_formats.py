import csv
import io
import logging
from fractions import Fraction
from pathlib import Path
from xml.etree import ElementTree

import imschrm.doc_sequence
import imschrm.hrm
import pysubs2
import pytest
import ttconv.imsc.reader
import ttconv.model
from hypothesis import given
from hypothesis import strategies as st

from jiboo import formats
from jiboo.captions import View
from jiboo.cue import Cue
from jiboo.document import Document, Entry, Source
from jiboo.errors import UsageError
from jiboo.reading import SubtitleFile
from jiboo.rendering import Rendering
from jiboo.timecode import Timecode

NTSC = Fraction(30000, 1001)
DROP_FRAME = Source("a.mov", "", 0, 0, 0, str(NTSC), 1, 1, Timecode.parse("00:59:50;00", NTSC))
PARTS = (
    r"<i> </b> < > &amp; & {\an8} {字} {b} { } \ \N \h --> -> <br> <00:00:01.000> ]]> 好 𪜶 42 NOTE , 0:01"
)
like_markup = st.lists(st.sampled_from(PARTS.split()), min_size=1, max_size=6).map("".join)
times = st.lists(st.tuples(st.integers(0, 9 * 360_000), st.integers(1, 700)), min_size=1, max_size=8)


def cue(text="愛睏就去睏", translation="想睡就去睡", start_ms=1000, end_ms=2400, **more):
    return Cue(start_ms, end_ms, text, "Ài-khùn tsia̍h", translation, 0.9, (), False, **more)


def written(name, *cues, source=None, **choices):
    document = Document(tuple(Entry(n, cue) for n, cue in enumerate(cues, 1)), source)
    (view,) = Rendering(**choices).views
    return formats.render(name, document, view).decode()


def by_ttconv(text):
    """Each paragraph's times in milliseconds, and its text."""

    def text_of(element):
        if isinstance(element, ttconv.model.Text):
            return element.get_text()
        return "\n" if isinstance(element, ttconv.model.Br) else "".join(map(text_of, element))

    document = ttconv.imsc.reader.to_model(ElementTree.ElementTree(ElementTree.fromstring(text)))
    return [
        (1000 * p.get_begin(), 1000 * p.get_end(), text_of(p)) for div in document.get_body() for p in div
    ]


def test_hokkien_is_above_mandarin():
    cues = [cue(), cue("𪜶", "", 3_599_999, 36_000_001)]
    srt = (
        "1\n00:00:01,000 --> 00:00:02,400\n愛睏就去睏\n想睡就去睡\n\n2\n00:59:59,999 --> 10:00:00,001\n𪜶\n\n"
    )
    assert written("srt", *cues) == srt
    assert written("vtt", *cues) == "WEBVTT\n\n" + srt.replace(",", ".")
    assert written("txt", *cues) == "愛睏就去睏\n想睡就去睡\n\n𪜶\n"


def test_no_text_leaves_a_blank_line_a_control_code_or_a_gap_in_the_numbers():
    assert (
        written("srt", cue("", ""), cue("", "好\n\n\0的")) == "1\n00:00:01,000 --> 00:00:02,400\n好\n的\n\n"
    )


@pytest.mark.parametrize(
    ("choices", "lines"),
    [
        ({"roman": "tailo"}, "愛睏\nÀi-khùn tsia̍h\n想睡"),
        ({"roman": "poj", "lines": ("hokkien",)}, "愛睏\nÀi-khùn chia̍h"),
        ({"lines": ("mandarin", "hokkien")}, "想睡\n愛睏"),
        ({"verbatim": True, "roman": "tailo"}, "愛，愛睏\nÀi, ài-khùn\n想睡"),
    ],
)
def test_lines_are_chosen(choices, lines):
    stumbled = cue("愛睏", "想睡", verbatim_text="愛，愛睏", verbatim_roman="Ài, ài-khùn")
    assert written("txt", stumbled, **choices) == lines + "\n"


def test_each_language_can_have_a_file():
    tags = [view.tag for view in Rendering(split=True, roman="poj").views]
    assert tags == ["jiboo.nan", "jiboo.nan-Latn", "jiboo.zh"] and View().tag == "nan-zh"


@pytest.mark.parametrize(
    "choices", [{"formats": ("stl",)}, {"lines": ()}, {"lines": ("en",)}, {"roman": "x"}]
)
def test_an_unknown_choice_is_refused(choices):
    with pytest.raises(UsageError, match="choose from"):
        Rendering(**choices)


def test_a_long_line_is_broken_where_there_is_room():
    long = cue(translation="今天的天氣真的非常好，我們一起去公園走走吧")
    assert written("txt", long, lines=("mandarin",)) == "今天的天氣真的非常好\n我們一起去公園走走吧\n"
    assert written("txt", long).count("\n") == 2


@pytest.mark.parametrize("name", ["srt", "vtt", "ass", "imsc"])
@given(times)
def test_another_reader_and_ours_find_the_same_times(name, drawn):
    expected = sorted(
        ((10 * start + 10, 10 * (start + length) + 10) for start, length in drawn), key=lambda t: t[0]
    )
    text = written(name, *(cue(start_ms=start, end_ms=end) for start, end in expected))
    if name == "imsc":
        assert [paragraph[:2] for paragraph in by_ttconv(text)] == expected
    else:
        assert [(event.start, event.end) for event in pysubs2.SSAFile.from_string(text, name)] == expected
    assert [cue[:2] for cue in SubtitleFile.parse(text.encode(), Path("a")).cues] == expected


@pytest.mark.parametrize("name", ["srt", "vtt", "ass", "imsc"])
@given(like_markup, like_markup)
def test_text_stays_text(name, above, below):
    text = written(name, cue(above, below), cue(start_ms=3000, end_ms=4000))
    first, _ = SubtitleFile.parse(text.encode(), Path("a")).cues
    assert first.lines == (above, below)
    if name == "imsc":
        assert by_ttconv(text)[0][2] == f"{above}\n{below}"


def test_ordinary_symbols_are_written_as_they_are():
    assert "\n1 < 2 & R&D {笑} a\\b\n" in written("srt", cue(translation="1 < 2 & R&D {笑} a\\b"))


def test_ass_has_a_style_for_each_line():
    file = pysubs2.SSAFile.from_string(written("ass", cue(), cue("", "好"), roman="tailo"))
    assert list(file.styles) == ["Hokkien", "Roman", "Mandarin"]
    assert file[0].text == r"愛睏就去睏\N{\rRoman}Ài-khùn tsia̍h\N{\rMandarin}想睡就去睡"
    assert len({style.fontsize for style in file.styles.values()}) == 3


@pytest.mark.parametrize("choices", [{}, {"roman": "poj"}, {"lines": ("mandarin",)}])
def test_imsc_is_valid_and_within_the_hypothetical_render_model(choices, caplog):
    han = "".join(map(chr, range(0x4E00, 0x5400)))
    # The most that the default style allows: full lines of new characters, at the greatest speed.
    cues = [
        cue(han[32 * n : 32 * n + 16], han[32 * n + 16 : 32 * n + 32], 1000 + 1868 * n, 2801 + 1868 * n)
        for n in range(12)
    ]
    text = written("imsc", *cues, source=DROP_FRAME, **choices)
    with caplog.at_level(logging.WARNING):
        imschrm.hrm.validate(imschrm.doc_sequence.iter_isd([(0, None, text)]))
        assert len(by_ttconv(text)) == 12
    assert not caplog.records
    assert 'ttp:frameRate="30" ttp:frameRateMultiplier="1000 1001"' in text and "00:59:50;00" in text


def test_csv_has_the_pictures_timecode_and_no_formula():
    cues = cue("=1+1", '@他說"好",\n-2'), cue(start_ms=20_020, end_ms=70_070)
    text = written("csv", *cues, source=DROP_FRAME)
    first, second = csv.DictReader(io.StringIO(text.removeprefix("\ufeff")))
    assert text.startswith("\ufeff") and (first["text"], first["translation"]) == (
        "'=1+1",
        '\'@他說"好",\n-2',
    )
    assert (second["start"], second["end"]) == ("01:00:10;00", "01:01:00;02")
    assert ",00:00:01.000,00:00:02.400," in written("csv", cue())


def test_a_speaker_is_shown_where_a_format_has_a_place_and_stays_text():
    name, starts = "=<b>林, A&B\n{\\i1}", (1000, 3000, 5000)
    entries = (
        Entry(n, cue(start_ms=ms, end_ms=ms + 1400), added={"speaker": name} if n < 2 else {})
        for n, ms in enumerate(starts)
    )
    document, shown = Document(tuple(entries)), "=<b>林, A&B {\\i1}"
    files = {
        kind: formats.render(kind, document, View()) for kind in ("srt", "vtt", "ass", "imsc", "csv", "txt")
    }
    for kind, expected in (("srt", ""), ("vtt", shown), ("ass", shown.replace(",", ";"))):
        file = SubtitleFile.parse(files[kind], Path(kind))
        assert [file.speaker(each) for each in file.cues] == [expected, expected, ""]
        assert {each.text for each in file.cues} == {"愛睏就去睏\n想睡就去睡"}
    root, ttm = ElementTree.fromstring(files["imsc"]), "{http://www.w3.org/ns/ttml#metadata}"
    assert [each.text for each in root.iter(f"{ttm}name")] == [shown]
    assert [each.get(f"{ttm}agent") for each in root.iterfind(".//{*}p")] == ["speaker1", "speaker1", None]
    assert len(by_ttconv(files["imsc"].decode())) == 3
    rows = csv.DictReader(io.StringIO(files["csv"].decode()))
    assert [row["speaker"] for row in rows] == [f"'{shown}", f"'{shown}", ""]
    assert files["txt"].decode().count(f"{shown}: 愛睏") == 1
