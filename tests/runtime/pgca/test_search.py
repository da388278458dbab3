import zlib
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jiboo.pgca.search import most_tokens, search

PROMPT, END, SIZE = (1, 2), 0, 3


def logits(seed, tokens):
    return np.random.default_rng([seed, zlib.crc32(bytes(tokens))]).normal(0, 2, SIZE).astype(np.float32)


def model(seeds, predict=logits):
    """Knows each row's past only through its parent, as a key-value cache does."""
    pasts = [(seed, ()) for seed in seeds]

    def step(tokens, parents):
        pasts[:] = [(pasts[p][0], (*pasts[p][1], *map(int, t))) for t, p in zip(tokens, parents, strict=True)]
        return np.stack([predict(seed, past[len(PROMPT) :]) for seed, past in pasts])

    return step


def mean_log_probability(seed, tokens):
    rows = [logits(seed, tokens[:at]) for at in range(len(tokens))]
    return np.mean([row[token] - np.log(np.exp(row).sum()) for row, token in zip(rows, tokens, strict=True)])


@given(st.integers(0, 999), st.integers(1, 8))
def test_greedy_takes_the_likeliest_token_until_the_end_or_the_limit(seed, limit):
    expected = ()
    while len(expected) < limit and END not in expected:
        expected += (int(logits(seed, expected).argmax()),)
    [found] = search(model([seed]), PROMPT, END, [limit])
    assert found.tokens + (END,) * found.ended == expected
    assert found.score == pytest.approx(mean_log_probability(seed, expected), abs=1e-5)


@given(st.integers(0, 999))
def test_a_wide_beam_finds_the_best_text_of_all(seed):
    texts = [(*tokens, END) for length in range(4) for tokens in product((1, 2), repeat=length)]
    [found] = search(model([seed]), PROMPT, END, [4], beam=SIZE**4)
    assert (*found.tokens, END) == max(texts, key=lambda text: mean_log_probability(seed, text))


@given(st.lists(st.tuples(st.integers(0, 999), st.integers(1, 8)), max_size=5), st.integers(1, 4))
def test_a_batch_gives_what_its_clips_give_alone(clips, beam):
    together = search(model([seed for seed, _ in clips]), PROMPT, END, [limit for _, limit in clips], beam)
    assert together == [search(model([seed]), PROMPT, END, [limit], beam)[0] for seed, limit in clips]


@given(st.integers(0, 999), st.integers(1, 4))
def test_banned_tokens_are_never_written(seed, beam):
    [found] = search(model([seed]), PROMPT, END, [8], beam, banned=[2])
    assert set(found.tokens) <= {1}


def test_a_text_that_ends_beats_a_confident_loop():
    def predict(seed, tokens):
        return np.float32([-9, 1, 0] if not tokens else [-9, 9, -9] if tokens[0] == 1 else [1, 0, 0])

    assert search(model([0], predict), PROMPT, END, [20], beam=2)[0].tokens == (2,)


def test_the_limit_follows_the_audio_and_fits_the_decoder():
    assert 0 < most_tokens(0, 444) < most_tokens(16_000, 444) < most_tokens(16_000 * 30, 444) == 444
