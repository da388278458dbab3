"""The starter's text models, on made-up emissions and with lines that the test gives Whisper."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from spoken import said

from jiboo.ctc.recogniser import open_decoder
from jiboo.large.merging import merged, parts
from jiboo.large.reading import Reader
from jiboo.pack import Pack
from jiboo.recogniser import GuideCue, Span
from jiboo.translator import Translator
from jiboo_trainer import mandarin

BUYING = "guá bîn-á-tsài beh khì bé-tshài"


@pytest.fixture(scope="module")
def translator():
    return Translator(Pack.open().path("translator"))


@pytest.fixture(scope="module")
def read(translator):
    reader = Reader(open_decoder(Pack.open(), {}), translator, None)

    def read(speech, whisper, *, clear, guide=""):
        heard = said(speech)
        heard = heard if clear else heard._replace(units=heard.units - 0.5)
        span = Span(0, np.zeros(160 * len(heard.speech), np.float32))
        guides = [GuideCue(0, span.end_ms, guide)] * bool(guide)
        return reader.words(span, heard, [heard], guides, lambda: [GuideCue(0, span.end_ms, whisper())])

    return read


def test_whisper_is_not_asked_about_clear_or_guided_speech(read):
    for words in (
        read(BUYING, pytest.fail, clear=True),
        read(BUYING, pytest.fail, clear=False, guide="明天買菜"),
    ):
        assert "".join(word.text for word in words) == "我明仔載欲去買菜"
        assert not any(word.mandarin for word in words)


def test_a_word_that_whisper_spells_by_its_sound_comes_from_the_hokkien(read):
    words = read(BUYING, lambda: "我米那仔要去買菜", clear=False)
    assert {word.mandarin.text for word in words} == {"我明天要去買菜"}


@pytest.mark.parametrize(
    "invented",
    ["請不吝點贊訂閱轉發打賞支持明鏡與點點欄目", "今天天氣非常好所以大家一起到山上去看風景順便野餐"],
)
def test_what_whisper_cannot_have_heard_is_dropped(read, invented):
    assert not any(word.mandarin for word in read(BUYING, lambda: invented, clear=False))


def test_mandarin_speech_takes_whispers_characters(read):
    words = read(mandarin.sounds("他們明天不會來上班"), lambda: "她們明天不會來上班", clear=True)
    assert "".join(word.text for word in words) == words[0].mandarin.text == "她們明天不會來上班"


def test_a_glossarys_term_stays(translator):
    lines = "我要去找矮仔財", [0.1], "我要去找他"
    assert [merged(*lines, terms, translator) for terms in ("", "矮仔財")] == [lines[2], lines[0]]


def test_numbers_and_latin_words_stay_whole(translator):
    line = "漲了3.5%，約翰·史密斯10:30帶1,200元來，It's OK"
    assert merged(line, [0.5], line, "", translator) == line


@given(*[st.text("我你要去買菜了嗎，OK 3", min_size=1, max_size=14)] * 2)
def test_a_merged_line_has_what_both_have_and_nothing_that_neither_has(translator, ours, theirs):
    line = merged(ours, [0.5], theirs, "", translator)
    assert set(line) <= set(ours + theirs + "， ")
    same = merged(ours, [0.5], ours, "", translator)
    assert same.replace("，", "").replace(" ", "") == "".join(parts(ours)).replace("，", "")
