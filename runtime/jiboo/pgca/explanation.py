"""Which of the guide's words each written character drew on."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Prefix
from tokenizers import Encoding, Tokenizer

from jiboo.recogniser import Floats

FEED_FORWARD = "feed-forward"


class Explanation(NamedTuple):
    text: str  # as the model wrote it
    gates: dict[str, list[float]]  # of each language's branch and of FEED_FORWARD, in each layer
    characters: list[str]  # of the text, without its spaces
    tokens: dict[str, list[str]]  # the words of each language that has a guide
    # [characters, words] by language. What a row lacks of 1 went to no word, but to [CLS] and [SEP].
    weights: dict[str, list[list[float]]]


def characters(tokenizer: Tokenizer, tokens: Sequence[int]) -> tuple[list[str], Floats]:
    """And [characters, tokens] shares: a token may hold several characters, or part of one."""
    text = tokenizer.decode(list(tokens))
    starts = (tokenizer.decode(list(tokens[:count])) for count in range(len(tokens) + 1))
    whole = accumulate((Prefix.similarity(start, text) for start in starts), max)
    shares = np.zeros((len(text), len(tokens)), np.float32)
    for token, (before, after) in enumerate(pairwise(whole)):
        shares[before : max(after, before + 1), token] = 1
    shown = [at for at, character in enumerate(text) if not character.isspace()]
    return [text[at] for at in shown], shares[shown] / shares[shown].sum(1, keepdims=True)


def words(text: str, encoding: Encoding) -> tuple[list[str], Floats]:
    """As the text has them, even where BERT knows no such word, and the [tokens, words] that join them."""
    owners = encoding.word_ids
    spans = {word: span for word in owners if word is not None and (span := encoding.word_to_chars(word))}
    within = [[owner == word for word in spans] for owner in owners]
    return [text[start:end] for start, end in spans.values()], np.array(within, np.float32)


def gated(attention: Floats, gates: Sequence[float]) -> Floats:
    """The mean of [layers, ...], in which each layer counts as far as its gate is open."""
    openness = np.abs(np.array(gates, np.float32))
    mean: Floats = np.tensordot(openness / (openness.sum() or 1), attention, 1)
    return mean
