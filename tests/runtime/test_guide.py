import hashlib

import pytest

from jiboo import guide, reading
from jiboo.errors import GuideError
from jiboo.guide import Guide, sidecar_guides
from jiboo.recogniser import GuideCue

SRT = (
    "1\n00:00:01,000 --> 00:00:03,000\n許先生的功課蓋好了～\n\n2\n00:00:04,500 --> 00:00:06,000\n答案是\n42\n"
)
CUES = (GuideCue(1000, 3000, "許先生的功課蓋好了～"), GuideCue(4500, 6000, "答案是 42"))
VTT = """WEBVTT - 第一集

STYLE
::cue { color: red }

開頭
00:01.000 --> 00:03.000 line:10%
<v 阿明><c.red>許先生</c>的<00:00:02.000><ruby>功<rt>gōng</rt></ruby>課蓋好了&#xFF5E;

NOTE 這是註解

空的
00:03.000 --> 00:04.000

結尾
00:00:04.500 --> 00:00:06.000
答案是
42
"""
ASS = r"""[Script Info]
ScriptType: v4.00+

[V4+ Styles]

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 0,0:00:04.50,0:00:06.00,Default,,0,0,0,,答案是\N42{譯註}
Comment: 0,0:00:00.00,0:00:09.00,Default,,0,0,0,,這是註解
Dialogue: 0,0:00:00.00,0:00:09.00,Default,,0,0,0,,{\p1}m 0 0 l 100 0{\p0}
Dialogue: 0,0:00:01.00,0:00:03.00,Default,,0,0,0,,{\an8\bord4}許先生的功課蓋好了～
Dialogue: 1,0:00:01.00,0:00:03.00,Default,,0,0,0,,許先生的{\i1}功課{\i0}蓋好了～
"""


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8", name="a.srt"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp950", "gb18030"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_any_usual_way_of_saving_reads_alike(saved, encoding, newline):
    assert Guide.open(saved(SRT.replace("\n", newline), encoding)).cues == CUES


@pytest.mark.parametrize(
    "text",
    [
        VTT,
        ASS,
        SRT.replace("\n\n", "\n"),
        SRT.replace("\n", "\n\n"),
        SRT.replace(",", "."),
        SRT.replace("\n2\n", "\n"),
    ],
    ids=["vtt", "ass", "no blank lines", "double spaced", "full stops", "no number"],
)
def test_only_what_is_shown_is_read(saved, text):
    assert Guide.open(saved(text)).cues == CUES


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("{旁白}他說<小心>", "{旁白}他說<小心>"),
        (r'{\an8}<i>他</i><FONT color="red">說</FONT>', "他說"),
        ("研發R&D &amp; 版權&copy", "研發R&D & 版權&copy"),
        ("如果 x<y 而且 y>z 就對", "如果 x<y 而且 y>z 就對"),
        ("简体，　不改。", "简体，　不改。"),
    ],
)
def test_the_wording_is_unaltered(saved, written, shown):
    assert Guide.open(saved(f"1\n00:00:01,000 --> 00:00:03,000\n{written}\n")).cues[0].text == shown


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "has no cues"),
        ("只是一段文字\n", "is not an SRT, VTT, ASS or TTML file"),
        (SRT.replace("00:00:04,500", "00:04"), "line 6 has times that cannot be read"),
        (SRT.replace("00:00:06,000", "00:00:02,000"), "the cue at 00:00:04,500 ends before it starts"),
        ("1\n00:00:01,000 --> 00:00:03,000\nGood morning\n", "is not in Mandarin"),
    ],
)
def test_a_file_that_is_no_guide_says_why(saved, text, cause):
    with pytest.raises(GuideError, match=f"a.srt: {cause}"):
        Guide.open(saved(text))


def test_a_huge_file_is_refused(saved, monkeypatch):
    monkeypatch.setattr(reading, "LARGEST_BYTES", 50)
    with pytest.raises(GuideError, match="too large"):
        Guide.open(saved(SRT))


def test_a_file_that_we_wrote_is_known_by_its_hash(saved):
    with pytest.raises(GuideError, match="own output"):
        Guide.open(saved(SRT), {hashlib.sha256(SRT.encode()).hexdigest()})


def test_a_broken_sidecar_fails_unless_another_serves(saved):
    broken, empty, good = saved("壞掉了", name="1.srt"), saved("", name="2.srt"), saved(SRT)
    assert [type(each) is Guide for each in sidecar_guides([broken, empty, good], ())] == [False, False, True]
    assert "has no cues" in str(*sidecar_guides([empty], ()))
    with pytest.raises(GuideError, match=r"1\.srt.*--guide none"):
        sidecar_guides([empty, broken], ())


def test_a_cameras_notes_and_unreadable_formats_fail_nothing(saved):
    notes, stl = sidecar_guides([saved("<Clip/>", name="a.XML"), saved("850STL25.01", name="a.stl")], ())
    assert "is not an SRT" in str(notes) and "convert it to SRT" in str(stl)


def test_other_projects_files_give_plain_text(data):
    files = [path for path in (data / "formats" / "subtitles").iterdir() if path.suffix in (".srt", ".vtt")]
    assert len(files) == 6
    for path in files:
        cues = guide.read_cues(path.read_bytes(), path)
        assert cues and not any(set(cue.text) & set("<>{}") for cue in cues), path
