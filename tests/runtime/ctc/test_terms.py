"""A glossary in the search, on emissions made from Tâi-lô."""

from itertools import product

import numpy as np

from jiboo.ctc import CtcRecogniser
from jiboo.ctc.emissions import FRAMES_PER_STEP, Emissions
from jiboo.glossary import Glossary, Term
from jiboo.hokkien import TONES, UNITS, pronounce
from jiboo.pack import Pack
from jiboo.recogniser import GuideCue


def recogniser(*terms):
    return CtcRecogniser(Pack.open(), Glossary(tuple(Term.of(*term) for term in terms)))


def hear(recogniser, roman, guide=""):
    """Each syllable takes five steps, which is 200 ms."""
    sounds = pronounce(roman)
    units = np.full((len(sounds), 5, UNITS), -16, np.float32)
    tones = np.full((len(sounds), 5, TONES), -8, np.float32)
    for at, (initial, final, possible) in enumerate(sounds):
        units[at, range(5), [initial, 0, final, 0, 0]] = tones[at, 2, list(possible)] = 0
    speech = np.ones(5 * len(sounds) * FRAMES_PER_STEP, np.float32)
    emissions = Emissions(units.reshape(-1, UNITS), tones.reshape(-1, TONES), speech)
    return recogniser.decoder.decode(
        emissions, 0, [GuideCue(0, 200 * len(sounds), guide)] * bool(guide)
    ).words


def texts(words):
    return [word.text for word in words]


def test_a_name_is_one_word_even_in_characters_that_the_lexicon_lacks():
    words = hear(recogniser(("林騉鑫", "Lîm Khun-him")), "i sī lîm-khun-him ê pîng-iú")
    assert texts(words) == ["伊", "是", "林騉鑫", "的", "朋友"]
    assert (words[2].roman, words[2].start_ms, words[2].end_ms) == ("Lîm Khun-him", 400, 1000)


def test_readings_come_from_the_lexicon_or_the_term_is_named():
    listener = recogniser(("蔡秀枝",), ("林騉",), ("Netflix",))
    assert "蔡秀枝" in texts(hear(listener, "guá tshuē tshuà-siù-ki"))
    assert listener.unreadable_terms == ["林騉", "Netflix"]


def test_numbers_and_latin_words_keep_their_place_and_time():
    listener = recogniser(("台北101",), ("卡拉OK", "kha-lá-oo-khe"))
    words = hear(listener, "khì tâi-pak-it-khòng-it tshiùnn kha-lá-oo-khe")
    times = {c.text: (c.start_ms, c.end_ms) for word in words for c in word.characters}
    assert texts(words) == ["去", "台北101", "唱", "卡拉OK"]
    assert (times["101"], times["OK"]) == ((600, 1200), (1800, 2200))


def test_the_guide_chooses_between_terms_that_sound_alike():
    listener = recogniser(("堃鑫", "khun-him", "大頭"), ("崑歆", "khun-him", "阿弟"))
    assert [texts(hear(listener, "khun-him", guide)) for guide in ("大頭", "阿弟")] == [["堃鑫"], ["崑歆"]]


def test_a_term_that_is_only_begun_or_only_in_the_guide_changes_nothing():
    said = "guá beh khì tâi-pak tsia̍h-pn̄g"
    crowd = [(f"我欲去台北食{a}{b}",) for a, b in product("麵魚肉菜糜酒茶餅", repeat=2)]
    listener = recogniser(("台北食品", "", "臺北食品"), ("台中",), *crowd)
    plain = texts(hear(recogniser(), said))
    assert texts(hear(listener, said)) == texts(hear(listener, said, "我要去臺北食品台中")) == plain


def test_a_stumble_is_written_as_the_same_word():
    assert "".join(texts(hear(recogniser(), "i i i beh khì"))) == "伊伊伊欲去"
