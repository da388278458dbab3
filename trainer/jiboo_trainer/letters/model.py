"""An encoder with one head, over the letters of an alphabet."""

from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn

from jiboo.ctc.emissions import STEP_MS
from jiboo.letters.recogniser import steps_in
from jiboo.recogniser import Floats
from jiboo.recognisers import LETTERS
from jiboo_trainer.ctc_encoders import Family, Hide
from jiboo_trainer.ctc_trunk import Trunk


class LetterModel(Trunk):
    KIND = "letters"
    PACKED = LETTERS

    def __init__(self, family: Family, merge_after: int | None, alphabet: Sequence[str] = ("",)) -> None:
        super().__init__(family, merge_after)
        self.alphabet = list(alphabet)
        self.heads = nn.Linear(self.width, len(alphabet))

    @classmethod
    def _of(cls, family: Family, settings: dict[str, Any]) -> Self:
        return cls(family, settings["merge_after"], settings["alphabet"])

    @classmethod
    def on(cls, other: Trunk) -> Self:
        """All that another CTC model has below its heads."""
        model = cls(other.family, other.merge_after)
        model.merge, model.local = other.merge, other.local
        return model

    @property
    def settings(self) -> dict[str, Any]:
        return super().settings | {"alphabet": self.alphabet}

    @property
    def step_ms(self) -> int:
        return STEP_MS if self.merge else STEP_MS // 2

    @property
    def adapters(self) -> list[nn.Module]:
        """MMS has one in each layer."""
        return [found for layer in self.family.layers if (found := getattr(layer, "adapter_layer", None))]

    @torch.no_grad()
    def renew_adapters(self) -> None:
        for module in nn.ModuleList(self.adapters).modules():
            if isinstance(module, nn.LayerNorm):
                module.reset_parameters()
            elif isinstance(module, nn.Linear):
                module.weight.normal_(std=self.encoder.config.initializer_range)
                module.bias.zero_()

    @torch.no_grad()
    def respell(self, alphabet: Sequence[str], shares: Tensor) -> None:
        """A letter that the model knows keeps its weights. A new one starts at its share of all steps."""
        heads, known = nn.Linear(self.width, len(alphabet)), self.alphabet if len(self.alphabet) > 1 else []
        heads.weight /= 10
        heads.bias.copy_(shares.log())
        for at, letter in enumerate(alphabet):
            if letter in known:
                heads.weight[at] = self.heads.weight[known.index(letter)]
                heads.bias[at] = self.heads.bias[known.index(letter)]
        self.alphabet, self.heads = list(alphabet), heads

    def forward(self, inputs: Tensor, hide: Hide = lambda same: same) -> Tensor:
        """[rows, steps, letters] log probabilities."""
        scores: Tensor = self.heads(self.states(inputs, hide))
        return scores.float().log_softmax(2)

    @torch.no_grad()
    def listen(self, clips: Sequence[Floats]) -> list[Floats]:
        heard: dict[int, Floats] = {}
        for group, rows in self._heard_in_groups(clips):
            for at, row in zip(group, rows.cpu().numpy(), strict=True):
                heard[at] = row[: steps_in(clips[at], self.step_ms)]
        return [heard[at] for at in range(len(clips))]
