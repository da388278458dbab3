import pytest
from spoken import said

from jiboo.ctc.recogniser import open_decoder
from jiboo.pack import Pack
from jiboo.recogniser import GuideCue
from jiboo_trainer import mandarin


@pytest.fixture(scope="module")
def decoder():
    pack = Pack.open()
    return open_decoder(pack, pack.component("recogniser").settings)


def spoken(words, language):
    return "".join(word.text for word in words if word.language == language)


def test_each_passage_is_written_in_its_own_language(decoder):
    words = decoder.decode(said("lí tsia̍h-pá--buē", mandarin.sounds("我們現在就回去"), "to-siā--lí")).words
    assert (spoken(words, ""), spoken(words, "zh")) == ("你食飽未多謝你", "我們現在就回去")
    assert {(word.roman, word.mandarin.text) for word in words if word.language} == {("", "我們現在就回去")}
    assert [word.start_ms for word in words] == sorted(word.start_ms for word in words)


def test_a_guide_does_not_turn_hokkien_into_mandarin(decoder):
    heard = said("guán tsit-má tō tńg-khì")
    words = decoder.decode(heard, 0, [GuideCue(400, 1800, "我們現在就回去")]).words
    assert spoken(words, "") == "阮這馬就轉去"


def test_mandarin_with_letters_or_digits_gets_no_label():
    assert len(mandarin.sounds("銀行，很好！")) == 4
    assert mandarin.sounds("有3個") is None and mandarin.sounds("OK了") is None
