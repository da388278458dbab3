from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo.errors import PackError
from jiboo.translator import CLAUSE, FORMAT_VERSION, Translator
from jiboo_trainer.phrases import build_translator

PEOPLE = {"我": "我", "你": "你", "伊": "他", "阿母": "媽媽"}
DEEDS = {"食飯": "吃飯", "轉去": "回去", "洗衫": "洗衣服", "看冊": "看書"}
FRAMES = {"{}欲{}": "{}要{}", "{}咧{}": "{}在{}", "{}敢會{}？": "{}會{}嗎？", "{}{}矣。": "{}{}了。"}
PAIRS = [
    (frame.format(person, deed), FRAMES[frame].format(PEOPLE[person], DEEDS[deed]))
    for frame in FRAMES
    for person in PEOPLE
    for deed in DEEDS
    if (person, deed) != ("伊", "洗衫")
]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("translator") / "translator.npz"
    build_translator([(PAIRS, 1.0)], path)
    return path


@pytest.fixture(scope="module")
def translator(path):
    return Translator(path)


@pytest.mark.parametrize(
    ("hokkien", "mandarin"),
    [
        ("伊欲洗衫", "他要洗衣服"),
        ("伊洗衫矣", "他洗衣服了"),
        ("伊敢會洗衫", "他會洗衣服嗎"),
        ("看冊", "看書"),
        ("阿母咧食飯，伊欲轉去！", "媽媽在吃飯，他要回去！"),
        ("𪜶欲看3D冊", "𪜶要看3D書"),
        ("伊|? <b>{欲}\n", "他|? <b>{要}\n"),
        ("", ""),
    ],
)
def test_sentences_that_it_never_saw(translator, hokkien, mandarin):
    assert translator.translate(hokkien) == mandarin


@given(st.text(st.characters(max_codepoint=0x33FF)))
def test_text_without_han_is_copied(translator, text):
    assert translator.translate(text) == text


@given(st.text("伊欲洗衫敢會矣咧𪜶x，。 ", max_size=40))
def test_no_clause_punctuation_or_unknown_character_is_lost(translator, text):
    translation = translator.translate(text)
    assert CLAUSE.split(translation) == CLAUSE.split(text)
    assert [c for c in translation if c in "𪜶x"] == [c for c in text if c in "𪜶x"]


def test_threads_get_the_same_translations(translator):
    texts = [hokkien * 5 for hokkien, _ in PAIRS]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(translator.translate, texts)) == [translator.translate(text) for text in texts]


@pytest.mark.parametrize("kept", [0, 3, 500])
def test_a_cut_file_is_named(path, tmp_path, kept):
    (tmp_path / "cut.npz").write_bytes(path.read_bytes()[:kept])
    with pytest.raises(PackError, match=r"cut\.npz: cannot be read"):
        Translator(tmp_path / "cut.npz")


def test_a_newer_format_is_refused(tmp_path):
    np.savez(tmp_path / "new.npz", version=FORMAT_VERSION + 1)
    with pytest.raises(PackError, match="newer release"):
        Translator(tmp_path / "new.npz")
