"""From the power in mel bands to a voice print for each step. It hears a fifth of a second at a time."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from jiboo.voices.prints import BANDS, FRAMES_A_STEP

SIZE = 64  # of a print
_DEPTH = 1e-5  # of each frame, under its mean: what is fainter is a codec's doing
_DROPOUT = 0.1
_RANGE = 1e-4  # of the frames' levels, under the loudest


class Network(nn.Module):
    def __init__(self, width: int = 192, pooled: int = 512) -> None:
        super().__init__()
        self.frames = nn.Linear(FRAMES_A_STEP * (BANDS + 1), width)
        self.around = nn.ModuleList(nn.Linear(3 * width, width) for _ in range(2))
        self.wide = nn.Linear(width, pooled)
        self.norms = nn.ModuleList(nn.BatchNorm1d(size) for size in (width, width, width, pooled))
        self.out = nn.Linear(pooled, SIZE + 1)

    def forward(self, power: Tensor) -> Tensor:
        """[rows, frames, BANDS] to [rows, steps, SIZE], whatever the recording's level."""
        level = power.mean(2, keepdim=True).clamp(min=1e-20)
        shape = (power / level + _DEPTH).log() / 4 + 1
        loudness = (level / level.amax(1, keepdim=True) + _RANGE).log() / 2 + 1
        heard = torch.cat([shape, loudness], 2).reshape(len(power), -1, self.frames.in_features)
        hidden = self._active(0, self.frames(heard))
        for number, layer in enumerate(self.around, 1):
            padded = functional.pad(hidden, (0, 0, 1, 1))
            near = torch.cat([padded[:, :-2], hidden, padded[:, 2:]], 2)
            hidden = hidden + self._active(number, layer(near))
        out: Tensor = self.out(self._active(-1, self.wide(hidden))).float()
        return out[..., :SIZE] * out[..., SIZE:].sigmoid()

    def _active(self, number: int, hidden: Tensor) -> Tensor:
        normal: Tensor = self.norms[number](hidden.flatten(0, 1)).view_as(hidden)
        if self.training and number >= 0:  # for a whole row, or adding up the steps would undo it
            normal = normal * functional.dropout(torch.ones_like(normal[:, :1]), _DROPOUT)
        return normal.relu()
