import math
from collections import defaultdict
from itertools import groupby, product

import numpy as np
import pytest

from jiboo import ngram
from jiboo.letters.decoder import GREEDY, LetterDecoder, Weights
from jiboo.letters.language_model import FIRST_TOKEN, UNKNOWN
from jiboo.orthography import Orthography
from jiboo_trainer.word_models import build

ENGLISH = Orthography.read("en")
ALPHABET = ["", " ", *"abcdehikmnostu"]
TEXT = ["the cat sat on the mat", "the cat ate", "a cat sat", "the cat is on a mat", "she cut the bun"]


def language_score(model, text, weights):
    """The objective's other terms, worked out from their definition."""
    if not model:
        return 0.0
    if not model.sense:
        return weights.alpha * ngram.clause_log_prob(model.spelling, model.tokens(text)) + weights.beta * len(
            text
        )
    total, state = 0.0, ngram.START
    for word in text.split():
        is_seen = word in model.words
        seen, state = ngram.advance(
            model.sense, state, FIRST_TOKEN + model.words.index(word) if is_seen else UNKNOWN
        )
        spelt = math.exp(ngram.clause_log_prob(model.spelling, model.tokens(word)))
        total += math.log((1 - model.unseen) * is_seen * math.exp(seen) + model.unseen * spelt)
    total += ngram.advance(model.sense, state, ngram.BOUNDARY)[0]
    words = text.split()
    return weights.alpha * total + weights.beta * len(words) + weights.gamma * len("".join(words))


@pytest.mark.parametrize("unit", [None, "words", "letters"])
def test_it_finds_the_text_that_trying_every_path_finds(unit):
    alphabet, steps = ["", " ", "a", "b"], 6
    model = unit and build(["a b", "ab a", "b ab a", "ba", "a a b"], ENGLISH, 3, unit)
    weights = Weights(beam=400, alpha=0.8, beta=0.7, gamma=0.3)
    decoder = LetterDecoder(alphabet, 20, model, weights)
    paths = np.array(list(product(range(len(alphabet)), repeat=steps)))
    spelt = ["".join(alphabet[unit] for unit, _ in groupby(path)) for path in paths]
    texts = [" ".join(text.split()) + " " * (text[-1:] == " " and bool(text.strip())) for text in spelt]
    language = {text: language_score(model, text, weights) for text in set(texts)}
    for seed in range(15):
        chances = np.random.default_rng(seed).dirichlet(np.full(len(alphabet), 0.8), steps)
        sounds = defaultdict(float)
        for text, chance in zip(texts, chances[np.arange(steps), paths].prod(axis=1), strict=True):
            sounds[text] += chance
        best = max(sounds, key=lambda text: math.log(sounds[text]) + language[text])
        assert decoder.text(np.log(chances)) == best.strip()


@pytest.mark.parametrize("unit", ["words", "letters"])
def test_the_language_model_settles_a_doubt_but_an_unseen_word_is_spelt_as_heard(emit, unit):
    decoder = LetterDecoder(ALPHABET, 20, build(TEXT, ENGLISH, 5, unit))
    heard = emit(ALPHABET, [*"the c", {"u": 0.55, "a": 0.45}, *"t sat on dhikodu"])
    assert decoder.with_model(None, GREEDY).text(heard) == "the cut sat on dhikodu"
    assert decoder.text(heard) == "the cat sat on dhikodu"
    assert decoder.text(emit(ALPHABET, [*"she c", {"u": 0.45, "a": 0.55}, *"t the bun"])) == "she cut the bun"


def test_units_of_several_letters_meet_a_model_of_single_ones(emit):
    alphabet = [*ALPHABET, "th", "sh"]
    decoder = LetterDecoder(alphabet, 20, build(TEXT, ENGLISH, 3))
    assert decoder.text(emit(alphabet, [{"sh": 0.55, "th": 0.45}, *"e cat sat"])) == "the cat sat"


def test_a_term_is_favoured_where_it_is_nearly_heard_and_only_there(emit):
    plain = LetterDecoder(ALPHABET, 20, build(TEXT, ENGLISH, 3), orthography=ENGLISH)
    terms = ["Kadin Mi", "Zoë"]
    decoder = LetterDecoder(ALPHABET, 20, plain.language_model, orthography=ENGLISH, terms=terms)
    doubt = [{"c": 0.6, "k": 0.4}, "a", {"t": 0.6, "d": 0.4}]
    near = emit(ALPHABET, [*"the ", *doubt, *"in mi sat"])
    assert "kadin" not in plain.text(near)
    assert [word.text for word in decoder.decode(near).words] == ["the", "Kadin", "Mi", "sat"]
    for unfinished in [*"the ", *doubt, *" sat"], [*"the ", *doubt]:
        assert decoder.text(emit(ALPHABET, unfinished)).startswith("the cat")
    assert decoder.unreadable_terms == ["Zoë"]


def test_without_spaces_a_term_may_start_anywhere(emit):
    alphabet = ["", *"これは京今都"]
    heard = emit(alphabet, [*"これは", {"今": 0.6, "京": 0.4}, "都"])
    assert LetterDecoder(alphabet, 20).text(heard) == "これは今都"
    assert LetterDecoder(alphabet, 20, weights=GREEDY, terms=["京都"]).text(heard) == "これは京都"


@pytest.mark.parametrize(
    "weights", [Weights(beam=0), Weights(beam=9999), Weights(alpha=-1), Weights(beta=math.nan)]
)
def test_impossible_weights_are_refused(weights):
    with pytest.raises(ValueError, match="must be"):
        LetterDecoder(ALPHABET, 20, weights=weights)
