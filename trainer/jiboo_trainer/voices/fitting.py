"""Teaches the network to find the other half of each pair among all the stretches of a batch."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from jiboo_trainer.precision import quick_products
from jiboo_trainer.voices.model import Network
from jiboo_trainer.voices.pairs import Pairs

PAIRS = 96  # in a batch
RATE, DECAY = 4e-3, 0.25
_SHARPNESS = 12


def fit(network: Network, pairs: Pairs, steps: int, report: Callable[[int, float], None]) -> None:
    inner = [layer.get_parameter("weight") for layer in (network.frames, *network.around, network.wide)]
    rest = [each for each in network.parameters() if not any(each is other for other in inner)]
    optimisers = [
        torch.optim.Muon(inner, RATE, DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, RATE, weight_decay=DECAY),
    ]
    network.train()
    for step in range(1, steps + 1):
        power, alike = pairs.batch(PAIRS)
        with quick_products(power.device):
            prints = network(power)
        halves = prints.unflatten(1, (2, -1)).sum(2)
        loss = _loss(halves.sum(1), alike) + _loss(halves[:, 0], alike) / 2 + _loss(halves[:, 1], alike) / 2
        loss.backward()  # type: ignore[no-untyped-call]
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = RATE * min(step / 20, 1 - (step - 1) / steps)
            optimiser.step()
            optimiser.zero_grad()
        report(step, loss.item())
    network.eval()


def _loss(prints: Tensor, alike: Tensor) -> Tensor:
    prints, other = functional.normalize(prints), torch.arange(len(prints)).roll(len(alike))
    ignored = alike.repeat(2, 2).scatter(1, other[:, None], False)
    return functional.cross_entropy((_SHARPNESS * prints @ prints.T).masked_fill(ignored, -1e4), other)
