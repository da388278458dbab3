"""The head that hears Hokkien in a stock Whisper's encoder: a few convolutions over pairs of its states."""

import json
from pathlib import Path
from typing import Any, Self

import onnx
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from jiboo.ctc.emissions import FRAMES_PER_STEP, Emissions
from jiboo.hokkien import TONES, UNITS
from jiboo.large.encoder import FRAMES_PER_STATE
from jiboo.pack import Pack
from jiboo.recogniser import Floats
from jiboo_trainer import ctc_graph
from jiboo_trainer.ctc_model import Outputs

STATES_PER_STEP = FRAMES_PER_STEP // FRAMES_PER_STATE
_REACH = 5  # steps that a convolution reads


class _Block(nn.Module):
    """A convolution as a matrix product, which quantises well."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.filter = nn.LayerNorm(width), nn.Linear(_REACH * width, width)

    def forward(self, hidden: Tensor) -> Tensor:
        padded = functional.pad(self.norm(hidden), (0, 0, _REACH // 2, _REACH // 2))
        around = torch.cat([padded[:, at : at + 1 - _REACH or None] for at in range(_REACH)], dim=2)
        return functional.gelu(self.filter(around))


class Head(nn.Module):
    KIND = "head"
    mean: Tensor
    spread: Tensor

    def __init__(self, encoder: str, states: int, width: int, depth: int) -> None:
        """`encoder` is the name of a Whisper model, and `states` the width of its output."""
        super().__init__()
        self.settings: dict[str, Any] = {"encoder": encoder, "states": states, "width": width, "depth": depth}
        self.register_buffer("mean", torch.zeros(states))  # a few channels are far larger than the rest
        self.register_buffer("spread", torch.ones(states))
        self.dropout, self.merge = nn.Dropout(0), nn.Linear(STATES_PER_STEP * states, width)
        self.blocks, self.norm = nn.ModuleList(_Block(width) for _ in range(depth)), nn.LayerNorm(width)
        self.heads = nn.Linear(width, UNITS + TONES + FRAMES_PER_STEP)
        self.heads.bias.data[0] = 3

    def forward(self, states: Tensor) -> Outputs:
        levelled = self.dropout(functional.layer_norm((states - self.mean) / self.spread, self.mean.shape))
        hidden = self.merge(levelled.reshape(len(states), -1, self.merge.in_features))
        for block in self.blocks:
            hidden = hidden + self.dropout(block(hidden))
        return Outputs.of(self.heads, self.norm(hidden))

    @torch.no_grad()
    def emissions(self, states: Floats) -> Emissions:
        outputs = self(torch.from_numpy(states)[None].to(self.mean))
        return Emissions(*(each[0].cpu().numpy() for each in outputs[:3]))

    def save(self, folder: Path) -> None:
        save_file(self.state_dict(), folder / "model.safetensors")
        described = {"version": 1, "kind": self.KIND, "head": self.settings}
        (folder / "model.json").write_text(json.dumps(described, indent=2), "utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        head = cls(**json.loads((folder / "model.json").read_bytes())["head"])
        head.load_state_dict(load_file(folder / "model.safetensors"))
        return head.eval()

    @classmethod
    def from_pack(cls, pack: Pack) -> Self:
        """As it was exported, but for the rounding of its weights."""
        graph = onnx.load(pack.path("recogniser"))
        description = ctc_graph.read_description(graph)
        head = cls(**description.settings)
        shapes = {name: tuple(value.shape) for name, value in head.state_dict().items()}
        weights = ctc_graph.read_weights(graph, description, shapes)
        head.load_state_dict({name: torch.from_numpy(each) for name, each in weights.items()})
        return head.eval()
