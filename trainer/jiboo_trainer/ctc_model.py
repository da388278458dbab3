"""The acoustic model: a pretrained encoder on unpadded audio, with heads for units, tones and speech."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import onnx
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from jiboo.ctc.emissions import FRAMES_PER_STEP, Emissions, frames_for, model_input
from jiboo.ctc.recogniser import KIND
from jiboo.hokkien import TONES, UNITS
from jiboo.pack import Pack
from jiboo.recogniser import Floats
from jiboo_trainer import ctc_graph
from jiboo_trainer.ctc_encoders import Family, pretrained, untrained
from jiboo_trainer.errors import TrainingError

_LOCAL_STEPS = 9
_GPU_BATCH_FRAMES = 40_000


class Outputs(NamedTuple):
    units: Tensor  # these three as in Emissions, after an axis of rows
    tones: Tensor
    speech: Tensor
    hidden: Tensor


class _Local(nn.Module):
    """A cheap look at the neighbouring steps, which attention would need much data to learn."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.filter = nn.Conv2d(width, width, (1, _LOCAL_STEPS), padding=(0, _LOCAL_STEPS // 2), groups=width)
        self.scale = nn.Parameter(torch.zeros(width))

    def forward(self, hidden: Tensor) -> Tensor:
        filtered = self.filter(self.norm(hidden).transpose(1, 2)[:, :, None])[:, :, 0].transpose(1, 2)
        return hidden + self.scale * functional.gelu(filtered)


class CtcModel(nn.Module):
    """The encoder's steps are merged in pairs after `merge_after` layers, which halves the rest's cost."""

    def __init__(self, family: Family, merge_after: int | None) -> None:
        super().__init__()
        self.family, self.encoder, self.bands = family, family.module, family.bands
        layers = family.layers
        self.merge_after = len(layers) if merge_after is None else min(merge_after, len(layers))
        self.width: int = self.encoder.config.hidden_size
        self.merge = nn.Linear(2 * self.width, self.width, bias=False)
        self.merge.weight.data = torch.eye(self.width).repeat(1, 2) / 2
        self.local = nn.ModuleList(_Local(self.width) for _ in layers[self.merge_after :])
        self.heads = nn.Linear(self.width, UNITS + TONES + FRAMES_PER_STEP)
        self.heads.bias.data[0] = 5  # most steps are blank: no layer should be bent to learn that

    @classmethod
    def from_pretrained(cls, base: str, layers: int | None, merge_after: int | None) -> Self:
        return cls(pretrained(base, layers), merge_after)

    @classmethod
    def _hollow(cls, settings: dict[str, Any]) -> Self:
        with torch.device("meta"):
            return cls(untrained(settings.get("encoder") or settings["whisper"]), settings["merge_after"])

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = cls._hollow(json.loads((folder / "model.json").read_text("utf-8")))
        model.load_state_dict(load_file(folder / "model.safetensors"), assign=True)
        return model.float().eval()

    @classmethod
    def from_pack(cls, pack: Pack) -> Self:
        """The model that the pack's recogniser was exported from, but for the rounding of its weights."""
        if pack.component("recogniser").kind != KIND:
            raise TrainingError(f"{pack.folder}: this pack's recogniser is not a CTC model")
        graph = onnx.load(pack.path("recogniser"))
        try:
            description = ctc_graph.read_description(graph)
            model = cls._hollow(description.settings)
            shapes = {name: tuple(value.shape) for name, value in model.state_dict().items()}
            weights = ctc_graph.read_weights(graph, description, shapes)
        except (KeyError, ValueError, StopIteration) as error:
            raise TrainingError(
                f"{pack.folder}: its recogniser's weights cannot be recovered; name its stage instead"
            ) from error
        model.load_state_dict({name: torch.from_numpy(each) for name, each in weights.items()}, assign=True)
        return model.float().eval()

    @property
    def settings(self) -> dict[str, Any]:
        """All that `_hollow` needs."""
        encoder = self.encoder.config.to_diff_dict()
        return {"version": 1, "kind": "ctc", "merge_after": self.merge_after, "encoder": encoder}

    def save(self, folder: Path) -> None:
        save_file(
            {name: value.contiguous() for name, value in self.state_dict().items()},
            folder / "model.safetensors",
        )
        (folder / "model.json").write_text(json.dumps(self.settings, indent=2), "utf-8")

    def keep(self, chosen: Sequence[int], merge_after: int | None = None) -> None:
        """Drop all layers but those chosen, counted from 0. The merge stays, unless it is moved."""
        layers, local = self.family.layers, dict(enumerate(self.local, self.merge_after))
        for dropped in sorted(set(range(len(layers))) - set(chosen), reverse=True):
            del layers[dropped]
        self.encoder.config.num_hidden_layers = len(layers)
        before = sum(layer < self.merge_after for layer in chosen)
        self.merge_after = before if merge_after is None else min(merge_after, len(layers))
        self.local = nn.ModuleList(
            local.get(layer) or _Local(self.width) for layer in sorted(chosen)[self.merge_after :]
        )

    def prepare(self, frozen_layers: int, dropout: float) -> None:
        family = self.family
        self.requires_grad_(True)
        for module in (*family.fixed(), *family.layers[:frozen_layers], *family.stem() * bool(frozen_layers)):
            module.requires_grad_(False)
        for number, layer in enumerate(family.layers):
            family.drop_out(layer, dropout * (number >= frozen_layers))

    def forward(self, inputs: Tensor) -> Outputs:
        """From rows of what `model_input` gives: whole steps of log-mel frames, or of samples."""
        family = self.family
        hidden = family.embed(inputs)
        for layer in family.layers[: self.merge_after]:
            hidden = layer(hidden, None)
        if self.local:
            hidden = self._merged(hidden).to(hidden.dtype)
            for local, layer in zip(self.local, family.layers[self.merge_after :], strict=True):
                hidden = layer(local(hidden), None)
            hidden = family.finish(hidden)
        else:  # a large encoder's last outputs have huge outliers until they are normalised
            hidden = self._merged(family.finish(hidden))
        units, tones, speech = self.heads(hidden).float().split([UNITS, TONES, FRAMES_PER_STEP], dim=2)
        return Outputs(units.log_softmax(2), tones.log_softmax(2), speech.flatten(1), hidden)

    def _merged(self, hidden: Tensor) -> Tensor:
        merged: Tensor = self.merge(hidden.reshape(hidden.shape[0], -1, 2 * self.width))
        return merged

    @torch.no_grad()
    def listen(self, clips: list[Floats]) -> list[Emissions]:
        """As the runtime would. A GPU takes clips of much the same length together, padded with silence."""
        device = self.heads.weight.device
        waiting = sorted(range(len(clips)), key=lambda index: len(clips[index]))
        heard: dict[int, Emissions] = {}
        while waiting:
            frames = frames_for(len(clips[waiting[-1]]))
            count = max(_GPU_BATCH_FRAMES // frames, 1) if device.type == "cuda" else 1
            group, waiting = waiting[-count:], waiting[:-count]
            inputs = torch.from_numpy(np.stack([model_input(clips[at], self.bands, frames) for at in group]))
            with torch.autocast(device.type, enabled=device.type == "cuda", dtype=torch.bfloat16):
                units, tones, speech = (each.cpu().numpy() for each in self(inputs.to(device))[:3])
            for row, index in enumerate(group):
                steps = frames_for(len(clips[index])) // FRAMES_PER_STEP
                heard[index] = Emissions(
                    units[row, :steps], tones[row, :steps], speech[row, : steps * FRAMES_PER_STEP]
                )
        return [heard[index] for index in range(len(clips))]
