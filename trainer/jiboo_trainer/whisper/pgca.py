"""Parallel gated cross-attention, which opens each decoder block (TG-ASR, arXiv 2602.22039):

Y' = Y  + sum over languages l of tanh(a_l) * attention_l(Y, E_l, E_l)
Z  = Y' + tanh(a_ffn) * FFN(Y')
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn

from jiboo_trainer.guides.pretrained import TRANSLATOR
from jiboo_trainer.whisper.attention import KeysValues, attend, project


@dataclass(frozen=True)
class Guides:
    """What a PGCA model reads, and how it is built."""

    languages: tuple[str, ...]
    bert: str  # a hub name or folder
    bert_layers: int | None  # how many are used; None for all
    bert_width: int
    gated: bool = True
    sequential: bool = False  # each branch reads the output of the one before
    shared: bool = False  # one attention for all the languages
    translator: str = TRANSLATOR  # makes the other languages from the Mandarin; empty for none


class Guide(NamedTuple):
    """One language's translations. A missing one is the empty text, so BERT's [CLS] and [SEP] remain."""

    states: Tensor  # [rows, tokens, bert_width]
    mask: Tensor  # [rows, tokens], false for padding


class Branch(nn.Module):
    def __init__(self, width: int, heads: int, bert_width: int) -> None:
        super().__init__()
        self.num_heads = heads
        self.norm = nn.LayerNorm(width)
        self.q_proj, self.out_proj = nn.Linear(width, width), nn.Linear(width, width)
        self.k_proj, self.v_proj = nn.Linear(bert_width, width, bias=False), nn.Linear(bert_width, width)


class Pgca(nn.Module):
    def __init__(self, guides: Guides, width: int, heads: int, inner_width: int) -> None:
        super().__init__()
        self.guides = guides
        count = 1 if guides.shared else len(guides.languages)
        self.attentions = nn.ModuleList(Branch(width, heads, guides.bert_width) for _ in range(count))
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, inner_width), nn.GELU(), nn.Linear(inner_width, width)
        )
        self.gate = nn.Parameter(torch.zeros(len(guides.languages) + 1), requires_grad=guides.gated)

    def gates(self) -> Tensor:
        """How open each language's branch is, and then the feed-forward network."""
        return self.gate.tanh() if self.guides.gated else torch.ones_like(self.gate)

    def branches(self) -> list[Branch]:
        """One for each language."""
        languages = range(len(self.guides.languages))
        return [cast(Branch, self.attentions[number % len(self.attentions)]) for number in languages]

    def remember(self, guides: Sequence[Guide]) -> list[KeysValues]:
        return [project(branch, guide.states) for branch, guide in zip(self.branches(), guides, strict=True)]

    def forward(
        self, hidden: Tensor, guides: Sequence[KeysValues], masks: Sequence[Tensor]
    ) -> tuple[Tensor, list[Tensor]]:
        """The block's new input, and each language's attention weights."""
        gates, mixed, weights = self.gates(), hidden, []
        for number, (branch, guide, mask) in enumerate(zip(self.branches(), guides, masks, strict=True)):
            query = branch.norm(mixed if self.guides.sequential else hidden)
            read, where = attend(branch, query, guide, mask[:, None, None])
            mixed = mixed + gates[number] * read
            weights.append(where)
        return mixed + gates[-1] * self.feed_forward(mixed), weights
