import pytest

from jiboo import glossary as module
from jiboo.glossary import Glossary, GlossaryError, Term
from jiboo.pack import Pack
from jiboo.translator import Translator

ROWS = [("陳金水", "Tân Kim-tsuí", "陳金水"), ("塗豆", "thôo-tāu", "花生"), ("鹿港", "", "鹿港")]


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "terms.csv").write_bytes(text.encode(encoding))
    return Glossary.read(tmp_path / "terms.csv")


def rows(glossary):
    return [(term.text, "/".join(r.roman for r in term.readings), term.mandarin) for term in glossary.terms]


@pytest.mark.parametrize(
    "text",
    [
        "陳金水\tTân Kim-tsuí\n塗豆\tthôo-tāu\t花生\n鹿港",
        "# cast\n\n陳金水 Tân Kim-chúi\n塗豆\u3000thô͘-tāu\u3000花生\n鹿港\n",
        "陳金水,Tan5 Kim1-tsui2,\r\n,,\r\n塗豆,花生,thoo5-tau7\r\n鹿港,,\r\n",
        "陳金水，Tân Kim‑tsuí\n塗豆, thôo-tāu，花生\n鹿港",
        'sep=;\nEpisode 4;;\nMandarin;Term;Reading;Notes\n;陳金水;Tân Kim-tsuí;"a; b\nc"\n花生;塗豆;thôo-tāu;\n;鹿港',  # noqa: E501
        "\ufeff編號,台語,台羅,華語\n1,陳金水,Tân Kim-tsuí,-\n2,塗豆,thôo-tāu,花生\n3,鹿港,,",
        "1,陳金水,Tân Kim-tsuí\n2,塗豆,thôo-tāu,花生\n3,鹿港",
        "| term | reading | mandarin |\n|---|---|---|\n| 陳金水 | Tân Kim-tsuí | |\n| 塗豆 | thôo-tāu | 花生 |\n| 鹿港 |",  # noqa: E501
        "陳金水,Tân Kim-tsuí\n塗豆,thôo-tāu\n鹿港\n塗豆,,花生\n鹿港",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_each_way_of_saving_a_table_gives_the_same_terms(tmp_path, text, encoding):
    assert rows(read(tmp_path, text, encoding)) == ROWS


def test_big5_from_a_spreadsheet(tmp_path):
    text = "詞彙,讀音,華語\r\n陳金水,Tan5 Kim1-tsui2,\r\n塗豆,thoo5-tau7,花生\r\n鹿港,,\r\n"
    assert rows(read(tmp_path, text, "cp950")) == ROWS


def test_a_word_that_could_be_a_heading_may_be_a_term(tmp_path):
    assert rows(read(tmp_path, "台語,tâi-gí\n漢字")) == [("台語", "tâi-gí", "台語"), ("漢字", "", "漢字")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("鹿港\n塗豆,peanut", "line 2: peanut is not Tâi-lô or POJ"),
        ("陳金水,Tân Kim", "line 1: Tân Kim does not have one syllable for each"),
        ("塗豆,,花生\n\n塗豆,,土豆", "line 3: 塗豆 is 土豆 here but 花生"),
        ("鹿港,淡水,北港,笨港", "line 1: has more than a term"),
        ("鹿港、淡水", "line 1: 鹿港、淡水 is not one term"),
        ('鹿港\n"塗豆,花生\n淡水', "line 2: has a quotation mark"),
        ("term,mandarin\n,花生", "line 2: has no term"),
        ("term,mandarin\n", "has no terms"),
        ("PK\x03\x04\x14\0\0\0\x08\0", "is not plain text"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_line_and_cause(tmp_path, text, cause):
    with pytest.raises(GlossaryError, match=f"terms.csv: {cause}"):
        read(tmp_path, text)


def test_limits_and_missing_files(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "MOST_TERMS", 2)
    with pytest.raises(GlossaryError, match="over 2 terms"):
        read(tmp_path, "鹿港\n淡水\n北港")
    with pytest.raises(GlossaryError, match="cannot be read"):
        Glossary.read(tmp_path / "absent.txt")


def test_numbers_and_latin_words_take_the_spare_syllables():
    (reading,) = Term.of("卡拉OK店", "kha-lá-oo-khe-tiàm").readings
    assert list(map(len, reading.syllables)) == [1, 1, 2, 1]


def test_the_longest_term_is_found_however_it_is_typed():
    glossary = Glossary((Term.of("台北"), Term.of("台北101大樓"), Term.of("ok")))
    found = glossary.find(["台", "北", "101", "ＯＫ", "台", "北", "１０１", "大", "樓"])
    assert [(start, end, term.text) for start, end, term in found] == [
        (0, 2, "台北"),
        (3, 4, "ok"),
        (4, 9, "台北101大樓"),
    ]


def test_the_translator_takes_a_terms_mandarin_and_leaves_names_alone():
    translator = Translator(Pack.open().path("translator"))
    glossary = Glossary((Term.of("塗豆", "", "落花生"), Term.of("阿媠"), Term.of("COVID-19", "", "新冠肺炎")))
    assert translator.translate("阿媠食塗豆，covid-19", glossary) == "阿媠吃落花生，新冠肺炎"
    assert translator.translate("塗，豆", glossary) == translator.translate("塗，豆")
