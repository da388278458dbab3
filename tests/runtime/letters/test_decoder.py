import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo.letters.decoder import GREEDY, LetterDecoder, Weights
from jiboo.letters.matching import fit, least_agreement, mismatched
from jiboo.orthography import Orthography

ALPHABET = ["", " ", *"abcdefgh", "<en>"]
DECODER = LetterDecoder(ALPHABET, 20, orthography=Orthography.read("en"))


def test_words_have_times_and_confidences_and_no_language_token(emit):
    steps = [*"____", "<en>", *"aab_b ", *"_" * 30, {"c": 0.6, "d": 0.4}, *"e__________"]
    first, second = DECODER.decode(emit(ALPHABET, steps), 1000).words
    assert (first.text, first.start_ms, first.end_ms, first.ends_clause) == ("abb", 1060, 1320, True)
    assert [(each.text, each.confidence) for each in second.characters] == [("c", 0.6), ("e", 1.0)]
    assert (second.start_ms, second.roman) == (1780, "")


def test_a_vowel_sign_stays_with_its_letter_and_thai_is_cut_only_where_it_may_be(emit):
    for code, text, expected in ("dv", "ހޯދު ނަ", [["ހޯ", "ދު"], ["ނަ"]]), ("th", "ไปดี", [["ไ", "ป"], ["ดี"]]):
        alphabet = ["", *sorted(set(text))]
        decoder = LetterDecoder(alphabet, 20, orthography=Orthography.read(code))
        for heard in decoder.decode(emit(alphabet, text)), decoder.align(emit(alphabet, text), text):
            assert [[each.text for each in word.characters] for word in heard.words] == expected


@pytest.mark.parametrize("weights", [GREEDY, Weights(8)])
def test_no_word_begins_with_a_vowel_sign(emit, weights):
    steps = "\u07a6ހޯ \u07a6 \u07a6\u07aaދު"
    alphabet = ["", *sorted(set(steps))]
    decoder, heard = LetterDecoder(alphabet, 20, weights=weights), emit(alphabet, steps)
    assert [word.text for word in decoder.decode(heard).words] == decoder.text(heard).split() == ["ހޯ", "ދު"]


def test_alignment_keeps_the_texts_own_spelling_and_places_unknown_letters(emit):
    heard = emit(ALPHABET, "__________ab _________________cde______")
    exact, strange = DECODER.align(heard, "— Ab, cde!", 500), DECODER.align(heard, "ab c7e")
    assert [(word.text, word.start_ms) for word in exact.words] == [("— Ab,", 660), ("cde!", 1060)]
    assert exact.score == 0 > strange.score > DECODER.align(heard, "hg fab").score
    assert [each.confidence for each in strange.words[1].characters] == [1, 0, 1]
    assert DECODER.align(heard[:3], "aab") == ((), -math.inf)


@given(
    st.integers(0, 999),
    st.integers(0, 40),
    st.sampled_from([GREEDY, Weights(8)]),
    st.text("ab h7,", max_size=9),
)
def test_times_are_in_order_and_within_the_span(seed, steps, weights, text):
    log_probs = np.log(np.random.default_rng(seed).dirichlet(np.full(len(ALPHABET), 0.3), steps) + 1e-12)
    decoder = DECODER.with_model(None, weights)
    heard = decoder.decode(log_probs, 70)
    assert " ".join(word.text for word in heard.words) == decoder.text(log_probs)
    for words in heard.words, decoder.align(log_probs, text, 70).words:
        times = [ms for word in words for each in word.characters for ms in (each.start_ms, each.end_ms)]
        assert all(before <= after for before, after in pairwise([70, *times, 70 + 20 * steps]))
        assert all(word.start_ms < word.end_ms for word in words)


def test_an_output_of_another_size_is_refused():
    with pytest.raises(ValueError, match="for 11 letters"):
        DECODER.decode(np.zeros((3, 5)))


@pytest.mark.parametrize("sureness", [0.95, 0.4])
def test_swapped_transcripts_are_found_whether_the_model_is_good_or_poor(sureness):
    random = np.random.default_rng(0)
    texts = [" ".join("".join(random.choice(list("abcdefgh"), 5)) for _ in range(6)) for _ in range(12)]

    def heard(text, share):
        units = np.array([unit for each in DECODER.units(text) for unit in (each, 0)])
        noise = random.dirichlet(np.full(len(ALPHABET), 0.2), len(units))
        return np.log(share * np.eye(len(ALPHABET))[units] + (1 - share) * noise + 1e-6)

    given = [*texts[:3], texts[8], *texts[4:8], texts[3], *texts[9:11], texts[11] * 3]
    fits = [fit(DECODER, heard(said, sureness), text) for said, text in zip(texts, given, strict=True)]
    assert sorted(mismatched(fits)) == [3, 8, 11]
    deaf = [fit(DECODER, heard(text, 0), text) for text in texts]
    assert (least_agreement(deaf), mismatched(deaf)) == (None, [])
