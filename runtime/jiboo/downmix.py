"""Many channels to one, without losing the speech."""

from collections.abc import Iterator, Sequence

import numpy as np

from jiboo.recogniser import SAMPLES_PER_MS, Floats

_LIVE = 1e-3  # of the loudest channel's power; a quieter channel is taken to be empty
_OPPOSED = -0.5  # the correlation at which a channel is taken to be wired backwards
_BESIDE_CENTRE = 0.1  # dialogue is mixed to the centre, and mostly music to the rest
_FADE = 20 * SAMPLES_PER_MS


class Downmix:
    """Weighs the channels afresh for each block, since a recording may change part of the way through."""

    def __init__(self, centre: int | None = None) -> None:
        self._centre = centre
        self._weights: Floats | None = None

    def __call__(self, block: Floats) -> Floats:
        """`block` has a column for each channel."""
        if not np.isfinite(block).all():  # one such sample would poison every model's state
            block = np.nan_to_num(block, posinf=0, neginf=0)
        if block.shape[1] == 1 or not block.any():
            return block[:, 0]
        weights = self._weigh(block)
        before = weights if self._weights is None else self._weights
        if weights @ before < 0:  # either polarity will do, but not a change of it
            weights = -weights
        self._weights = weights
        mixed = block @ weights
        head = block[:_FADE]
        mixed[:_FADE] += head @ (before - weights) * np.linspace(1, 0, len(head), dtype=np.float32)
        return mixed

    def _weigh(self, block: Floats) -> Floats:
        covariance = (block.T @ block).astype(np.float64)
        power = covariance.diagonal()
        live = power >= _LIVE * power.max()
        centred = self._centre is not None and live[self._centre]
        lead = self._centre if centred else power.argmax()
        opposed = covariance[lead] < _OPPOSED * np.sqrt(power * power[lead])
        weights = np.where(opposed, -1, 1) * live / max(1, live.sum())
        if centred:
            weights *= _BESIDE_CENTRE
            weights[lead] = 1
        return np.asarray(weights, np.float32)


def summed(streams: Sequence[Iterator[Floats]]) -> Iterator[Floats]:
    """Streams of mono blocks as one, which is as long as the longest."""
    held = dict.fromkeys(streams, np.empty(0, np.float32))
    while True:
        for stream in list(held):
            while stream in held and not len(held[stream]):
                if (block := next(stream, None)) is None:
                    del held[stream]
                else:
                    held[stream] = block
        if not held:
            return
        length = min(map(len, held.values()))
        first, *others = (block[:length] for block in held.values())
        yield sum(others, first)
        held = {stream: block[length:] for stream, block in held.items()}
