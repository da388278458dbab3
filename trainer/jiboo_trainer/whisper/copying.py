"""A start for PGCA from which it can already copy characters out of the Mandarin.

From random weights, a branch needs many thousands of steps to link BERT's state for each character with
Whisper's token for it. Least squares finds that link at once. The gate still starts shut.
"""

from collections.abc import Sequence

import torch

from jiboo_trainer.corpora import MANDARIN
from jiboo_trainer.guides.embeddings import Embeddings
from jiboo_trainer.whisper.model import Transcriber

_TOGETHER = 256
_RIDGE = 0.05  # of a matrix's mean eigenvalue
_STRENGTH = 30.0


def _inverse(gram: torch.Tensor) -> torch.Tensor:
    inverse: torch.Tensor = torch.linalg.inv(gram + _RIDGE * gram.diagonal().mean() * torch.eye(len(gram)))
    return inverse


@torch.no_grad()
def start_copying(model: Transcriber, embeddings: Embeddings, mandarin: Sequence[str]) -> None:
    assert model.guides
    decoder = model.whisper.model.decoder
    scores = decoder.embed_tokens.weight * decoder.layer_norm.weight  # how each token reads the last state
    scores = scores - scores.mean(0)
    # The change to that state which favours one token, and the others as little as it can.
    nudges = torch.nn.functional.normalize(scores @ _inverse(scores.T @ scores), dim=1)
    own = model.tokenizer.get_vocab()
    token_of = torch.full((embeddings.tokenizer.get_vocab_size(),), -1)
    for name, token in embeddings.tokenizer.get_vocab().items():
        token_of[token] = own.get(name, -1)

    gram, cross = torch.zeros(embeddings.width, embeddings.width), torch.zeros(embeddings.width, model.width)
    ids = [torch.tensor(embeddings.ids(text)) for text in mandarin]
    counts = torch.cat(ids).bincount()
    for first in range(0, len(mandarin), _TOGETHER):
        states, mask = embeddings.batch(mandarin[first : first + _TOGETHER])
        read = torch.cat(ids[first : first + _TOGETHER])
        weighted = states[mask] / counts[read, None].sqrt()  # rare characters are those most worth copying
        gram += weighted.T @ states[mask]
        cross += weighted.T @ (nudges[token_of[read]] * (token_of[read, None] >= 0))

    branch = model.blocks[-1].branches()[model.guides.languages.index(MANDARIN)]
    branch.v_proj.weight.copy_((_inverse(gram) @ cross).T * _STRENGTH)
    branch.out_proj.weight.copy_(torch.eye(model.width) * _STRENGTH)
    for bias in (branch.v_proj.bias, branch.out_proj.bias):
        bias.zero_()
