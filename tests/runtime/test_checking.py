"""The rules, the repairs, and the command that offers them."""

import argparse
import json
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo import check_command, formats
from jiboo.captions import View
from jiboo.checking import Check
from jiboo.cue import Cue
from jiboo.document import Document, Entry
from jiboo.profile import BUILT_IN, Profile
from jiboo.reading import SubtitleFile
from jiboo.timecode import timestamp
from jiboo.timing import Timing, snapped

PROFILE, PAL = Profile.read(), Fraction(25)
RATES = st.sampled_from([None, PAL, Fraction(24), Fraction(30000, 1001), Fraction(24000, 1001), Fraction(60)])
CUTS = st.lists(st.integers(0, 20_000), max_size=12)
READABLE = st.sampled_from(["srt", "vtt", "ass", "imsc"])
LONG = "今天的天氣真的非常好，我們一起去公園走走吧"


def srt(*cues):
    return "".join(
        f"{n}\n{timestamp(start, ',')} --> {timestamp(end, ',')}\n{text}\n\n"
        for n, (start, end, text) in enumerate(cues, 1)
    )


def checked(text, rate=PAL, cuts=(), profile=PROFILE, bilingual=None):
    content = text if isinstance(text, bytes) else text.encode()
    return Check(SubtitleFile.parse(content, Path("a")), profile, rate, cuts, bilingual)


def fixed(text, *options, **named):
    check = checked(text, *options, **named)
    return check.file.changed(check.repairs).decode()


def rules(*options, **named):
    return [each.rule + "*" * each.fixable for each in checked(*options, **named).violations()]


def rendered(name, cues):
    return formats.render(name, Document(tuple(Entry(n, cue) for n, cue in enumerate(cues))), View())


@pytest.mark.parametrize(
    ("cues", "cuts", "broken", "times"),
    [
        ([(1000, 1400)], [], ["min_duration*"], [(1000, 1840)]),
        ([(1000, 9000)], [], ["max_duration*"], [(1000, 8000)]),
        ([(3000, 2000)], [], ["min_duration*", "reading_speed*"], [(3000, 3840)]),
        ([(1010, 2990)], [], ["off_frame*"], [(1040, 3000)]),
        ([(1000, 3000), (3000, 5000)], [], ["min_gap*"], [(1000, 2920), (3000, 5000)]),
        ([(1000, 3200), (3000, 5000)], [], ["overlap*"], [(1000, 2920), (3000, 5000)]),
        ([(1000, 3000), (3440, 5000)], [], ["gap*"], [(1000, 3360), (3440, 5000)]),
        ([(1000, 8000), (8200, 9200)], [], ["gap*"], [(1000, 7680), (8200, 9200)]),
        ([(1000, 1400), (1680, 3000)], [], ["min_duration", "gap*"], [(1000, 1600), (1680, 3000)]),
        ([(1000, 6000), (2000, 3000)], [], ["overlap"], [(1000, 6000), (2000, 3000)]),
        ([(1200, 3000)], [1000, 3200], ["shot_change_in*", "shot_change_out*"], [(1000, 3120)]),
        (
            [(1000, 2920), (3000, 5000)],
            [3200],
            ["shot_change_out*", "shot_change_in*"],
            [(1000, 3120), (3200, 5000)],
        ),
        ([(1000, 1840)], [1600], ["shot_change_out*"], [(1000, 2120)]),
        ([(1000, 1840), (1920, 3000)], [1280], ["shot_change_in"], [(1000, 1840), (1920, 3000)]),
    ],
)
def test_timing_is_checked_and_repaired(cues, cuts, broken, times):
    text = srt(*((*cue, "好") for cue in cues))
    assert rules(text, cuts=cuts) == broken
    assert fixed(text, cuts=cuts) == srt(*((*cue, "好") for cue in times))


