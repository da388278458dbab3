"""The acoustic model of Hokkien: an encoder with heads for units, tones and speech."""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from jiboo.ctc.emissions import FRAMES_PER_STEP, Emissions, frames_for
from jiboo.ctc.recogniser import KIND
from jiboo.hokkien import TONES, UNITS
from jiboo.recogniser import Floats
from jiboo_trainer.ctc_encoders import Family, pretrained
from jiboo_trainer.ctc_trunk import Trunk


class Outputs(NamedTuple):
    units: Tensor  # these three as in Emissions, after an axis of rows
    tones: Tensor
    speech: Tensor
    hidden: Tensor

    @classmethod
    def of(cls, heads: nn.Linear, hidden: Tensor) -> Self:
        units, tones, speech = heads(hidden).float().split([UNITS, TONES, FRAMES_PER_STEP], dim=2)
        return cls(units.log_softmax(2), tones.log_softmax(2), speech.flatten(1), hidden)


class CtcModel(Trunk):
    PACKED = KIND
    KIND = "ctc"

    def __init__(self, family: Family, merge_after: int | None) -> None:
        """Its steps are always merged: with None, after the last layer."""
        super().__init__(family, len(family.layers) if merge_after is None else merge_after)
        self.heads = nn.Linear(self.width, UNITS + TONES + FRAMES_PER_STEP)
        self.heads.bias.data[0] = 5  # most steps are blank: no layer should be bent to learn that

    @classmethod
    def from_pretrained(cls, base: str, layers: int | None, merge_after: int | None) -> Self:
        return cls(pretrained(base, layers), merge_after)

    def forward(self, inputs: Tensor) -> Outputs:
        return Outputs.of(self.heads, self.states(inputs))

    @torch.no_grad()
    def listen(self, clips: list[Floats]) -> list[Emissions]:
        heard: dict[int, Emissions] = {}
        for group, outputs in self._heard_in_groups(clips):
            units, tones, speech = (each.cpu().numpy() for each in outputs[:3])
            for row, index in enumerate(group):
                steps = frames_for(len(clips[index])) // FRAMES_PER_STEP
                heard[index] = Emissions(
                    units[row, :steps], tones[row, :steps], speech[row, : steps * FRAMES_PER_STEP]
                )
        return [heard[index] for index in range(len(clips))]
