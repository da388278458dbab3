import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo_trainer.alignment import NULL, align, ibm1

sentences = st.lists(st.integers(0, 6), max_size=6)
corpora = st.lists(st.tuples(sentences, sentences), max_size=12)


def as_dict(table):
    return {(source, target): p for source, target, p in zip(*(part.tolist() for part in table), strict=True)}


@given(corpora)
def test_each_source_has_a_distribution_over_the_targets_that_it_met(pairs):
    table = ibm1(pairs)
    assert list(as_dict(table)) == sorted({(s, t) for a, b in pairs for s in (NULL, *a) for t in b})
    for source in np.unique(table.source):
        assert table.probability[table.source == source].sum() == pytest.approx(1)


def test_words_find_their_translations_and_null_takes_the_particle():
    pairs = [([a, b], [b + 10, a + 10, 99]) for a in range(5) for b in range(a)]
    table = as_dict(ibm1(pairs, iterations=20))
    assert all(table[word, word + 10] > 0.9 for word in range(5))
    assert table[NULL, 99] > 0.9


def test_a_weight_is_as_good_as_repetition():
    first, second = ([1, 2], [3, 4]), ([1], [4, 5])
    assert as_dict(ibm1([first, second], [3, 1])) == pytest.approx(as_dict(ibm1([first] * 3 + [second])))


def test_links_follow_shared_tokens_across_a_change_of_order():
    (links,) = align([([1, 2, 3, 4, 5], [1, 4, 5, 2, 3])], [1.0]).links
    assert np.argwhere(links).tolist() == [[0, 0], [1, 3], [2, 4], [3, 1], [4, 2]]


def test_position_decides_between_repeated_tokens():
    (links,) = align([([1, 2, 1, 2], [1, 9, 1, 9])], [1.0]).links
    assert np.array_equal(links, np.eye(4))


@given(st.lists(st.tuples(sentences.filter(len), sentences.filter(len)), min_size=1, max_size=8))
def test_an_alignment_has_the_shape_of_its_pairs_and_two_distributions(pairs):
    links, *tables = align(pairs, [1.0] * len(pairs))
    assert [grid.shape for grid in links] == [(len(source), len(target)) for source, target in pairs]
    for table in tables:
        totals = np.bincount(table.source - NULL, table.probability)
        assert totals[np.unique(table.source) - NULL] == pytest.approx(1)