@pytest.mark.parametrize(
    ("text", "broken", "repaired"),
    [
        (LONG, ["line_length*"], "今天的天氣真的非常好\n我們一起去公園走走吧"),
        (LONG.replace("，", "\n").replace("真的", "真的" * 5), ["line_length*"], None),
        ("你好\n再見\n晚安", ["line_count*"], "你好 再見 晚安"),
        ("-你好\n-再見\n-晚安", ["line_count"], "-你好\n-再見\n-晚安"),
        (f"今仔日的天氣真好\n{LONG}", ["line_length"], f"今仔日的天氣真好\n{LONG}"),
        ("愛睏就去睏\n" + "Ài-khùn tō khì khùn, " * 3 + "hó\n想睡就去睡", [], None),
        ("你好。", ["punctuation"], "你好。"),
        ("你好,再見", ["punctuation"], None),
        ("你好...", ["punctuation"], None),
        ("他說「1,000.5元」？…", [], None),
        ("𪜶" * 16, [], None),
    ],
)
def test_lines_are_checked_and_repaired(text, broken, repaired):
    assert rules(srt((1000, 7000, text))) == broken
    assert repaired is None or fixed(srt((1000, 7000, text))) == srt((1000, 7000, repaired))


def test_a_viewer_reads_both_lines_of_one_language_but_one_of_two():
    text = srt((1000, 2000, "愛睏就緊去睏\n想睡就快去睡"))
    assert (rules(text), rules(text, bilingual=False)) == ([], ["reading_speed*"])
    assert rules(srt((1000, 2000, "好" * 8)), profile=Profile.read("children")) == ["reading_speed*"]
    assert rules(srt((1000, 5000, "你好，再見\n晚安")), profile=Profile.read("taiwan")) == [
        "line_count*",
        "punctuation",
    ]


@pytest.mark.parametrize(
    "template",
    [
        "1\n00:00:01,000 --> 00:00:0{}00 X1:1\n{{\\an8}}<i>今天的天氣真的非常好{}</i>我們一起&amp;公園走走\n",
        "WEBVTT\n\nSTYLE\n::cue {{}}\n\nid\n00:00:01.000 --> 00:00:0{}00 line:10%\n<c.a>今天的天氣真的非常好{}</c>我們一起去公園走走\n\nNOTE 註\n",  # noqa: E501
        "[Events]\nComment: 註\nDialogue: 0,0:00:01.00,0:00:0{}0,A,阿明,0,0,0,,{{\\i1}}今天的天氣真的非常好{}{{\\i0}}我們一起去公園走走\n",  # noqa: E501
        '<tt><!-- 註 --><body><p style="a" begin="00:00:01.000" end="00:00:0{}00"><span>今天的天氣真的非常好{}</span>我們一起&lt;公園走走</p></body></tt>\n',  # noqa: E501
    ],
    ids=["srt", "vtt", "ass", "ttml"],
)
def test_a_repair_changes_nothing_but_times_and_breaks(template):
    mark = "," if template[0] == "1" else "."
    line_break = {"[": r"\N", "<": "<br/>"}.get(template[0], "\n")
    before, after = template.format(f"9{mark}0", "，"), template.format(f"8{mark}0", line_break)
    assert fixed(before.replace("\n", "\r\n")).rstrip() == after.replace("\n", "\r\n").rstrip()


def test_cues_in_different_places_may_overlap():
    assert rules(srt((1000, 3000, r"{\an8}招牌"), (2000, 4000, "你好"))) == []


@pytest.mark.parametrize("rate", [PAL, Fraction(24), Fraction(30000, 1001), Fraction(50), None])
def test_the_frame_rate_is_told_from_the_times(rate):
    spoken = [Cue(1313 * n, 1313 * n + 1200, "好", "", "好", 1, (), False) for n in range(30)]
    check = checked(rendered("srt", Timing(PROFILE, rate).cues(spoken, lambda: 10**6)), None)
    assert (check.rules.rate, check.violations()) == (rate, [])


def in_turn(rows):
    cues, now = [], 0
    for pause, duration, hokkien, mandarin in rows:
        start = max(0, now + pause)
        cues.append(Cue(start, now := start + duration, "好" * hokkien, "", "好" * mandarin, 1, (), False))
    return cues


def programmes(least_pause):
    pauses, durations = st.integers(least_pause, 1500), st.integers(0, 900) | st.integers(0, 9000)
    rows = st.tuples(pauses, durations, st.integers(0, 16), st.integers(1, 20))
    return st.lists(rows, min_size=1, max_size=12).map(in_turn)


