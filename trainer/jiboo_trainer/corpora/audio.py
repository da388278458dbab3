"""The sound of utterances."""

from collections.abc import Iterable, Iterator

import numpy as np

from jiboo.media import Media
from jiboo.recogniser import Floats
from jiboo_trainer.corpora.utterance import Utterance


def read_audio(utterances: Iterable[Utterance]) -> Iterator[Floats]:
    """Each one's 16 kHz samples, in the order given."""
    for utterance in utterances:
        yield np.concatenate(list(Media.open(utterance.audio).audio()))
