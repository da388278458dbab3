import tomllib
import unicodedata
from collections import Counter
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo.orthography import CLICK, Orthography, OrthographyError

PROFILES = {code: Orthography.read(code) for code in ("ngh", "dv", "th", "ja", "tr", "fa", "si", "en", "vi")}
AWKWARD = "aeIİiqn hx|!=ǀǃ'’ʼ-()<p:>.\u0301\u0303\u0338é\u200c\u200d\u200b\u200fނަބްเขา์ำきょーＡｶﾞ京ශ්ම1\n"


@pytest.mark.parametrize(
    ("code", "text", "expected"),
    [
        ("en", " “Don’t”—he said,\tCAFE\u0301… well-known ＯＫ! ", "don't he said café well-known ok"),
        ("ngh", "N||ng =húnn, [ha] !'àin ka(n) ǀqoqon! <p:> ʘūn", "nǁng ǂhunn ha ǃʼain kan ǀqoqon ʘun"),
        ("ngh", "ǃõ ≠aa", "ǃõ ǂaa"),
        ("en", "ǃxóõ ǀa !b", "ǃxóõ ǀa b"),
        ("dv", "\u200fނެތީތަ؟ ހޯދުން،", "ނެތީތަ ހޯދުން"),
        ("fa", "می\u200cروم\u200c کتــاب", "می\u200cروم کتاب"),
        ("si", "ශ්\u200dරී", "ශ්\u200dරී"),
        ("tr", "İSTANBUL'da IŞIK", "istanbul'da ışık"),
        ("th", "ไป\u200bแล้ว ค่ะ! New York", "ไปแล้วค่ะnew york"),
        ("ja", "「今日は、ｺｰﾋｰ。」", "今日はコーヒー"),
    ],
)
def test_normalising(code, text, expected):
    assert PROFILES[code].normalise(text) == expected


@given(st.sampled_from(sorted(PROFILES)), st.text(AWKWARD, max_size=12))
def test_any_form_of_a_text_gives_one_settled_result(code, text):
    orthography = PROFILES[code]
    normal = orthography.normalise(text)
    assert orthography.normalise(normal) == normal == unicodedata.normalize("NFC", normal)
    assert orthography.normalise(unicodedata.normalize("NFD", text)) == normal
    assert "".join(orthography.words(text)) == "".join(text.split())


@pytest.mark.parametrize(
    ("code", "text", "phonemes", "classes"),
    [
        ("ngh", "nǁngǂee ǃʼhuun", "nǁ ng ǂ ee ǃʼh uun", "click consonant click vowel click vowel"),
        ("ngh", "huni ǀõ", "h u n i ǀ õ", "consonant vowel consonant vowel click vowel"),
        ("dv", "ގަނޑު ޚް", "ގ ަ ނޑ ު ޚ ް", "consonant vowel prenasalised vowel loan sukun"),
        ("vi", "đẹp ǂ", "đ ẹ p ǂ", "consonant vowel consonant click"),
        ("th", "น้ำดี", "น้ ำ ด ี", "consonant vowel consonant vowel"),
        ("ja", "京へ", "京 へ", "other other"),
    ],
)
def test_phonemes_and_their_classes(code, text, phonemes, classes):
    assert PROFILES[code].phonemes(text) == phonemes.split()
    assert list(map(PROFILES[code].phoneme_class, phonemes.split())) == classes.split()


def test_the_clicks_of_a_real_corpus_are_those_of_its_own_phone_tier(data):
    folder, ngh = data / "formats" / "annotations", PROFILES["ngh"]
    conventions = next(folder.glob("*conventions.csv")).read_text("utf-8").splitlines()
    sampa = dict(line.split(";") for line in conventions if ";" in line)
    tiers = {"wd@": [], "ph@": []}
    for tier in (tier for path in folder.glob("*.eaf") for tier in ElementTree.parse(path).iter("TIER")):
        values = (each.text or "" for each in tier.iter("ANNOTATION_VALUE"))
        tiers.get(tier.get("TIER_ID")[:3], []).extend(each for each in values if "<" not in each)
    clicks = [each for each in ngh.phonemes(" ".join(tiers["wd@"])) if ngh.phoneme_class(each) == CLICK]
    marked = Counter(each for each in tiers["ph@"] if each.startswith(("O\\", "|\\", "!\\", "=\\")))
    found = Counter(map(sampa.get, clicks))
    assert (marked.total(), marked - found, (found - marked).total()) == (205, Counter(), 1)


def test_a_code_alone_tells_how_a_language_is_written():
    codes = "sw", "ur", "pa-Arab", "ug-Latn", "km", "hak", "ja"
    found = [(each.spaced, each.right_to_left, each.han) for each in map(Orthography.read, codes)]
    assert found == [(1, 0, 0), (1, 1, 0), (1, 1, 0), (1, 0, 0), (0, 0, 0), (0, 0, 1), (0, 0, 0)]
    assert Orthography.read("dv-MV").classes == PROFILES["dv"].classes


def test_a_profile_of_ones_own(tmp_path):
    path = tmp_path / "own.toml"
    text = 'code = "xx"\nlower_case = false\nletters = "\':^]"\n'
    text += 'drop = ["\\u0301"]\n[classes]\nejective = "k\' ts\'"'
    path.write_text(text.replace("\n", "\r\n"), "utf-8-sig")
    own = Orthography.read(path)
    assert own.normalise("Ts’á: k'a’, ^]") == "Ts'a: k'a' ^]"
    assert [own.phoneme_class(each) for each in own.phonemes("ts'at")] == ["ejective", "vowel", "consonant"]
    for each in own, *PROFILES.values():
        assert Orthography.from_settings(tomllib.loads(each.toml())) == each


def test_classes_may_be_typed_with_the_stand_ins():
    own = Orthography("x", "x", stand_ins={"!": "ǃ"}, classes={"alveolar": ("!", "N!")})
    assert [own.phoneme_class(each) for each in own.phonemes("nǃa!o")] == ["alveolar", "vowel"] * 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('name = "x"', "needs the language's code"),
        ('version = 2\ncode = "x"', "version = 1"),
        ('code = "x"\nspace = true', "did you mean spaced"),
        ('code = "x"\nspaced = "no"', "true or false"),
        ('code = "x"\n[classes]\na = "p"\nb = "p"', "p must be a phoneme of one class"),
        ('code = "x"\n[stand_ins]\nletters = ":"', "letters must stand above"),
        ('code = "dv."', "no code for a language"),
        ("code = ", "own.toml"),
    ],
)
def test_a_bad_profile_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "own.toml").write_text(text)
    with pytest.raises(OrthographyError, match=cause):
        Orthography.read(tmp_path / "own.toml")


def test_a_word_processors_apostrophe_stands_in_as_the_plain_one_does():
    own = Orthography.from_settings({"code": "gwj", "stand_ins": {"!": "ǃ", "'": "ʼ"}})
    assert own.normalise("!’aa ts’a") == own.normalise("!'aa ts'a") == "ǃʼaa tsʼa"
