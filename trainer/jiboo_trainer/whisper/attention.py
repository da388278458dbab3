"""Attention as plain functions of a module's projections, so that keys and values can be kept."""

from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional

_NEVER = -1e4  # a score that float16 can hold


class Projections(Protocol):
    """As transformers' WhisperAttention has them."""

    num_heads: int
    q_proj: nn.Linear
    k_proj: nn.Linear
    v_proj: nn.Linear
    out_proj: nn.Linear


class KeysValues(NamedTuple):
    keys: Tensor  # both [rows, heads, steps, width of a head]
    values: Tensor


def _by_head(states: Tensor, heads: int) -> Tensor:
    return states.reshape(states.shape[0], -1, heads, states.shape[2] // heads).transpose(1, 2)


def project(attention: Projections, source: Tensor) -> KeysValues:
    return KeysValues(
        *(_by_head(linear(source), attention.num_heads) for linear in (attention.k_proj, attention.v_proj))
    )


def attend(
    attention: Projections, hidden: Tensor, source: KeysValues, visible: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The output, and the weights [rows, heads, tokens, steps]. `visible` broadcasts to the weights.

    A decoder has few tokens, so a fused kernel would save little, and it would hide the weights.
    """
    queries = _by_head(attention.q_proj(hidden), attention.num_heads)
    scores = (queries * queries.shape[3] ** -0.5) @ source.keys.transpose(2, 3)
    if visible is not None:
        scores = torch.where(visible, scores, _NEVER)
    weights = functional.softmax(scores, 3)
    return attention.out_proj((weights @ source.values).transpose(1, 2).flatten(2)), weights