@given(programmes(0), RATES, CUTS, READABLE, st.sampled_from(BUILT_IN))
def test_our_output_has_no_violation_that_could_have_been_repaired(spoken, rate, cuts, name, style):
    profile, cuts = Profile.read(style), cuts if rate else []
    cues = list(Timing(profile, rate).cues(spoken, lambda: 10**9))
    cues = snapped(cues, rate, profile, cuts) if cuts else cues
    document = Document(
        tuple(Entry(n, cue) for n, cue in enumerate(cues)), settings={"profile": vars(profile)}
    )
    check = checked(formats.render(name, document, View()), rate, cuts, profile, bilingual=True)
    for violation in check.violations():
        assert not violation.fixable and violation.rule in cues[violation.cue - 1].broken_rules
    assert not check.repairs


@given(programmes(-1500), RATES, CUTS, READABLE)
def test_a_repair_keeps_the_words_does_what_was_promised_and_is_final(cues, rate, cuts, name):
    cuts = cuts if rate else []
    before = checked(rendered(name, [replace(cue, text="") for cue in cues]), rate, cuts, bilingual=False)
    after = checked(before.file.changed(before.repairs), rate, cuts, bilingual=False)
    assert [cue.lines for cue in after.file.cues] == [cue.lines for cue in before.file.cues]
    left = {(violation.cue, violation.rule) for violation in after.violations()}
    assert all(each.fixable != ((each.cue, each.rule) in left) for each in before.violations())
    assert not after.repairs
    for old, new in zip(before.file.cues, after.file.cues, strict=True):
        assert abs(new.start_ms - old.start_ms) <= (550 if cuts else 42)


@pytest.fixture
def command(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        check_command.add_arguments(parser := argparse.ArgumentParser())
        return check_command.run(parser.parse_args(arguments)), *capsys.readouterr()

    return run


def test_the_exit_status_tells_clean_from_broken_from_unreadable(command):
    Path("a.srt").write_text(srt((1000, 3000, "好")), "utf-8")
    Path("b.srt").write_text(srt((1000, 1400, "\x1b[31m好。")), "utf-8")
    Path("c.srt").touch()
    assert command("a.srt")[0] == 0
    status, out, _ = command("b.srt", "--frame-rate", "25")
    assert (
        status == 1 and "b.srt  00:00:01:00  cue 1  min_duration*: lasts 400 ms" in out and "\x1b" not in out
    )
    status, out, errors = command("*.srt", "--json")
    clean, broken, unreadable = json.loads(out)["files"]
    assert (status, clean["violations"]) == (2, []) and unreadable["error"] in errors
    assert {"timecode": "00:00:01.000", "rule": "punctuation", "fixable": False}.items() <= broken[
        "violations"
    ][0].items()


def test_fix_never_loses_the_original(command):
    for number in (1, 2):
        Path("a.srt").write_bytes(
            original := srt((1000, 1000 + number, "許先生的功課蓋好了")).encode("cp950")
        )
        assert command("a.srt", "--fix")[0] == 0
        assert Path(f"a.srt.{number}.bak").read_bytes() == original
    assert Path("a.srt").read_text("utf-8-sig") == srt((1000, 2000, "許先生的功課蓋好了"))
    assert command("a.srt", "--fix")[0] == 0 and not Path("a.srt.3.bak").exists()
    status, _, errors = command("a.srt.1.bak", "--fix", "--out", "a.srt.2.bak")
    assert status == 2 and "exists already" in errors and Path("a.srt.2.bak").read_bytes() == original


def test_a_video_gives_its_frame_rate_and_timecode(command, write_media):
    metadata = {"timecode": "00:59:59;00"}
    write_media(
        Path("a.mov").absolute(), None, picture_s=1, frame_rate=Fraction(30000, 1001), metadata=metadata
    )
    Path("a.srt").write_text(srt((1001, 1401, "好")), "utf-8")
    assert "01:00:00;00  cue 1  min_duration*" in command("a.srt", "--video", "a.mov")[1]
