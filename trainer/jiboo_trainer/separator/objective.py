"""What a separator is trained to do: give back the speech, in a form that a recogniser hears well."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from jiboo import features
from jiboo.ctc.emissions import FRAMES_PER_STEP
from jiboo.separation import spectra
from jiboo_trainer.ctc_model import CtcModel
from jiboo_trainer.separator.mixtures import Batch
from jiboo_trainer.separator.model import Masker

_COMPRESSION = 0.3  # of amplitudes, so that weak consonants count as they do for the ear
_LOST_SPEECH = 2  # against background that is left: a recogniser copes better with that
_ENOUGH = 1e-3  # an error 30 dB below the speech


def _distortion(heard: Tensor, speech: Tensor) -> Tensor:
    """The negative of each row's SI-SDR, in bels."""
    heard, speech = (torch.view_as_real(each).flatten(1) for each in (heard, speech))
    wanted = speech * ((heard * speech).sum(1, True) / (speech.square().sum(1, True) + 1e-9))
    return torch.log10((heard - wanted).square().sum(1) / (wanted.square().sum(1) + 1e-9) + _ENOUGH)


def _loudness_error(shares: Tensor, mixed: Tensor, speech: Tensor) -> Tensor:
    mixed, speech = ((spectra.power(each) + 1e-8) ** (_COMPRESSION / 2) for each in (mixed, speech))
    error = (shares + 1e-5) ** _COMPRESSION * mixed - speech
    return torch.log10((error.square() * torch.where(error < 0, _LOST_SPEECH, 1)).mean((1, 2)) + _ENOUGH)


def _mel(amplitudes: Tensor, bands: int) -> Tensor:
    step = features.HOP * FRAMES_PER_STEP
    samples = spectra.synthesise(amplitudes, (amplitudes.shape[1] - 1) * spectra.HOP // step * step, torch)
    windows = functional.pad(samples, (features.WINDOW // 2,) * 2).unfold(1, features.WINDOW, features.HOP)
    return features.log_mel(features.spectrum(windows[:, :-1], torch), bands, torch)


class SeparatorObjective(nn.Module):
    def __init__(self, model: Masker, teacher: CtcModel | None, imitation: float) -> None:
        super().__init__()
        self.model, self._imitation = model, imitation
        self._teachers = [teacher] if teacher else []  # in a list, so that it is no part of this module

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        mixed = batch.speech + batch.background
        shares = self.model(torch.view_as_real(mixed)).float()
        heard = shares * mixed
        with torch.autocast(mixed.device.type, enabled=False):
            losses = {
                "distortion": _distortion(heard, batch.speech).mean(),
                "loudness": _loudness_error(shares, mixed, batch.speech).mean(),
            }
            for teacher in self._teachers:
                assert teacher.bands
                with torch.no_grad():
                    wanted = teacher(_mel(batch.speech, teacher.bands))
                got = teacher(_mel(heard, teacher.bands))
                divergence = functional.kl_div(got.units, wanted.units, reduction="none", log_target=True)
                likeness = functional.cosine_similarity(got.hidden, wanted.hidden, 2)
                losses["units"] = self._imitation * divergence.sum(2).mean()
                losses["hidden"] = self._imitation * (1 - likeness.mean())
        return losses
