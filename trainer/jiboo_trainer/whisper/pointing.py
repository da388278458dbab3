"""A start for PGCA from which its last block already points at the guide word that fits the sound.

From random weights, a branch needs many thousands of steps to link BERT's states with Whisper's tokens.
Word alignment and least squares find that link at once. The gates still start shut.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import torch
from accelerate.utils import send_to_device
from torch import Tensor
from torch.nn import functional

from jiboo_trainer.alignment import align
from jiboo_trainer.guides.embeddings import Embeddings
from jiboo_trainer.whisper.batches import IGNORED, TextBatch
from jiboo_trainer.whisper.model import Transcriber
from jiboo_trainer.whisper.objective import Objective
from jiboo_trainer.whisper.pgca import Branch

_RIDGE = 0.05  # of a matrix's mean eigenvalue
_GAIN = 13.0  # of the values, and again of the output: a gate of about 0.2 then suits whisper-base
_SHARPNESS = 0.3
_TOGETHER = 256


class Queries(NamedTuple):
    states: Tensor  # [n, width] what the last block was given, normalised
    tokens: Tensor  # [n] the token that came next


class _Links(NamedTuple):
    states: Tensor  # [n, bert_width] of every guide token
    ids: Tensor  # [n] BERT's
    sources: Tensor  # for each link, a row of `states`
    targets: Tensor  # and the token of Whisper's that it translates


@torch.no_grad()
def queries(objective: Objective, batches: Iterable[TextBatch]) -> Queries:
    given, states, tokens = list[Tensor](), [], []
    with objective.model.blocks[-1].register_forward_pre_hook(lambda _, inputs: given.append(inputs[0])):
        for batch in batches:
            objective.eval()(send_to_device(batch, objective.model.whisper.device))
            learnt = batch.targets != IGNORED
            states.append(given.pop().cpu()[learnt])
            tokens.append(batch.targets[learnt])
    return Queries(functional.layer_norm(torch.cat(states), states[0].shape[1:]), torch.cat(tokens))


@torch.no_grad()
def start_pointing(
    branch: Branch,
    model: Transcriber,
    embeddings: Embeddings,
    pairs: Sequence[tuple[str, str]],
    asked: Queries,
) -> None:
    """`pairs` are of a guide and its text."""
    links = _links(model, embeddings, pairs)
    _set_values(branch, model, links)
    _set_keys(branch, links, asked, embeddings.ids(""), model.whisper.config.vocab_size)


def _links(model: Transcriber, embeddings: Embeddings, pairs: Sequence[tuple[str, str]]) -> _Links:
    own, guides = model.tokenizer.get_vocab(), [guide for guide, _ in pairs]
    # A character that both sides have gets one number, so that it tends to translate itself.
    number = {
        token: own.get(name, len(own) + token) for name, token in embeddings.tokenizer.get_vocab().items()
    }
    ids = list(map(embeddings.ids, guides))
    texts = [model.tokenizer.encode(text, add_special_tokens=False).ids for _, text in pairs]
    numbered = [
        ([number[token] for token in read[1:-1]], text) for read, text in zip(ids, texts, strict=True)
    ]
    sources, targets, first = list[int](), list[int](), 0
    for linked, read, text in zip(align(numbered, [1] * len(pairs)).links, ids, texts, strict=True):
        rows, columns = linked.nonzero()
        sources += (first + 1 + rows).tolist()
        targets += [text[column] for column in columns]
        first += len(read)
    batches = (embeddings.batch(guides[at : at + _TOGETHER]) for at in range(0, len(guides), _TOGETHER))
    return _Links(
        torch.cat([states[mask] for states, mask in batches]),
        *(
            torch.tensor(each, dtype=torch.int64)
            for each in ([i for read in ids for i in read], sources, targets)
        ),
    )


def _inverse(gram: Tensor, power: float = 1, ridge: float = _RIDGE) -> Tensor:
    values, vectors = torch.linalg.eigh(gram)
    inverse: Tensor = vectors / (values.clamp(min=0) + ridge * values.mean() + 1e-9) ** power @ vectors.T
    return inverse


def _set_values(branch: Branch, model: Transcriber, links: _Links) -> None:
    """A guide token's value favours the tokens that translate it, and the others as little as it can."""
    decoder = model.whisper.model.decoder
    scores = (decoder.embed_tokens.weight * decoder.layer_norm.weight).cpu()
    scores = scores - scores.mean(0)
    nudges = functional.normalize(scores @ _inverse(scores.T @ scores), dim=1)
    weighted = links.states / links.ids.bincount()[links.ids, None].sqrt()  # rare words need a guide most
    values = _inverse(weighted.T @ links.states) @ weighted[links.sources].T @ nudges[links.targets]
    branch.v_proj.weight.copy_(values.T * _GAIN)
    branch.out_proj.weight.copy_(torch.eye(model.width) * _GAIN)
    branch.v_proj.bias.zero_()
    branch.out_proj.bias.zero_()


def _set_keys(branch: Branch, links: _Links, asked: Queries, empty: list[int], vocabulary: int) -> None:
    """Queries and keys are the directions in which Whisper's state and its next token's source agree most.

    The last direction of each head draws attention to [CLS] and [SEP], which hold it when nothing fits.
    """
    size = branch.q_proj.out_features // branch.num_heads
    counts = links.targets.bincount(minlength=vocabulary)
    sums = torch.zeros(vocabulary, links.states.shape[1]).index_add_(
        0, links.targets, links.states[links.sources]
    )
    known = counts[asked.tokens] > 0
    if not known.any():
        return
    states, sources = asked.states[known], (sums / counts[:, None])[asked.tokens[known]]
    state_mean, source_mean = states.mean(0), sources.mean(0)
    states, sources = (states - state_mean) / len(states) ** 0.5, (sources - source_mean) / len(states) ** 0.5
    white_states, white_sources = (_inverse(each.T @ each, 0.5, 2 * _RIDGE) for each in (states, sources))
    left, agreement, right = torch.linalg.svd((states @ white_states).T @ (sources @ white_sources))
    used = min(size - 1, len(agreement))
    trust = agreement[:used].clamp(max=0.9) / (1 - agreement[:used].clamp(max=0.9) ** 2)

    ends = torch.isin(links.ids, torch.tensor(empty))
    wanted = torch.zeros(len(ends), size)
    wanted[:, :used] = (links.states - source_mean) @ (white_sources @ right[:used].T) * ~ends[:, None]
    wanted[:, -1] = ends
    keys = _inverse(links.states.T @ links.states, ridge=_RIDGE / 20) @ (links.states.T @ wanted)
    weights = torch.zeros(states.shape[1], size)
    weights[:, :used] = white_states @ left[:, :used] * trust * _SHARPNESS
    bias = -state_mean @ weights
    bias[-1] = 1
    branch.k_proj.weight.copy_(keys.T.repeat(branch.num_heads, 1))
    branch.q_proj.weight.copy_(weights.T.repeat(branch.num_heads, 1) * size**0.5)
    branch.q_proj.bias.copy_(bias.repeat(branch.num_heads) * size**0.5)
