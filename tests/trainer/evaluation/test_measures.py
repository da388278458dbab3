import pytest

from jiboo.pack import Pack
from jiboo.scoring import tally
from jiboo_trainer.evaluation.listeners import Heard
from jiboo_trainer.evaluation.measures import alignments, segmenter


@pytest.mark.parametrize(
    ("text", "roman", "heard", "with_tones", "without"),
    [
        ("食飯", "Tsia̍h-pn̄g.", "tsia̍h pn̄g", 0, 0),
        ("食飯", "chiah8-png7", "Tsia̍h-pn̄g", 0, 0),
        ("食飯", "Tsia̍h-pn̄g", "tsiah-pn̄g", 1, 0),
        ("話尾", "uē-bué/uē-bé", "uē-bé", 0, 0),
        ("話尾", "uē-bué / uē-bé", "uē-bí", 1, 1),
        ("我欲買雞", "Guá beh/bueh bé/bué ke/kue", "Guá bueh bé kue", 0, 0),
        ("今仔日好", "kin-á-ji̍t/li̍t hó", "kin-á-li̍t hó", 0, 0),
        ("半日仔", "puànn-ji̍t/li̍t-á", "puànn-li̍t-á", 0, 0),
        ("轉去矣", "tńg--khì--ah", "tńg khì", 1, 1),
    ],
)
def test_syllables_are_compared_by_sound_and_any_listed_reading_is_right(
    text, roman, heard, with_tones, without
):
    found = alignments(text, roman, Heard(text, heard), None)
    assert tally(found["syllables"]) == (with_tones, len(text))
    assert tally(found["toneless"]) == (without, len(text))


def test_a_reference_without_roman_has_no_syllable_error():
    assert set(alignments("食飯", "—", Heard("食飯", "tsia̍h-pn̄g"), None)) == {"characters"}


def test_words_depend_on_the_letters_alone():
    words = segmenter(Pack.open())
    assert words("我，今仔 日欲去學校！") == words("我今仔日欲去學校")
    assert {"今仔日", "學校"} <= set(words("我今仔日欲去學校")) and words("。") == []
    assert tally(alignments("今仔日OK", "", Heard("明仔載ok"), words)["words"]) == (1, 2)
