"""Holding a dev set out of a corpus."""

from collections.abc import Sequence
from typing import NamedTuple

from jiboo_trainer.corpora.utterance import Utterance


class Split(NamedTuple):
    train: list[Utterance]
    dev: list[Utterance]
    notes: list[str]  # for the user


def split(utterances: Sequence[Utterance], share: float = 0.05, most: int = 500) -> Split:
    """About `share` is held out, and dev has `most` utterances at most."""
    held = max(1, min(most, round(share * len(utterances))))
    return Split(list(utterances[held:]), list(utterances[:held]), [])
