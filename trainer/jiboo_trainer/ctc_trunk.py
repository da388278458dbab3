"""What every CTC model has below its heads: a pretrained encoder on unpadded audio, and a way to store it."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import onnx
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from jiboo.ctc.emissions import frames_for, model_input
from jiboo.pack import Pack
from jiboo.recogniser import Floats
from jiboo_trainer import ctc_graph
from jiboo_trainer.ctc_encoders import Family, Hide, untrained
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.stage import Layers

_LOCAL_STEPS = 9
_GPU_BATCH_FRAMES = 40_000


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


def deepest(layers: Layers) -> int | None:
    """How many of a pretrained encoder's layers must be loaded for a stage's `layers`."""
    return max(layers) if isinstance(layers, Sequence) else layers


class Trunk(nn.Module):
    """The encoder's steps are merged in pairs after `merge_after` layers, which halves the rest's cost.

    With None they are never merged.
    """

    KIND: ClassVar[str]  # of the stage that trains it
    PACKED: ClassVar[str]  # of the recogniser that it is exported as

    def __init__(self, family: Family, merge_after: int | None) -> None:
        super().__init__()
        self.family, self.encoder, self.bands = family, family.module, family.bands
        self.width: int = self.encoder.config.hidden_size
        self.merge_after = None if merge_after is None else min(merge_after, len(family.layers))
        self.merge = None if merge_after is None else self._mean_of_pairs()
        self.local = nn.ModuleList(_Local(self.width) for _ in family.layers[self._unmerged :])

    def _mean_of_pairs(self) -> nn.Linear:
        merge = nn.Linear(2 * self.width, self.width, bias=False)
        merge.weight.data = torch.eye(self.width).repeat(1, 2) / 2
        return merge

    @property
    def _unmerged(self) -> int:
        return len(self.family.layers) if self.merge_after is None else self.merge_after

    @classmethod
    def _of(cls, family: Family, settings: dict[str, Any]) -> Self:
        return cls(family, settings["merge_after"])

    @classmethod
    def _hollow(cls, settings: dict[str, Any]) -> Self:
        with torch.device("meta"):
            return cls._of(untrained(settings.get("encoder") or settings["whisper"]), settings)

    @classmethod
    def load(cls, folder: Path) -> Self:
        model = cls._hollow(json.loads((folder / "model.json").read_text("utf-8")))
        model.load_state_dict(load_file(folder / "model.safetensors"), assign=True)
        return model.float().eval()

    @classmethod
    def from_pack(cls, pack: Pack) -> Self:
        """The model that the pack's recogniser was exported from, but for the rounding of its weights."""
        if pack.component("recogniser").kind != cls.PACKED:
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
        return {"version": 1, "kind": self.KIND, "merge_after": self.merge_after, "encoder": encoder}

    def save(self, folder: Path) -> None:
        save_file(
            {name: value.contiguous() for name, value in self.state_dict().items()},
            folder / "model.safetensors",
        )
        (folder / "model.json").write_text(json.dumps(self.settings, indent=2), "utf-8")

    def keep(self, layers: Layers, merge_after: int | None, called: str) -> None:
        """Drop all layers but those listed, or so many spread evenly. The merge stays, unless it is moved."""
        own, local = self.family.layers, dict(enumerate(self.local, self._unmerged))
        if not isinstance(layers, Sequence):
            layers = tuple(np.linspace(1, len(own), min(layers or len(own), len(own))).round().astype(int))
        if max(layers) > len(own):
            raise TrainingError(f"{called} has no layer {max(layers)}, only {len(own)}")
        chosen, before = [int(each) - 1 for each in layers], self._unmerged
        for dropped in sorted(set(range(len(own))) - set(chosen), reverse=True):
            del own[dropped]
        self.encoder.config.num_hidden_layers = len(own)
        if merge_after is not None:
            self.merge_after, self.merge = min(merge_after, len(own)), self.merge or self._mean_of_pairs()
        elif self.merge:
            self.merge_after = sum(layer < before for layer in chosen)
        self.local = nn.ModuleList(local.get(at) or _Local(self.width) for at in chosen[self._unmerged :])

    def prepare(self, frozen_layers: int, dropout: float) -> None:
        family = self.family
        self.requires_grad_(True)
        for module in (*family.fixed(), *family.layers[:frozen_layers], *family.stem() * bool(frozen_layers)):
            module.requires_grad_(False)
        for number, layer in enumerate(family.layers):
            family.drop_out(layer, dropout * (number >= frozen_layers))

    @property
    def pretrained(self) -> list[nn.Parameter]:
        """The merge is among them, since it starts as a mean."""
        return [*self.encoder.parameters(), *(self.merge.parameters() if self.merge else ())]

    def states(self, inputs: Tensor, hide: Hide = lambda same: same) -> Tensor:
        """From rows of what `model_input` gives: whole steps of log-mel frames, or of samples."""
        family = self.family
        hidden = family.embed(inputs, hide)
        for layer in family.layers[: self._unmerged]:
            hidden = layer(hidden, None)
        if not self.local:  # a large encoder's last outputs have huge outliers until they are normalised
            return self._merged(family.finish(hidden))
        hidden = self._merged(hidden).to(hidden.dtype)
        for local, layer in zip(self.local, family.layers[self._unmerged :], strict=True):
            hidden = layer(local(hidden), None)
        return family.finish(hidden)

    def _merged(self, hidden: Tensor) -> Tensor:
        return self.merge(hidden.reshape(hidden.shape[0], -1, 2 * self.width)) if self.merge else hidden

    def _heard_in_groups(self, clips: Sequence[Floats]) -> Iterator[tuple[list[int], Any]]:
        """As the runtime would. A GPU takes clips of much the same length together, padded with silence."""
        device = next(self.parameters()).device
        waiting = sorted(range(len(clips)), key=lambda index: len(clips[index]))
        while waiting:
            frames = frames_for(len(clips[waiting[-1]]))
            count = max(_GPU_BATCH_FRAMES // frames, 1) if device.type == "cuda" else 1
            group, waiting = waiting[-count:], waiting[:-count]
            inputs = torch.from_numpy(np.stack([model_input(clips[at], self.bands, frames) for at in group]))
            with torch.autocast(device.type, enabled=device.type == "cuda", dtype=torch.bfloat16):
                outputs = self(inputs.to(device))
            yield group, outputs
