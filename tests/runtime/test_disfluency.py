import csv
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo import numerals
from jiboo.disfluency import Cleaning
from jiboo.hokkien import HAN, Joint, parse_roman
from jiboo.layout import Layout
from jiboo.pairing import Pairing
from jiboo.profile import Profile
from jiboo.recogniser import Character, Word

ROMANS = {"我": "guá", "欲": "beh", "去": "khì", "矣": "--ah", "阮": "guán", "阮兜": "guán-tau"}


def heard(line):
    """Words between spaces, at 200 ms a character. A comma is a short pause, and a slash a long one."""
    now = 0
    for text in line.split():
        if text in ",/":
            now += 300 if text == "," else 700
            continue
        characters = tuple(Character(c, now + 200 * n, now + 200 * n + 200, 1.0) for n, c in enumerate(text))
        now = characters[-1].end_ms
        yield Word(characters, ROMANS.get(text, "a"))


def cleaned(line):
    return " ".join(word.text for word in Cleaning().words(heard(line)))


def cues(line):
    cleaning, layout = Cleaning(), Layout(Profile.read(), str)
    words = cleaning.words(numerals.whole(heard(line)))
    return list(map(cleaning.restored, layout.cues(words, Pairing([]))))


@pytest.mark.parametrize(
    ("said", "meant"),
    [
        ("我 我 我 欲 去", "我 欲 去"),
        ("我 , 我 欲 去", "我 欲 去"),
        ("我 欸 我 欲 去", "我 欲 去"),
        ("轉去 阮 阮兜", "轉去 阮兜"),
        ("我 欲 我 欲 去", "我 欲 去"),
        ("你 敢 , 你 敢 有 看 著", "你 敢 有 看 著"),
        ("伊 共 我 伊 共 我 講", "伊 共 我 講"),
        ("因為 因為 伊 伊 無 來", "因為 伊 無 來"),
        ("這 這个 人", "這个 人"),
        ("今 今仔日 真 熱", "今仔日 真 熱"),
        ("伊 明仔載 伊 明仔載 欲 來", "伊 明仔載 欲 來"),
    ],
)
def test_false_starts_go(said, meant):
    assert cleaned(said) == meant


@pytest.mark.parametrize(
    "said",
    [
        *(
            "紅 紅 紅 的 花",
            "慢 慢 仔 行",
            "慢 慢慢仔 行",
            "看 看 咧",
            "好 好 讀冊",
            "多謝 多謝 你",
            "參考 參考 咧",
        ),
        *("敲 一 一 九", "對 對 對 啦", "欲 欲 死", "你 看 你 看 彼 隻 狗", "我 知 我 知 啦"),
        *(
            "我 問 你 你 敢 知",
            "伊 拍 我 , 我 拍 伊",
            "是 你 / 你 是 啥人",
            "我 / 我 欲 去",
            "我 欲 去 , 我 欲 去 台北",
            "食 食物",
            "頭家 , 頭家娘 攏 來",
        ),
    ],
)
def test_reduplication_and_the_next_speakers_echo_stay(said):
    assert cleaned(said).split() == [word for word in said.split() if word not in ",/"]


def test_the_cue_keeps_what_was_said_and_comes_in_with_the_voice():
    first, second = cues("我 我 我 欲 去 阮 阮兜 矣 / / 我 欲 去")
    assert (first.text, first.roman, first.start_ms) == ("我欲去阮兜矣", "Guá beh khì guán-tau--ah", 0)
    assert first.verbatim_text == "我我我欲去阮阮兜矣"
    assert first.verbatim_roman == "Guá guá guá beh khì guán guán-tau--ah"
    assert (second.verbatim_text, second.verbatim_roman) == ("", "")


@given(st.lists(st.sampled_from([*ROMANS, "欸", "因為", "三", "十", ",", "/"]), max_size=60))
def test_the_verbatim_lines_lose_nothing(words):
    made = cues(" ".join(words))
    assert HAN.findall("".join(cue.verbatim_text or cue.text for cue in made)) == HAN.findall("".join(words))
    edges = [ms for cue in made for c in cue.characters for ms in (c.start_ms, c.end_ms)]
    assert edges == sorted(edges)


def test_the_dictionarys_examples_are_left_alone(data):
    with (data / "text/examples.tsv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))[::4]
    spaces = {Joint.HYPHEN: "", Joint.CLAUSE: " , "}
    for row in rows:
        written = zip(HAN.findall(row["text"]), parse_roman(row["roman"]), strict=False)
        line = "".join(spaces.get(each.joint, " ") + character for character, each in written)
        assert HAN.findall(cleaned(line)) == HAN.findall(line)


def test_a_number_is_never_divided_between_cues():
    for before in range(8, 16):
        made = cues("人 " * before + "三 萬 五 千 八 百 二 十 點 五 箍 " + "人 " * 9)
        assert any("三萬五千八百二十點五" in cue.text for cue in made)


def test_counting_is_not_one_number():
    assert [word.text for word in numerals.whole(heard("一 / 二 / 三 十 个 人"))] == [
        "一",
        "二",
        "三十",
        "个",
        "人",
    ]


@pytest.mark.parametrize(
    ("digits", "ways"),
    [
        ("2", {"二", "兩"}),
        ("15", {"一五", "十五"}),
        ("2015", {"二空一五", "兩千空一十五"}),
        ("007", {"空空七"}),
    ],
)
def test_digits_are_read_out_or_read_as_a_quantity(digits, ways):
    assert numerals.spoken(digits) == ways


def test_what_the_next_speaker_repeats_or_counts_on_is_their_own():
    for line in ("我 我 欲 去", "三 十"):
        first, second, *rest = heard(line)
        words = Cleaning().words(numerals.whole([first, replace(second, turn=2), *rest]))
        assert [word.text for word in words] == line.split() != cleaned_whole(line)


def cleaned_whole(line):
    return [word.text for word in Cleaning().words(numerals.whole(heard(line)))]
