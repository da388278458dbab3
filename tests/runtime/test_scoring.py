from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from jiboo.scoring import (
    Tally,
    align,
    character_error_rate,
    error_rate,
    nearest_reading,
    paired_change,
    signed_ranks,
    tally,
)

TOKENS = st.sampled_from(["ke", "kue", "a", "𪜶"])


def test_errors_are_pooled_and_punctuation_is_ignored():
    assert character_error_rate([("𪜶兜，真遠。", "𪜶兜 真遠"), ("好", "無好啦")]) == 40


def test_two_ways_of_typing_one_thing_are_no_error():
    assert character_error_rate([("ＯＫ葛\U000e0100３", "ok葛3"), ("Tâi", "ta\u0302i")]) == 0


@given(st.lists(TOKENS, max_size=8), st.lists(TOKENS, max_size=8))
def test_an_alignment_holds_both_sides_and_the_fewest_errors(said, heard):
    pairs = align(said, heard)
    assert [upper for upper, _ in pairs if upper] == said
    assert [lower for _, lower in pairs if lower] == heard
    assert tally(pairs) == (Levenshtein.distance(said, heard), len(said))


@given(st.lists(st.lists(TOKENS, min_size=1, max_size=2), max_size=5), st.lists(TOKENS, max_size=6))
def test_no_other_reading_is_nearer(said, heard):
    chosen = nearest_reading(said, heard)
    assert tuple(chosen) in product(*said)
    assert Levenshtein.distance(chosen, heard) == min(Levenshtein.distance(w, heard) for w in product(*said))


def test_the_interval_agrees_with_the_binomial():
    rate = error_rate([Tally(1, 1)] * 200 + [Tally(0, 1)] * 800)
    margin = 196 * (0.2 * 0.8 / 1000) ** 0.5
    assert rate.percent == 20 and rate.interval == pytest.approx((20 - margin, 20 + margin), abs=0.3)
    assert error_rate([Tally(1, 4)] * 2) == (25, None)


def test_speakers_who_differ_widen_the_interval():
    speakers = np.repeat(range(20), 50).tolist()
    tallies = [Tally(speaker % 5, 10) for speaker in speakers]
    assert np.ptp(error_rate(tallies, speakers).interval) > 5 * np.ptp(error_rate(tallies).interval)


def test_pairing_finds_a_small_steady_gain_that_the_intervals_hide():
    before = [Tally(errors, 10) for errors in np.random.default_rng(1).integers(1, 10, 100).tolist()]
    after = [Tally(errors - (at < 12), 10) for at, (errors, _) in enumerate(before)]
    change = paired_change(before, after)
    assert error_rate(before).interval[0] < error_rate(after).percent
    assert change.points == pytest.approx(-1.2) and change.interval[1] < 0 and change.is_significant


def test_p_agrees_with_the_sign_test():
    right, wrong = Tally(0, 5), Tally(1, 5)
    assert paired_change([right] * 4, [wrong] * 4).p == pytest.approx(2 / 2**4, abs=0.02)
    assert paired_change([right, wrong] * 9, [wrong, right] * 9).p == 1


def test_signed_ranks_give_the_published_p_for_seven_models_that_agree():
    assert signed_ranks([-1, -2, -3, -4, -5, -6, -7]) == (0, 2 / 2**7)
    assert signed_ranks([0, 0]) == (0, 1)


@given(st.lists(st.integers(-4, 4).filter(bool), min_size=1, max_size=7))
def test_signed_ranks_count_every_way_that_the_signs_could_fall(differences):
    sizes = sorted(map(abs, differences))
    ranks = [sizes.index(abs(each)) + (sizes.count(abs(each)) + 1) / 2 for each in differences]

    def smaller(signs):
        positive = sum(rank for rank, sign in zip(ranks, signs, strict=True) if sign > 0)
        return min(positive, sum(ranks) - positive)

    as_small = [smaller(signs) <= smaller(differences) for signs in product((-1, 1), repeat=len(ranks))]
    assert signed_ranks([0, *differences]) == (smaller(differences), sum(as_small) / len(as_small))
