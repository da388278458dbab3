import pytest

from jiboo.errors import UsageError
from jiboo_trainer.ranking.candidates import read_candidates
from jiboo_trainer.ranking.languages import Codes
from jiboo_trainer.ranking.shortlist import guess_for, guesses

CODES = Codes({"dhiv1236": "div", "yuec1235": "yue", "male1281": ""})
MEANT = """dv div  DIV div  dhiv1236 div  Dhivehi div  zh-HK yue  zh_hk yue  zh-Hant-HK yue  zh-TW cmn  zh cmn
    nan-tw nan  sv-SE swe  rm-sursilv roh  sw swh  fa pes  no nob  nn-NO nno  jw jav  iw heb  tl tgl  ger deu
    mol ron  wbp wbp  hi-x-radio hin""".split()  # noqa: SIM905


@pytest.mark.parametrize(("code", "iso"), list(zip(MEANT[::2], MEANT[1::2], strict=True)))
def test_every_usual_kind_of_code_is_understood(code, iso):
    assert CODES.language(code).iso == iso


def test_a_glottocode_needs_no_iso_code_but_must_exist():
    assert CODES.language("dv").glottocode == "dhiv1236"
    assert CODES.language("male1281").glottocode == "male1281"
    assert [CODES.language(code) for code in ("dhiv1263", "zz", "", "my clips", "x-a")] == [None] * 5
    assert not CODES.language("mis").is_same(CODES.language("mis"))


def test_an_identifier_without_cantonese_calls_it_chinese():
    def called(code, known):
        found = guess_for(CODES.language(code), guesses(dict.fromkeys(known, 0.1), CODES))
        return found and found.code

    assert called("zh-HK", ["zh", "en"]) == called("zh-TW", ["yue", "zh"]) == "zh"
    assert called("zh-HK", ["zh", "yue"]) == "yue"
    assert called("nan", ["yue"]) is called("dv", ["zh", "en"]) is None


@pytest.fixture
def named(tmp_path):
    for name in ("dv.tsv", "hi.tsv", "hi/1.wav", "zh-HK/1.wav", "cv/ta/dev.tsv", "talks/dev.tsv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    return lambda *words: [(each.label, each.corpus) for each in read_candidates(words, tmp_path, CODES)]


def test_a_corpus_is_known_by_its_name_and_a_wildcard_may_match_the_target(named):
    assert named("dv.tsv", "??.tsv", "si") == [("dv", "dv.tsv"), ("hi", "hi.tsv"), ("si", None)]
    assert named("mis=talks", "h*", "zh-HK", "cv/ta/dev.tsv") == [
        ("mis", "talks"),
        ("hi", "hi.tsv"),
        ("zh-HK", "zh-HK"),
        ("ta", "cv/ta/dev.tsv"),
    ]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["talks/dev.tsv"], "write CODE=talks/dev.tsv"),  # though dev is the code of Domung
        (["zz=talks"], "zz: is not an ISO 639 code"),
        (["dv="], "names no corpus"),
        (["dw.tsv"], "no such file"),
        (["*.tsv"], "the target is one"),
        (["dv.tsv", "hi.tsv", "hi=talks"], "are both hi"),
    ],
)
def test_what_names_no_one_language_is_refused(named, words, cause):
    with pytest.raises(UsageError, match=cause):
        named(*words)
