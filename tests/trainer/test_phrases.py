import pytest
from rapidfuzz.distance import Levenshtein

from jiboo.errors import JibooError
from jiboo.translator import CLAUSE, Translator
from jiboo_trainer.phrases import PhraseTable, build_translator

PAIRS = [("伊咧食飯。", "他在吃飯。"), ("我欲食飯", "我要吃飯"), ("伊欲去", "他要去")]


def built(folder, *corpora):
    build_translator(corpora, folder / "translator.npz")
    return folder / "translator.npz"


def test_one_pair_is_enough(tmp_path):
    assert Translator(built(tmp_path, (PAIRS[:1], 1.0), ([], 1.0))).translate("伊咧食飯") == "他在吃飯"


def test_the_same_sentences_give_the_same_bytes_whatever_junk_is_among_them(tmp_path):
    clean = built(tmp_path, (PAIRS, 1.0)).read_bytes()
    junk = [("伊 欲 去 ，", "他 要 去 ，"), ("⿳ㄨㄢ", "碗"), ("去", ""), ("食", "形容把食物放進嘴裡")]
    assert built(tmp_path, (PAIRS + junk, 5.0)).read_bytes() == clean


@pytest.mark.parametrize(("weight", "expected"), [(0.1, "他在吃飯"), (10, "他在用餐")])
def test_the_heavier_corpus_decides(tmp_path, weight, expected):
    path = built(tmp_path, (PAIRS[:1], 1.0), ([("伊咧食飯", "他在用餐")], weight))
    assert Translator(path).translate("伊咧食飯") == expected


def test_corpora_without_han_are_refused_and_nothing_is_written(tmp_path):
    with pytest.raises(JibooError, match="Han characters"):
        built(tmp_path, ([("tsia̍h-pn̄g", "吃飯")], 1.0))
    assert not list(tmp_path.iterdir())


def test_a_little_of_the_dictionary_beats_copying_by_far(data, tmp_path):
    def read(name):
        header, *rows = (line.split("\t") for line in (data / name).read_text("utf-8").splitlines())
        return [(row[header.index("text")], row[header.index("translation")]) for row in rows]

    def errors(translate):
        return sum(Levenshtein.distance(translate(hokkien), mandarin) for hokkien, mandarin in dev)

    dev = [["".join(CLAUSE.findall(side)) for side in pair] for pair in read("sentences/dev.tsv")]
    translator = Translator(built(tmp_path, (read("text/examples.tsv")[::5], 1.0)))
    assert errors(translator.translate) < 0.65 * errors(str)


def test_no_phrase_ends_inside_a_word_that_a_spaced_corpus_shows(tmp_path):
    family = [
        (f"阮阿{who}{verb}", f"我祖{kin}{verb}") for who, kin in ("公父", "媽母") for verb in "來去走笑"
    ]
    spaced = [
        (f"阿{who} 欲 {verb}", f"{kin} 要 {verb}")
        for who, kin in [("母", "媽媽"), ("公", "祖父"), ("媽", "祖母")]
        for verb in "來去"
    ]
    translator = Translator(built(tmp_path, (family, 1.0), (spaced, 1.0)))
    assert translator.translate("阮阿母來") in ("我媽來", "我媽媽來")


def test_a_table_that_is_read_and_written_again_is_the_same(tmp_path):
    path, again = built(tmp_path, (PAIRS, 1.0)), tmp_path / "again.npz"
    PhraseTable.load(path).save(again)
    first, second = PhraseTable.load(path), PhraseTable.load(again)
    assert first[:3] == second[:3] and first.scores["食", "吃"] > first.scores["食", "食"]


def test_a_table_learns_phrases_and_characters_and_keeps_its_own(tmp_path):
    table = PhraseTable.load(path := built(tmp_path, (PAIRS, 1.0)))
    table.learning(["他在用餐"], 0.5).adding([(("食飯", "用餐"), 9.0)]).save(path)
    assert Translator(path).translate("伊咧食飯，伊欲去") == "他在用餐，他要去"
