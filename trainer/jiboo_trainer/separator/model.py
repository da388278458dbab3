"""A small Demucs that says how much of each band is speech.

It is the package's own class, given a spectrum's bands as its audio channels, and so sees the whole
spectrum for a second or two. A few convolutions before and after it follow single harmonics.
"""

import json
from pathlib import Path
from typing import Self

import torch
from demucs.demucs import Demucs
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from jiboo.recogniser import Floats
from jiboo.separation.spectra import BINS, Amplitudes
from jiboo_trainer.separator.clues import CLUES, clues, levels

_NEVER = 99  # a layer from which the package would add attention, recurrence or more normalisation
_FINE_BINS = 160  # up to 3.3 kHz, above which harmonics blur
_FINE_CHANNELS = 16
_REACHES = ((1, 1), (1, 2), (2, 4), (4, 8), (1, 1))  # in bands and frames


def _widened(fine: Tensor) -> Tensor:
    return functional.pad(fine[:, 0], (0, 0, 0, BINS - _FINE_BINS))


class Masker(nn.Module):
    def __init__(self, channels: int, depth: int) -> None:
        super().__init__()
        self.settings = {"version": 1, "kind": "separator", "channels": channels, "depth": depth}
        self.demucs = Demucs(
            ["offset", "slope"],
            audio_channels=BINS,
            channels=channels,
            growth=1,
            depth=depth,
            kernel_size=1,  # with no stride: its dilated branches alone look along time
            stride=1,
            context=0,
            dconv_depth=4,
            dconv_comp=2,
            dconv_init=0.1,
            dconv_attn=_NEVER,
            dconv_lstm=_NEVER,
            norm_starts=_NEVER,
            normalize=False,
            resample=False,
            rescale=0,
        )
        # With no stride every length is valid. The package's own sum would fix an exported graph's length.
        self.demucs.valid_length = lambda length: length
        self.near = nn.ModuleList(
            nn.Conv2d(_FINE_CHANNELS if number else CLUES, _FINE_CHANNELS, 3, 1, reach, reach)
            for number, reach in enumerate(_REACHES)
        )
        self.first_guess = nn.Conv2d(_FINE_CHANNELS, 1, 1)
        self.advice = nn.Conv2d(2, _FINE_CHANNELS, 3, 1, 1)
        self.verdict = nn.Conv2d(_FINE_CHANNELS, 1, 1)

    def forward(self, amplitudes: Tensor) -> Tensor:
        """From [rows, frames, BINS, 2], real and imaginary parts, to [rows, frames, BINS] from 0 to 1."""
        with torch.no_grad(), torch.autocast(amplitudes.device.type, enabled=False):
            parts = amplitudes.permute(3, 0, 2, 1).contiguous().unbind()
            overall, unusual = levels(*parts)
            near = clues(*(each[:, :_FINE_BINS] for each in (*parts, overall, unusual)))
        near = self.near[0](near).relu()
        for layer in self.near[1:]:
            near = near + layer(near).relu()
        likely = unusual + _widened(self.first_guess(near))
        far = self.demucs(likely + 0.3 * (overall - unusual))
        near = (
            near + self.advice(far[:, :, :_FINE_BINS].contiguous(memory_format=torch.channels_last))
        ).relu()
        # The Demucs is narrower than the spectrum, so it steers single harmonics rather than carry them.
        return torch.sigmoid(far[:, 0] + (1 + far[:, 1]) * likely + _widened(self.verdict(near))).transpose(
            1, 2
        )

    @torch.no_grad()
    def shares(self, amplitudes: Amplitudes) -> Floats:
        """As the runtime asks of an exported model."""
        parts = torch.view_as_real(torch.tensor(amplitudes, device=self.verdict.weight.device))
        shares: Floats = self(parts[None])[0].float().cpu().numpy()
        return shares

    def save(self, folder: Path) -> None:
        (folder / "model.json").write_text(json.dumps(self.settings), "utf-8")
        save_file(
            {name: each.contiguous() for name, each in self.state_dict().items()},
            folder / "model.safetensors",
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        settings = json.loads((folder / "model.json").read_text("utf-8"))
        model = cls(settings["channels"], settings["depth"])
        model.load_state_dict(load_file(folder / "model.safetensors"))
        return model.eval()
