"""The acoustic model: a Whisper encoder on unpadded audio, with heads for units, tones and speech."""

import json
from pathlib import Path
from typing import NamedTuple, Self, cast

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional
from transformers import WhisperConfig, WhisperModel, logging
from transformers.models.whisper.modeling_whisper import WhisperEncoder, WhisperEncoderLayer

from jiboo import features
from jiboo.ctc.emissions import FRAMES_PER_STEP, Emissions, frames_for
from jiboo.hokkien import TONES, UNITS
from jiboo.recogniser import Floats
from jiboo_trainer.recipe import TrainingError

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


def _convolve(convolution: nn.Conv1d, hidden: Tensor) -> Tensor:
    """Whisper's three-frame convolutions as matrix products, which quantise well. Time stays on axis 1."""
    padded, stride = functional.pad(hidden, (0, 0, 1, 1)), convolution.stride[0]
    frames = torch.cat([padded[:, :-2:stride], padded[:, 1:-1:stride], padded[:, 2::stride]], dim=2)
    return functional.gelu(
        functional.linear(frames, convolution.weight.transpose(1, 2).flatten(1), convolution.bias)
    )


class CtcModel(nn.Module):
    """Whisper's steps are merged in pairs after `merge_after` layers, which halves the cost of the rest."""

    def __init__(self, encoder: WhisperEncoder, merge_after: int | None) -> None:
        super().__init__()
        self.encoder = encoder
        self.merge_after = (
            len(encoder.layers) if merge_after is None else min(merge_after, len(encoder.layers))
        )
        self.width: int = encoder.config.d_model
        self.bands: int = encoder.config.num_mel_bins
        self.merge = nn.Linear(2 * self.width, self.width, bias=False)
        self.merge.weight.data = torch.eye(self.width).repeat(1, 2) / 2
        self.local = nn.ModuleList(_Local(self.width) for _ in encoder.layers[self.merge_after :])
        self.heads = nn.Linear(self.width, UNITS + TONES + FRAMES_PER_STEP)
        self.heads.bias.data[0] = 5  # most steps are blank: no layer should be bent to learn that

    @classmethod
    def from_whisper(cls, base: str, layers: int | None, merge_after: int | None) -> Self:
        # It would list the decoder's weights as unused.
        logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        try:
            config = WhisperConfig.from_pretrained(base)
            config.encoder_layers, config.decoder_layers = min(layers or 1000, config.encoder_layers), 0
            whisper = WhisperModel.from_pretrained(base, config=config, dtype=torch.float32)
        except (OSError, ValueError) as error:
            raise TrainingError(f"{base}: not a Whisper model ({str(error).splitlines()[0]})") from error
        return cls(whisper.encoder, merge_after)

    @classmethod
    def load(cls, folder: Path) -> Self:
        settings = json.loads((folder / "model.json").read_text("utf-8"))
        with torch.device("meta"):
            config = WhisperConfig.from_dict(settings["whisper"], attn_implementation="sdpa")
            model = cls(WhisperEncoder(config), settings["merge_after"])
        model.load_state_dict(load_file(folder / "model.safetensors"), assign=True)
        return model.float().eval()

    def save(self, folder: Path) -> None:
        save_file(
            {name: value.contiguous() for name, value in self.state_dict().items()},
            folder / "model.safetensors",
        )
        settings = {
            "version": 1,
            "merge_after": self.merge_after,
            "whisper": self.encoder.config.to_diff_dict(),
        }
        (folder / "model.json").write_text(json.dumps(settings, indent=2), "utf-8")

    def prepare(self, frozen_layers: int, dropout: float) -> None:
        self.requires_grad_(True)
        self.encoder.embed_positions.requires_grad_(False)
        if frozen_layers:
            for module in (self.encoder.conv1, self.encoder.conv2, self.encoder.layers[:frozen_layers]):
                module.requires_grad_(False)
        for layer in self.encoder.layers[frozen_layers:]:
            cast(WhisperEncoderLayer, layer).dropout = dropout

    def forward(self, mel: Tensor) -> Outputs:
        """From [rows, frames, bands], the frames being whole steps."""
        encoder = self.encoder
        hidden = _convolve(encoder.conv2, _convolve(encoder.conv1, mel))
        hidden = hidden + encoder.embed_positions.weight[: hidden.shape[1]]
        for layer in encoder.layers[: self.merge_after]:
            hidden = layer(hidden, None)
        if self.local:
            hidden = self._merged(hidden).to(hidden.dtype)
            for local, layer in zip(self.local, encoder.layers[self.merge_after :], strict=True):
                hidden = layer(local(hidden), None)
            hidden = encoder.layer_norm(hidden)
        else:  # a large encoder's last outputs have huge outliers until they are normalised
            hidden = self._merged(encoder.layer_norm(hidden))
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
            windows = torch.from_numpy(np.stack([features.windows(clips[index], frames) for index in group]))
            mel = features.log_mel(features.spectrum(windows.to(device), torch), self.bands, torch)
            with torch.autocast(device.type, enabled=device.type == "cuda", dtype=torch.bfloat16):
                units, tones, speech = (each.cpu().numpy() for each in self(mel)[:3])
            for row, index in enumerate(group):
                steps = frames_for(len(clips[index])) // FRAMES_PER_STEP
                heard[index] = Emissions(
                    units[row, :steps], tones[row, :steps], speech[row, : steps * FRAMES_PER_STEP]
                )
        return [heard[index] for index in range(len(clips))]
