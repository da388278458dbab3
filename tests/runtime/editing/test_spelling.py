import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo.revision import SYLLABLE


@pytest.mark.parametrize(
    ("ways", "word"),
    [
        ("gau5 gâu gau", "𠢕"),
        ("tshit-thô tshit4-tho5 tshit4tho5 chhit-thô tshittho Tshit-tho", "𨑨迌"),
        ("tsia̍h-pn̄g chia̍h-pn̄g tsiah8-png7 tsiahpng", "食飯"),
        ("pháinn-sè pháiⁿ-sè phainnse", "歹勢"),
        ("hóo hó͘ hoo2", "虎"),
        ("gua-beh-khi", "我欲去"),
    ],
)
def test_any_spelling_offers_the_word_first(assistant, ways, word):
    assert {assistant.spelling().candidates(typed)[0].text for typed in ways.split()} == {word}


def test_the_line_so_far_orders_the_words(assistant):
    offer = assistant.spelling().candidates
    assert [offer("hoo", before)[0].text for before in ("落", "送")] == ["雨", "予"]
    assert offer("xyz") == offer("a" * 300) == []


@given(st.text("𪜶我行食飯龘，「」 OK3.", max_size=12))
def test_there_is_a_reading_for_each_syllable(assistant, text):
    assert len(SYLLABLE.findall(assistant.spelling().roman(text))) == len(SYLLABLE.findall(text))


def test_homophones_need_no_sound(session):
    session.edit(1, text="因欲去食飯")
    offered = session.alternatives(1).at(0)
    assert (offered[0].applied("因欲去食飯"), offered[0].word.roman) == ("𪜶欲去食飯", "in")
    assert all(each.is_homophone for each in offered)
