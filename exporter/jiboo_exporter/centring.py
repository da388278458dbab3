"""Makes a Whisper easier to quantise, without changing what it computes."""

import torch
from torch import nn

from jiboo_trainer.whisper.model import Transcriber

_ROWS, _FRAMES, _TOKENS = 4, 200, 16


@torch.no_grad()
def centre(model: Transcriber) -> Transcriber:
    """Move the constant part of the decoder's last state into a bias of the output layer.

    One channel of that state is a hundred times the others, which would leave them a level or two of int8.
    It is the same for any input, so noise serves to find it.
    """
    whisper, noise = model.whisper, torch.Generator().manual_seed(0)
    tokens = torch.randint(whisper.config.vocab_size, (_ROWS, _TOKENS), generator=noise)
    tokens = torch.cat([torch.tensor([model.prompt] * _ROWS), tokens], dim=1)
    states = model.encode(0.3 * torch.randn(_ROWS, _FRAMES, model.bands, generator=noise))
    bare = Transcriber(whisper, model.tokenizer, model.prompt, model.padded, model.longest_ms)
    constant = bare.step(tokens, bare.remember(states)).hidden[-1][:, len(model.prompt) :].mean((0, 1))
    whisper.model.decoder.layer_norm.bias -= constant
    whisper.proj_out.bias = nn.Parameter(whisper.proj_out.weight @ constant, requires_grad=False)
    return model
