from pathlib import Path

import pytest

from jiboo.reading import SubtitleError, SubtitleFile

SRT = (
    "1\n00:00:01,000 --> 00:00:03,000\n許先生的功課蓋好了～\n\n2\n00:00:04,500 --> 00:00:06,000\n答案是\n42\n"
)
SHOWN = [(1000, 3000, "許先生的功課蓋好了～"), (4500, 6000, "答案是\n42")]
TT = '<tt xmlns="http://www.w3.org/ns/ttml" xmlns:p="p" xmlns:s="s" {}><body>{}</body></tt>'


def shown(text, encoding="utf-8"):
    return SubtitleFile.parse(text.encode(encoding), Path("a.srt")).shown()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp950", "gb18030"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_any_usual_way_of_saving_reads_alike(encoding, newline):
    assert shown(SRT.replace("\n", newline), encoding) == SHOWN


@pytest.mark.parametrize(
    ("old", "new"), [("\n\n", "\n"), ("\n", "\n\n"), (",", "."), ("\n2\n", "\n"), ("-->", "->")]
)
def test_loose_srt_reads_alike(old, new):
    assert shown(SRT.replace(old, new)) == SHOWN


def test_a_number_that_ends_a_cue_is_text():
    text = SRT + "\n00:00:07,000 --> 00:00:08,000\n7\n\n4\n00:00:09,000 --> 00:00:10,000\n\n5\n" + SRT[2:]
    assert [text for _, _, text in shown(text)][1:] == ["答案是\n42", "7"]


def test_an_arrow_between_times_of_day_is_text():
    assert shown(SRT.replace("42", "10:30 -> 11:00"))[1][2] == "答案是\n10:30 -> 11:00"


@pytest.mark.parametrize(
    ("parameters", "body", "times"),
    [
        ('p:tickRate="10000000"', '<p begin="10000000t" dur="2s">好</p>', (1000, 3000)),
        (
            'p:frameRate="25"',
            '<div begin="1m"><p begin="25f" end="00:00:02:05">好</p></div>',
            (61_000, 62_200),
        ),
        ("", '<div end="2s"><p begin="1s" end="9s">好</p></div>', (1000, 2000)),
        ("", '<div timeContainer="seq"><p dur="1s"/><p dur="500ms">好</p></div>', (1000, 1500)),
        ("", '<p><span begin="1s" end="2s">好<span s:ruby="text">hó</span></span></p>', (1000, 2000)),
        (
            'p:timeBase="smpte" p:dropMode="dropNTSC" p:frameRate="30" p:frameRateMultiplier="1000 1001"',
            '<p begin="00:01:00:02" end="00:10:00:00">好</p>',
            (60_060, 599_999),
        ),
    ],
)
def test_ttml_times(parameters, body, times):
    assert shown(TT.format(parameters, body)) == [(*times, "好")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("只是一段文字\n", "is not an SRT, VTT, ASS or TTML file"),
        (SRT.replace("00:00:04,500", "00:04"), "line 6 has times that cannot be read"),
        (SRT.replace("00:00:04,500", "OO:00:04,500"), "line 6 has times that cannot be read"),
        (SRT.replace("00:00:06,000", "00:00:02,000"), "the cue at 00:00:04,500 ends before it starts"),
        ("[Events]\nDialogue: 0,0:00:01.00\n", "line 2 cannot be read"),
        (TT.format("", "<p>"), "is not well-formed XML"),
        (TT.format("", '<p begin="soon">好</p>'), "line 1 has a time that cannot be read"),
        (
            '<!DOCTYPE tt [<!ENTITY a SYSTEM "other.txt">]>' + TT.format("", "&a;"),
            "line 1 declares an XML entity",
        ),
    ],
)
def test_a_file_that_cannot_be_read_says_why(text, cause):
    with pytest.raises(SubtitleError, match=f"a.srt: {cause}"):
        shown(text)


@pytest.mark.parametrize(
    ("name", "count", "last"),
    [
        ("alignment.srt", 9, (16_000, 17_000, 17)),
        ("alignment.vtt", 9, (25_026, 27_028, 33)),
        ("body_only.ttml", 0, None),
        ("extended-tags.srt", 1, (136_612, 139_376, 20)),
        ("font.vtt", 3, (7008, 9010, 25)),
        ("position.vtt", 4, (4000, 5000, 9)),
        ("style.vtt", 1, (3_600_040, 3_603_000, 14)),
        ("subtitle_with_attached_images_aegisub.ass", 0, None),
        ("ttml_example.ttml", 11, (53_500, 58_700, 21)),
        ("ttml_example2.ttml", 10, (45_325, 50_041, 23)),
    ],
)
def test_other_projects_files_give_their_times_and_plain_text(data, name, count, last):
    cues = SubtitleFile.open(data / "formats" / "subtitles" / name).shown()
    assert len(cues) == count and not any(set(text) & set("<>{}") for _, _, text in cues)
    assert [(start, end, len(text)) for start, end, text in cues[-1:]] == ([last] if last else [])


def test_apples_times_count_from_the_start(data):
    cues = SubtitleFile.open(data / "formats" / "subtitles" / "ttml_example_apple.ttml").cues
    assert (len(cues), cues[0][:2], cues[1][:2]) == (38, (19_764, 21_900), (24_594, 26_898))


@pytest.mark.parametrize("name", ["lwsp_default", "lwsp_preserve", "referential_styling"])
def test_text_without_times_is_refused(data, name):
    with pytest.raises(SubtitleError, match="never ends"):
        SubtitleFile.open(data / "formats" / "subtitles" / f"{name}.ttml")
