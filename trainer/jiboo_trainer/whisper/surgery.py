"""Changes to a Whisper's shape before it is trained."""

from typing import cast

import numpy as np
import torch
from torch import nn

from jiboo_trainer.errors import TrainingError
from jiboo_trainer.stage import Layers
from jiboo_trainer.whisper.model import Transcriber


def spread(count: int, among: int) -> list[int]:
    """`count` layers' numbers, evenly from the first to the last. One alone is the last."""
    return [round(place) for place in np.linspace(among - 1, 0, count)][::-1]


def keep_layers(model: Transcriber, encoder: Layers, decoder: Layers) -> None:
    whisper = model.whisper
    for part, name, wanted in (
        (whisper.model.encoder, "encoder_layers", encoder),
        (whisper.model.decoder, "decoder_layers", decoder),
    ):
        depth = len(part.layers)
        if isinstance(wanted, tuple) and max(wanted) > depth:
            raise TrainingError(f"{name} names layer {max(wanted)}, but the base has only {depth}")
        kept = (
            [at - 1 for at in wanted]
            if isinstance(wanted, tuple)
            else spread(min(wanted or depth, depth), depth)
        )
        part.layers = nn.ModuleList(part.layers[at] for at in kept)
        setattr(whisper.config, name, len(kept))
    for number, layer in enumerate(model.layers):  # transformers' own cache goes by these
        layer.self_attn.layer_idx = layer.encoder_attn.layer_idx = number


def take_encoder(model: Transcriber, encoder: nn.Module) -> None:
    """A CTC model's Whisper encoder, without the small parts that CTC adds to it."""
    own = model.whisper.model.encoder
    del own.layers[len(cast(nn.ModuleList, encoder.layers)) :]
    model.whisper.config.encoder_layers = len(own.layers)
    own.load_state_dict(encoder.state_dict())


@torch.no_grad()
def squeeze(model: Transcriber) -> None:
    """Each step now lasts twice as long, and keeps the position that its moment had."""
    positions = model.whisper.model.encoder.embed_positions.weight
    halved = positions[::2].clone()
    positions[: len(halved)] = halved
    model.squeezed = True
