import pytest

from jiboo.ctc.lexicon import Lexicon
from jiboo.pack import STARTER
from jiboo.whisper import text
from jiboo.whisper.inventions import Repeat, repeats, without_credits, without_runaways


@pytest.fixture(scope="module")
def is_known():
    return Lexicon(STARTER / "lexicon.npz").entries_of


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("他们的头发很长", "他們的頭髮很長"),
        ("然后呢", "然後呢"),
        ("台湾的面条", "台灣的麵條"),
        ("我們这里沒有", "我們這裡沒有"),
        ("范先生不了解皇后", "范先生不了解皇后"),
        ("里長說台北很遠", "里長說台北很遠"),
        ("(音樂)♪ 好\ufffd的<|zh|>\x07 안녕", "好的"),
    ],
)
def test_mandarin_comes_out_traditional_and_legible(written, expected):
    assert text.mandarin(written) == expected


@pytest.mark.parametrize("line", ["𪜶兩个人佇台北食麻糍", "阮庄頭的皇后", "伊講OK，買50%", "tsia̍h飯"])
def test_hokkien_is_not_damaged(line, is_known):
    assert text.hokkien(line, is_known) == line


def test_simplified_strays_in_hokkien_are_converted(is_known):
    assert text.hokkien("这个头发\ufffd真长", is_known) == "這个頭髮真長"


@pytest.mark.parametrize(
    "credit",
    [
        "字幕由Amara.org社區提供",
        "請不吝點贊 訂閱 轉發 打賞支持明鏡與點點欄目",
        "謝謝觀看",
        "Thanks for watching",
    ],
)
def test_a_credit_that_was_not_heard_goes(credit):
    assert without_credits(f"你好 {credit}", "你好") == "你好"


def test_a_presenter_may_thank_the_viewers_and_anyone_may_speak_of_subtitles():
    assert without_credits("謝謝收看", "多謝收看") == "謝謝收看"
    assert without_credits("這齣戲無字幕", "") == "這齣戲無字幕"


def test_doubled_words_are_no_repeats_and_a_loop_includes_its_unfinished_end():
    assert repeats("慢慢仔考慮考慮") == []
    assert repeats("我知好啦好啦好啦好") == [Repeat(2, 2, 3, 9)]


def test_without_sound_only_a_runaway_is_cut():
    assert without_runaways("看著" + "干焦有" * 40 + "干") == "看著干焦有干"
    assert without_runaways("好好好好好，慢慢來") == "好好好好好，慢慢來"
