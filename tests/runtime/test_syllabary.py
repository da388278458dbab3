import pytest

from jiboo.hokkien import parse_roman, pronounce
from jiboo.orthography import Orthography, OrthographyError
from jiboo.syllabary import romanisation

LISTED = {"initials": ["b=p", "p=ph", "f", "s", "z=ts", "j=ts"], "finals": ["a", "ṳt", "an"]}


@pytest.mark.parametrize(
    ("tones", "roman"), [("ˊ +", "Sṳtˊ-fan+ ba"), ("24 5", "sṳt24-fan5 ba"), ("\u030d \u0302", "sṳ̍t-fân ba")]
)
def test_tones_may_be_signs_numbers_or_marks(tones, roman):
    own = romanisation(LISTED | {"tones": tones.split()})
    assert [set(sound.tones) for sound in pronounce(roman, own)] == [{1}, {2}, {0}]
    assert [each.syllable.marked for each in parse_roman(roman, own)] == roman.lower().replace(
        "-", " "
    ).split()
    assert pronounce("fan7", own) is None and pronounce("tsia̍h", own) is None


@pytest.mark.parametrize(
    ("tones", "typed", "meant"), [("ˊ ˋ", "fan´-ba`", "fanˊ-baˋ"), ("24 5", "fan²⁴-ba⁵", "fan24-ba5")]
)
def test_a_tone_that_is_typed_with_a_like_sign_is_not_lost(tones, typed, meant):
    own = romanisation(LISTED | {"tones": tones.split()})
    assert parse_roman(typed, own) == parse_roman(meant, own)


def test_a_sound_takes_the_unit_that_it_names_or_spells_or_else_a_free_one():
    written = parse_roman("ba pa sa za ja fa", romanisation(LISTED))
    *named, free = (each.syllable.initial for each in written)
    assert named == ["p", "ph", "s", "ts", "ts"] and free not in ("", *named)


@pytest.mark.parametrize(
    ("lists", "cause"),
    [
        ('initials = "b"', "needs initials and finals"),
        ('initial = "b"', "initials"),
        ('initials = "b=x"\nfinals = "a"', "in b=x"),
        (f'initials = "{" ".join("bcdfghjklmnpqrstvw")}"\nfinals = "a"', "needs 1 more"),
        ('initials = "b"\nfinals = "a"\ntones = "1 2 3 4 5 6 7 8 9"', "may have 8 tones"),
    ],
)
def test_a_bad_list_is_refused_with_its_cause(lists, cause, tmp_path):
    (path := tmp_path / "hak.toml").write_text(f'code = "hak"\n[syllables]\n{lists}', "utf-8")
    with pytest.raises(OrthographyError, match=cause):
        Orthography.read(path)
