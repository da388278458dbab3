"""What the acoustic model is trained to do: write the labels, mark the speech and imitate its teacher."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from jiboo import features
from jiboo.hokkien import FIRST_FINAL
from jiboo_trainer.augmentation import Augmenter, mask
from jiboo_trainer.ctc_model import CtcModel, Outputs
from jiboo_trainer.ctc_teachers import PackedModel
from jiboo_trainer.precision import quick_products
from jiboo_trainer.splicing import Batch
from jiboo_trainer.waveforms import waveform

_TEMPERATURE = 2  # shows the student what else the teacher thought a sound might be
_QUIETEST = 1e-3  # an amplitude some 80 dB below those of the bank's speech


def ctc_loss(outputs: Outputs, units: Tensor, tones: Tensor, labels: Tensor) -> Tensor:
    """Each row's CTC loss, where a label is a unit with any of several tones."""
    rows, steps, _ = outputs.units.shape
    toned = (outputs.tones.exp() @ tones.transpose(1, 2) + 1e-9).log()
    scores = outputs.units.gather(2, units[:, None].expand(-1, steps, -1)) + toned
    scores = torch.cat([outputs.units[..., :1], scores], dim=2)  # a column for each label in turn
    # Torch's gradient assumes columns that sum to one, so they are made to, and the scale is put back.
    scale = scores.logsumexp(2, keepdim=True)
    targets = torch.arange(1, units.shape[1] + 1, device=units.device).expand(rows, -1)
    losses = functional.ctc_loss(
        (scores - scale).transpose(0, 1), targets, torch.full((rows,), steps), labels.cpu(), reduction="none"
    )
    return losses - scale.sum((1, 2))


def label_losses(
    outputs: Outputs, units: Tensor, tones: Tensor, labels: Tensor, speech: Tensor
) -> dict[str, Tensor]:
    """Per step, of the rows whose speech is known."""
    known = labels >= 0
    with torch.autocast(units.device.type, enabled=False):
        labelled = ctc_loss(outputs, units, tones, labels.clamp(min=0))
    marked = functional.binary_cross_entropy_with_logits(outputs.speech, speech, reduction="none")
    return {
        "labels": (labelled * known).mean() / outputs.units.shape[1],
        "speech": 0.3 * (marked.mean(1) * known).mean(),
    }


def _divergence(student: Tensor, teacher: Tensor) -> Tensor:
    student, teacher = ((scores / _TEMPERATURE).log_softmax(2) for scores in (student, teacher))
    return (teacher.exp() * (teacher - student)).sum(2) * _TEMPERATURE**2


def _imitation(student: Outputs, projected: Tensor, teacher: Outputs) -> dict[str, Tensor]:
    finals = teacher.units[..., FIRST_FINAL:].exp().sum(2)  # where a tone means something
    speech = functional.binary_cross_entropy_with_logits(student.speech, teacher.speech.sigmoid())
    return {
        "units": _divergence(student.units, teacher.units).mean(),
        "tones": (_divergence(student.tones, teacher.tones) * finals).mean(),
        "pauses": 0.2 * speech,
        "hidden": 1 - functional.cosine_similarity(projected.float(), teacher.hidden.float(), 2).mean(),
    }


def model_inputs(
    spectra: Tensor, bands: int | None, hide: Callable[[Tensor], Tensor] = lambda same: same
) -> Tensor:
    """Log-mel frames or, for a model without bands, samples. `hide` takes logarithms."""
    if bands:
        return hide(features.log_mel(spectra, bands, torch))
    return waveform(hide((spectra.abs() + _QUIETEST).log()).exp())


class CtcObjective(nn.Module):
    def __init__(
        self, model: CtcModel, samples: Tensor, teacher: CtcModel | PackedModel | None, imitation: float
    ) -> None:
        super().__init__()
        self.model, self.augmenter, self._imitation = model, Augmenter(samples), imitation
        self._teachers = [teacher] if teacher else []  # in a list, so that it is no part of this module
        self.projections = nn.ModuleList(nn.Linear(model.width, each.width) for each in self._teachers)
        if teacher and teacher.width == model.width:  # perhaps the student was cut from it
            self.projections[0].load_state_dict(
                {"weight": torch.eye(model.width), "bias": torch.zeros(model.width)}
            )

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """Named losses, each per step, whose sum is minimised. A teacher hears the speech without noise."""
        in_float32 = partial(torch.autocast, batch.units.device.type, enabled=False)
        with in_float32():
            clean, heard = self.augmenter(batch.scene)
            inputs = model_inputs(heard, self.model.bands, mask)
        with quick_products(inputs.device):
            outputs = self.model(inputs)
        losses = {}
        for teacher, projection in zip(self._teachers, self.projections, strict=True):
            with in_float32():  # the teacher's weights are in the precision that it should run in
                taught = teacher(model_inputs(clean, teacher.bands))
            for name, loss in _imitation(outputs, projection(outputs.hidden.float()), taught).items():
                losses[name] = self._imitation * loss
        return label_losses(outputs, batch.units, batch.tones, batch.labels, batch.scene.speech) | losses
