import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo.hokkien import (
    FINALS,
    INITIALS,
    Joint,
    Syllable,
    join_roman,
    parse_roman,
    parse_syllable,
    pronounce,
    to_poj,
)


@pytest.mark.parametrize(
    "spelling", ["tsia̍h", "kuì", "tshiú", "guē", "hōo", "m̄", "n̂g", "nńg", "mn̂g", "siūnn", "kiò", "kuài", "ah"]
)
def test_the_mark_goes_where_the_dictionary_puts_it(spelling):
    assert parse_syllable(spelling).marked == spelling


@given(st.sampled_from(INITIALS), st.sampled_from(FINALS), st.data())
def test_a_syllable_survives_being_written_and_read(initial, final, data):
    tone = data.draw(st.sampled_from([4, 8] if final[-1] in "ptkh" else [1, 2, 3, 5, 7]))
    syllable = Syllable(initial, final, tone)
    assert parse_syllable(syllable.marked) == parse_syllable(initial + final, str(tone)) == syllable
    assert syllable.in_sandhi().tones != syllable.alone().tones


@pytest.mark.parametrize(
    ("poj", "tailo"), [("chhiūⁿ", "tshiūnn"), ("ō͘", "ōo"), ("oē", "uē"), ("sèng", "sìng")]
)
def test_poj_reads_as_tailo(poj, tailo):
    assert parse_roman(poj)[0].syllable.marked == tailo


def test_joints_and_neutral_tones():
    written = parse_roman("I tsáu--tshut-khì, hó")
    assert [each.joint for each in written] == [
        Joint.CLAUSE,
        Joint.WORD,
        Joint.NEUTRAL,
        Joint.HYPHEN,
        Joint.CLAUSE,
    ]
    assert [each.neutral for each in written] == [False, False, True, True, False]


@pytest.mark.parametrize(
    ("roman", "tones"),
    [
        ("tâi-uân", [(7, 3), (5,)]),
        ("tsia̍h-pn̄g", [(3,), (7,)]),
        ("āu--ji̍t", [(7,), (0,)]),
        ("bō-á", [(7,), (2,)]),
        ("kám ū", [(2, 1), (7,)]),
        ("ke/kue", [(1,)]),
    ],
)
def test_tone_sandhi(roman, tones):
    assert [sound.tones for sound in pronounce(roman)] == tones


def test_a_glottal_stop_falls_in_sandhi():
    assert pronounce("tsia̍h-pn̄g")[0].final == pronounce("tsia")[0].final != pronounce("tsia̍h")[0].final


def test_a_loan_word_has_no_pronunciation():
    assert pronounce("khuànn video") is None


def test_particles_join_the_word_before():
    assert join_roman(["ài-khùn", "--ah", "lí"]) == "Ài-khùn--ah lí"


def test_a_capital_with_a_combining_mark_becomes_poj_too():
    assert to_poj("Tsia̍h--ah, TSA") == "Chia̍h--ah, TSA"
