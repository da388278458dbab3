from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from jiboo_trainer.ranking import acoustic
from jiboo_trainer.ranking.correlation import spearman
from jiboo_trainer.ranking.measures import Figure, Measure, overall


def test_the_product_of_means_is_the_mean_cosine_of_all_pairs():
    random = np.random.default_rng(0)
    embeddings = {"a": random.normal(1, size=(5, 3, 8)), "b": random.normal(1, 3, size=(7, 3, 8))}
    cosines = [
        (a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
        for a, b in product(*embeddings.values())
    ]
    assert acoustic.similarities(embeddings)[0, 1] == pytest.approx(np.mean(cosines, 0))


def test_centring_ignores_what_all_languages_share():
    random = np.random.default_rng(0)
    plain = {label: random.normal(size=(6, 1, 8)) + random.normal(size=8) for label in "abc"}
    offset, scale = random.normal(0, 50, 8), random.uniform(1, 30, 8)
    skewed = {label: each * scale + offset for label, each in plain.items()}
    found, wanted = (acoustic.similarities(acoustic.centred(each)) for each in (skewed, plain))
    assert found == pytest.approx(wanted)


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=3, max_size=6))
def test_spearman_agrees_with_scipy_through_ties(pairs):
    first, second = zip(*pairs, strict=True)
    if 1 in (len(set(first)), len(set(second))):
        assert spearman(first, second) is None
    else:
        assert spearman(first, second).rho == pytest.approx(stats.spearmanr(first, second).statistic)


def test_the_p_value_is_exact_for_few_sources_and_close_for_many():
    assert spearman([1, 2], [2, 1]) is None
    assert spearman([1, 2, 3], [9, 8, 7]) == (-1, 3, 2 / 6)  # where the t test would say 0
    assert spearman([1, 2, 3, 4, 5], [2, 1, 3, 4, 5]) == (0.9, 5, 10 / 120)
    first, second = np.random.default_rng(1).normal(size=(2, 30))
    assert spearman(first, second).p == pytest.approx(stats.spearmanr(first, second).pvalue, abs=0.01)


def measure(features=None, is_distance=False, **values):
    return Measure("", {label: Figure(value, features) for label, value in values.items()}, is_distance)


def test_a_figure_on_a_handful_of_features_is_neither_ranked_nor_correlated():
    found = Measure("", {**measure(50, a=0.1, b=0.2, c=0.3).figures, "d": Figure(0.0, 4)}, is_distance=True)
    assert found.standings() == {"a": 1, "b": 0.5, "c": 0}
    assert found.correlation({"a": 10, "b": 20, "c": 30, "d": 40})[:2] == (1, 3)


def test_each_kind_of_evidence_has_one_vote_and_a_missing_one_is_neutral():
    paper = [measure(90, a=1, b=0), measure(30, a=0, b=1)]
    found = overall([[measure(a=1, b=2, c=3)], [measure()], paper], "abcd")
    assert found.sound == {"a": (0 + 0.75) / 2, "b": (0.5 + 0.25) / 2, "c": (1 + 0.5) / 2}
