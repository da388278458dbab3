import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo.ngram import BOUNDARY, START, advance, check, clause_log_prob
from jiboo_trainer.kneser_ney import estimate, interpolated

VOCABULARY = 6
clauses = st.lists(st.lists(st.integers(1, VOCABULARY - 1), max_size=8), max_size=30)
corpora = st.lists(st.tuples(clauses, st.floats(0.1, 5)), min_size=1, max_size=3)


@given(corpora, st.integers(1, 5), st.sampled_from([0, 15, 40, 10_000]))
def test_probabilities_sum_to_one_in_every_state(corpora, order, most):
    model = estimate(corpora, VOCABULARY, order, most)
    for state in range(len(model.token)):
        total = sum(math.exp(advance(model, state, token)[0]) for token in range(VOCABULARY))
        assert total == pytest.approx(1, abs=1e-4)


@given(corpora, st.integers(1, 5), st.integers(0, 60))
def test_pruning_keeps_every_unigram_and_about_as_many_as_asked(corpora, order, most):
    model = estimate(corpora, VOCABULARY, order, most)
    assert model.token[1 : VOCABULARY + 1].tolist() == list(range(VOCABULARY))
    assert len(model.token) <= max(most, VOCABULARY) + 1 + order * order


def test_a_bigram_matches_the_formula():
    model = estimate([([[1, 2], [1, 2], [2]], 1.0)], 3, 2, 100)
    # Token 1 follows one kind of token out of four pairs; the discounts are 0.5, 1 and 1.5.
    unigram = (1 - 0.5) / 4 + (0.5 + 0.5 + 1) / 4 / 3
    assert math.exp(advance(model, START, 1)[0]) == pytest.approx((2 - 1) / 3 + (1 + 0.5) / 3 * unigram)


def test_pruning_keeps_what_predicts_most():
    corpus = [([[first, 1, 2] for first in (3, 4, 5)] * 10 + [[3, 4], [3, 5]], 1.0)]
    whole, pruned = (estimate(corpus, VOCABULARY, 2, most) for most in (1000, 9))
    one, three = 1 + 1, 3 + 1  # the nodes of those unigrams
    assert len(pruned.token) < len(whole.token)
    assert advance(pruned, one, 2)[0] == pytest.approx(advance(whole, one, 2)[0])
    assert 5 not in pruned.token[pruned.first_child[three] : pruned.first_child[three + 1]]


def test_weight_and_not_size_decides_between_corpora():
    model = estimate([([[1, 2]] * 10, 9.0), ([[1, 3]] * 1000, 1.0)], 4, 3, 100)
    assert clause_log_prob(model, [1, 2]) > clause_log_prob(model, [1, 3])


def test_a_longer_history_tells_two_endings_apart():
    model = estimate([([[1, 3, 4], [2, 3, 5]] * 10, 1.0)], VOCABULARY, 3, 100)
    assert clause_log_prob(model, [1, 3, 4]) > clause_log_prob(model, [1, 3, 5]) + 1
    assert advance(model, START, BOUNDARY)[1] == START


@given(clauses, clauses, st.integers(1, 4), st.integers(1, 4), st.floats(0.1, 0.9))
def test_two_models_mix_without_their_corpora(old, new, old_order, new_order, share):
    old = [[token for token in clause if token < VOCABULARY - 1] for clause in old]
    one = estimate([(old, 1)], VOCABULARY - 1, old_order, 10_000)
    other = estimate([(new, 1)], VOCABULARY, new_order, 10_000)
    mixed = interpolated([(one, 1 - share), (other, share)], 10_000)
    check(mixed, VOCABULARY)
    for state in range(len(mixed.token)):
        total = sum(math.exp(advance(mixed, state, token)[0]) for token in range(VOCABULARY))
        assert total == pytest.approx(1, abs=0.01)
    for first in {clause[0] for clause in old if clause and min(old_order, new_order) > 1}:
        before, added, after = (math.exp(advance(model, START, first)[0]) for model in (one, other, mixed))
        assert after == pytest.approx((1 - share) * before + share * added, rel=0.01)
