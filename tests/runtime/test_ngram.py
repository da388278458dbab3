import io
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo.ngram import BOUNDARY, START, Ngram, advance, clause_log_prob, from_arrays, to_arrays

# Nodes: the empty history, unigrams 0 to 2, then the bigrams (0, 1) and (1, 2).
MODEL = Ngram(
    token=np.array([0, 0, 1, 2, 1, 2], np.int32),
    log_prob=np.log([1, 0.2, 0.4, 0.4, 0.7, 0.85]).astype(np.float32),
    backoff=np.log([1, 0.5, 0.25, 1, 1, 1]).astype(np.float32),
    first_child=np.array([1, 4, 5, 6, 6, 6, 6], np.int32),
    shorter=np.array([0, 0, 0, 0, 2, 3], np.int32),
)


def test_known_pairs_use_their_own_probability():
    assert math.exp(clause_log_prob(MODEL, [1, 2])) == pytest.approx(0.7 * 0.85 * 0.2)


def test_unknown_pairs_back_off():
    assert math.exp(clause_log_prob(MODEL, [2, 1])) == pytest.approx((0.5 * 0.4) * 0.4 * (0.25 * 0.2))


def test_the_state_forgets_history_that_predicts_nothing():
    assert [advance(MODEL, START, token)[1] for token in (BOUNDARY, 1, 2)] == [START, 2, 0]


@given(st.lists(st.integers(1, 2), max_size=10))
def test_the_stored_form_scores_alike(tokens):
    file = io.BytesIO()
    np.savez_compressed(file, **to_arrays(MODEL))
    file.seek(0)
    with np.load(file) as arrays:
        stored = from_arrays(arrays)
    assert [array.dtype for array in stored] == [array.dtype for array in MODEL]
    rounding = (len(tokens) + 1) * 2 / 32
    assert clause_log_prob(stored, tokens) == pytest.approx(clause_log_prob(MODEL, tokens), abs=rounding)
