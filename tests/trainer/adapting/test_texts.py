from pathlib import Path

import numpy as np
import pytest

from jiboo import ngram
from jiboo.ctc.guidance import GuideTable
from jiboo.ctc.lexicon import Lexicon, Spelt
from jiboo.recogniser import Character, GuideCue
from jiboo.translator import Translator
from jiboo_trainer.adapting.texts import Spelling, Texts, as_pack
from jiboo_trainer.corpora import Utterance

NAME = "婳苡"
SUBTITLES = [line.format(NAME) for line in ("{}來了", "我去找{}", "跟{}說", "{}不在", "你是{}嗎", "叫{}吃飯")]
SUBTITLES += ["謝謝妳", "謝謝妳們", "我謝謝妳", "要謝謝妳啊", "他說謝謝妳", "這間店很便宜"]
LABELS = [
    Utterance(
        Path("a.wav"),
        text=f"{who}佇咧灶跤",
        roman=f"{roman} tī-leh tsàu-kha",
        translations={"zh": f"{zh}在廚房"},
    )
    for who, roman, zh in [("我", "guá", "我"), ("你", "lí", "你"), ("伊", "i", "他"), ("阮", "guán", "我們")]
]


@pytest.fixture(scope="module")
def updated(small_starter, tmp_path_factory):
    texts = Texts(small_starter, SUBTITLES, [])
    texts.extend(extended := tmp_path_factory.mktemp("extended"))
    texts.update(extended, LABELS, folder := tmp_path_factory.mktemp("updated"))
    return texts, as_pack(folder)


def log_prob(pack, clause):
    with np.load(pack.path("language_model")) as arrays:
        return ngram.clause_log_prob(ngram.from_arrays(arrays), clause)


def test_a_name_with_unknown_characters_becomes_a_word_that_can_be_heard(small_starter, updated):
    texts, pack = updated
    old, new = Lexicon(small_starter.path("lexicon")), Lexicon(pack.path("lexicon"))
    assert list(texts.names) == [NAME] and not all(map(old.entries_of, NAME))
    assert new.characters[: len(old.characters)] == old.characters
    assert [new.spelling(entry) for entry in new.entries_of("行")] == list(
        map(old.spelling, old.entries_of("行"))
    )
    (tokens,) = Spelling(pack.folder).read(NAME)
    clause = [Spelt(Character(each, 0, 0, 1), token, "") for each, token in zip(NAME, tokens, strict=True)]
    assert [word.text for word in new.words(clause)] == [NAME]
    assert log_prob(pack, tokens) > -9
    assert Translator(pack.path("translator")).translate(f"我欲揣{NAME}").endswith(NAME)


def test_labels_teach_the_language_model_the_guide_and_the_translator(small_starter, updated):
    packs, (clause,) = (small_starter, updated[1]), Spelling(updated[1].folder).read("我佇咧灶跤")
    assert log_prob(packs[1], clause) > log_prob(packs[0], clause) + 3
    index, guide = Lexicon(packs[1].path("lexicon")).index, [GuideCue(0, 1000, "廚房")]
    odds = [
        GuideTable(p.path("guide_table")).guidance(guide, 0, 1, len(index), 1).odds[index["灶"]].sum()
        for p in packs
    ]
    assert odds[1] > odds[0] + 10
    assert ["廚房" in Translator(pack.path("translator")).translate("佇咧灶跤") for pack in packs] == [
        False,
        True,
    ]
