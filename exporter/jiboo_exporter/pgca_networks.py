"""A PGCA checkpoint as the three networks that the runtime calls, each on a flat list of tensors."""

from collections.abc import Iterator, Sequence
from itertools import chain

import onnx
import torch
from torch import Tensor, nn
from torch.export import Dim
from transformers import BertModel

from jiboo.ctc.emissions import FRAMES_PER_STEP
from jiboo_exporter.graphs import trace
from jiboo_trainer.whisper.attention import KeysValues
from jiboo_trainer.whisper.model import WINDOW_FRAMES, Memory, Transcriber
from jiboo_trainer.whisper.pgca import Guide

_FREE = Dim.DYNAMIC


class Reader(nn.Module):
    def __init__(self, bert: BertModel) -> None:
        super().__init__()
        self.bert = bert

    def forward(self, inputs: list[Tensor]) -> list[Tensor]:
        [ids] = inputs
        places = torch.arange(ids.shape[1])[None]
        hidden = self.bert.embeddings(ids, token_type_ids=torch.zeros_like(ids), position_ids=places)
        for layer in self.bert.encoder.layer:
            hidden = layer(hidden)
        return [hidden]

    def traced(self) -> onnx.ModelProto:
        return trace(self, ([torch.zeros(1, 5, dtype=torch.int64)],), ([{1: _FREE}],), ["ids"], ["states"])


class _Part(nn.Module):
    def __init__(self, model: Transcriber) -> None:
        super().__init__()
        assert model.guides
        self.model, self.guides = model, model.guides
        self.languages, self.layers = range(len(model.guides.languages)), range(len(model.layers))

    def _memory_names(self) -> list[str]:
        guides = (f"guide_{language}_{layer}" for layer in self.layers for language in self.languages)
        return _pair_names([*(f"audio_{layer}" for layer in self.layers), *guides])


class Encoder(_Part):
    def forward(self, inputs: list[Tensor]) -> list[Tensor]:
        mel, *states = inputs
        memory = self.model.remember(
            self.model.encode(mel), [Guide(s, _unmasked(s.shape[1])) for s in states]
        )
        return list(chain(*memory.audio, *chain(*memory.guides)))

    def traced(self) -> onnx.ModelProto:
        steps = Dim("steps", min=2, max=WINDOW_FRAMES // FRAMES_PER_STEP)
        states = [torch.zeros(1, 5 + language, self.guides.bert_width) for language in self.languages]
        return trace(
            self,
            ([torch.zeros(1, 10 * FRAMES_PER_STEP, self.model.bands), *states],),
            ([{1: FRAMES_PER_STEP * steps}, *({1: _FREE} for _ in states)],),
            ["mel", *(f"states_{language}" for language in self.languages)],
            self._memory_names(),
        )


class Decoder(_Part):
    def forward(self, inputs: list[Tensor]) -> list[Tensor]:
        pairs = _pairs(inputs[1:])
        cache, audio = ([next(pairs) for _ in self.layers] for _ in range(2))
        guides = [[next(pairs) for _ in self.languages] for _ in self.layers]
        masks = [_unmasked(keys.shape[2]) for keys, _ in guides[0]]
        decoded = self.model.step(inputs[0], Memory(audio, guides, masks), cache)
        attention = [
            torch.stack(layers, 1).mean(2)[:, :, 0] for layers in zip(*decoded.guide_weights, strict=True)
        ]
        return [decoded.logits[:, 0], *chain(*decoded.cache), *attention]

    def traced(self) -> onnx.ModelProto:
        heads = self.model.layers[0].self_attn.num_heads
        rows, past, heard = Dim("rows"), Dim("past"), Dim("heard")
        read = [Dim(f"read_{language}") for language in self.languages]
        shapes = [(2, 4, {0: rows, 2: past})] * len(self.layers) + [(1, 7, {2: heard})] * len(self.layers)
        shapes += [(1, 9 + n, {2: read[n]}) for _ in self.layers for n in self.languages]
        shapes = [shape for shape in shapes for _ in KeysValues._fields]
        kept = [torch.zeros(count, heads, steps, self.model.width // heads) for count, steps, _ in shapes]
        return trace(
            self,
            ([torch.zeros(2, 1, dtype=torch.int64), *kept],),
            ([{0: rows}, *(free for _, _, free in shapes)],),
            ["tokens", *_pair_names([f"past_{layer}" for layer in self.layers]), *self._memory_names()],
            [
                "logits",
                *_pair_names([f"present_{layer}" for layer in self.layers]),
                *(f"attention_{language}" for language in self.languages),
            ],
        )


def _unmasked(tokens: int) -> Tensor:
    return torch.ones(1, tokens, dtype=torch.bool)


def _pairs(tensors: Sequence[Tensor]) -> Iterator[KeysValues]:
    return map(KeysValues, tensors[0::2], tensors[1::2])


def _pair_names(names: Sequence[str]) -> list[str]:
    return [f"{name}_{field}" for name in names for field in KeysValues._fields]
