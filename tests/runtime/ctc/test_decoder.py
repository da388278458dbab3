"""The starter's lexicon and language model, on emissions made from Tâi-lô."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from spoken import said

from jiboo.ctc.decoder import Decoder
from jiboo.ctc.emissions import Emissions
from jiboo.ctc.search import Weights
from jiboo.hokkien import MANDARIN_ONLY, TONES, UNITS, join_roman
from jiboo.pack import Pack
from jiboo.recogniser import GuideCue


@pytest.fixture(scope="module")
def decoder():
    pack = Pack.open()
    tables = (pack.path(role) for role in ("lexicon", "language_model", "guide_table"))
    return Decoder(*tables, Weights(**pack.component("recogniser").settings))


def text(hypothesis):
    return "".join(word.text for word in hypothesis.words)


def test_words_romanisation_and_times(decoder):
    words = decoder.decode(said("guá tsia̍h-pá--ah", "to-siā"), start_ms=1000).words
    assert [word.text for word in words] == ["我", "食飽", "矣", "多謝"]
    assert join_roman(word.roman for word in words) == "Guá tsia̍h-pá--ah to-siā"
    assert [(word.start_ms, word.end_ms) for word in words] == [
        (1400, 1600),
        (1600, 2000),
        (2000, 2200),
        (2600, 3000),
    ]


def test_tones_tell_words_apart(decoder, monkeypatch):
    monkeypatch.setattr(decoder, "weights", decoder.weights._replace(tone=1.5))  # as for a model sure of them
    heard = [text(decoder.decode(said(f"i beh {verb}-tshù"))) for verb in ("bé", "bē")]
    assert heard == ["伊欲買厝", "伊欲賣厝"]


def test_a_regional_reading_is_the_same_word_and_is_written_as_said(decoder):
    for roman in ("ke-nn̄g", "kue-nn̄g"):
        assert [(word.text, word.roman) for word in decoder.decode(said(roman)).words] == [("雞卵", roman)]


def test_a_guide_chooses_among_homophones(decoder):
    heard = [decoder.decode(said("káu"), 0, [GuideCue(400, 800, line)]) for line in ("狗", "九")]
    assert list(map(text, heard)) == ["狗", "九"]


def test_a_character_is_as_doubtful_as_its_homophones_are_likely(decoder):
    def rivals(roman, line=""):
        links = decoder.links(said(roman), 0, [GuideCue(400, 800, line)] if line else [])
        return links["rivals"][links["entry"] >= 0].tolist()

    assert rivals("káu")[0] > 1 > rivals("káu", "狗")[0]
    *others, homophone = rivals("guá tsia̍h-pá--ah káu")
    assert homophone > 1 > 5 * max(others)


def test_rivals_lower_the_confidence_only_of_a_pack_that_was_fitted_to_them(decoder, monkeypatch):
    def confidence():
        return decoder.decode(said("káu")).words[0].characters[0].confidence

    fitted = confidence()
    monkeypatch.setattr(decoder, "weights", decoder.weights._replace(sure_rivals=Weights().sure_rivals))
    assert fitted < confidence()


def test_a_guide_cannot_put_its_words_in_the_speakers_mouth(decoder):
    guide = [GuideCue(400, 1400, "我們沒有吃飯")]
    assert text(decoder.decode(said("guán bô tsia̍h-pn̄g"), 0, guide)) == "阮無食飯"
    assert decoder.decode(said(), 0, guide).words == ()
    assert MANDARIN_ONLY.isdisjoint(decoder.lexicon.characters)


@pytest.mark.parametrize("guide", [GuideCue(9000, 9900, "狗"), GuideCue(0, 0, "OK!"), GuideCue(0, 900, "")])
def test_a_guide_that_says_nothing_of_this_speech_changes_nothing(decoder, guide):
    assert decoder.decode(said("káu"), 0, [guide]) == decoder.decode(said("káu"))


@given(st.integers(0, 2**32), st.integers(1, 40), st.floats(0, 20))
def test_any_emissions_give_ordered_characters_inside_the_span(decoder, seed, steps, sharpness):
    rng = np.random.default_rng(seed)
    scores = [rng.normal(0, sharpness, (steps, width)).astype(np.float32) for width in (UNITS, TONES)]
    units, tones = (each - np.logaddexp.reduce(each, axis=1, keepdims=True) for each in scores)
    hypothesis = decoder.decode(Emissions(units, tones, rng.normal(1, 1, steps * 4).astype(np.float32)), 500)
    characters = [character for word in hypothesis.words for character in word.characters]
    edges = [500, *(edge for c in characters for edge in (c.start_ms, c.end_ms)), 500 + steps * 40]
    assert edges == sorted(edges)
    assert all(0 <= character.confidence <= 1 for character in characters)
