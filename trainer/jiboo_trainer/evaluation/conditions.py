"""Which guide each utterance is decoded with, and how."""

import random
from collections.abc import Sequence
from typing import Literal

Condition = Literal["none", "own", "wrong"]
CONDITIONS: tuple[Condition, ...] = ("none", "own", "wrong")

OWN_DECODING = "pack"
DECODINGS = (OWN_DECODING, "greedy", "beam", "3-gram", "5-gram")  # of a letter model


def guides_for(condition: Condition, mandarin: Sequence[str], seed: int = 0) -> list[str]:
    """An utterance with no Mandarin has no guide in any condition, so that the conditions stay alike."""
    if condition == "own":
        return list(mandarin)
    return _wrong(mandarin, seed) if condition == "wrong" else [""] * len(mandarin)


def _wrong(mandarin: Sequence[str], seed: int) -> list[str]:
    """Corpora repeat sentences, so it is the wording that must differ, and not just the row."""
    from jiboo.scoring import letters  # not above, since `jiboo --help` imports this module

    wordings = {letters(text): text for text in mandarin if text}
    if len(wordings) < 2:
        return [""] * len(mandarin)
    order = random.Random(seed).sample(list(wordings), len(wordings))
    following = dict(zip(order, [*order[1:], order[0]], strict=True))
    return [text and wordings[following[letters(text)]] for text in mandarin]
