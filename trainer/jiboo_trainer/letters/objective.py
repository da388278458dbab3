"""What a letter model is trained to do: spell each row's text."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from jiboo.features import HOP, WINDOW
from jiboo_trainer.augmentation import Augmenter, mask
from jiboo_trainer.ctc_objective import model_inputs
from jiboo_trainer.letters.model import LetterModel
from jiboo_trainer.precision import quick_products
from jiboo_trainer.scenes import Scene
from jiboo_trainer.whisper.lines import Line
from jiboo_trainer.whisper.speaking import Speaker
from jiboo_trainer.whisper.syllabus import Syllabus

SPAN = 10  # states that are hidden together, as in wav2vec 2.0


class LetterBatch(NamedTuple):
    scene: Scene
    augmented: Tensor  # [rows]
    letters: Tensor  # of all the rows, end to end
    counts: Tensor  # [rows]


class Batches(torch.utils.data.Dataset[LetterBatch]):
    def __init__(
        self, syllabus: Syllabus, speaker: Speaker, spellings: Mapping[Line, Sequence[int]], seed: int
    ) -> None:
        self._syllabus, self._speaker, self._spellings, self._seed = syllabus, speaker, spellings, seed

    def __getitem__(self, number: int) -> LetterBatch:
        lines = self._syllabus[number]
        scene, augmented, _ = self._speaker.speak(lines, np.random.default_rng([self._seed, number]))
        rows = [torch.tensor(self._spellings[line], dtype=torch.int64) for line in lines]
        return LetterBatch(
            scene, torch.from_numpy(augmented), torch.cat(rows), torch.tensor(list(map(len, rows)))
        )


def hidden_spans(rows: int, states: int, share: float, fewest: int = 0) -> Tensor:
    """[rows, states] which are hidden. Spans may overlap, so they cover somewhat less than `share`."""
    places = max(states - SPAN + 1, 1)
    count = min(max(int(share * states / SPAN + torch.rand(())), fewest), places)
    starts = torch.rand(rows, places).argsort(1)[:, :count, None]
    offsets = torch.arange(states) - starts
    return torch.any((offsets >= 0) & (offsets < SPAN), 1)


class Objective(nn.Module):
    def __init__(self, model: LetterModel, samples: Tensor, time_masking: float) -> None:
        super().__init__()
        self.model, self.augmenter = model, Augmenter(samples)
        self._samples, self._time_masking = samples, time_masking

    def forward(self, batch: LetterBatch) -> dict[str, Tensor]:
        """The mean over rows of the loss for each letter. A row hurried past its letters teaches nothing."""
        with torch.autocast(batch.letters.device.type, enabled=False):
            inputs = self._inputs(batch.scene, batch.augmented)
        with quick_products(inputs.device):
            scores = self.model(inputs, self._hide)
        steps = torch.full((len(scores),), scores.shape[1])
        loss = functional.ctc_loss(
            scores.transpose(0, 1), batch.letters, steps, batch.counts.cpu(), zero_infinity=True
        )
        return {"letters": loss}

    def _inputs(self, scene: Scene, augmented: Tensor) -> Tensor:
        bands = self.model.bands
        if bands:
            inputs = model_inputs(self.augmenter.spectra(scene.position) * scene.gain[..., None], bands)
        else:  # the recording itself, where nothing has been done to its spectrum
            frames = self._samples.unfold(0, HOP, 1)[scene.position.cpu() + WINDOW // 2]
            inputs = (frames.to(scene.gain) * scene.gain[..., None]).flatten(1)
        if augmented.any():
            _, heard = self.augmenter(Scene(*(rows[augmented] for rows in scene)))
            inputs[augmented] = model_inputs(heard, bands, mask)
        return inputs

    def _hide(self, states: Tensor) -> Tensor:
        if not self._time_masking:
            return states
        hidden = hidden_spans(len(states), states.shape[1], self._time_masking).to(states.device)
        stand_in = getattr(self.model.encoder, "masked_spec_embed", states.new_zeros(()))
        return torch.where(hidden[..., None], stand_in.to(states.dtype), states)
