"""What Whisper is trained to do: write the text, attend to the right moment, and imitate its teacher."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrize

from jiboo import features
from jiboo_trainer.augmentation import Augmenter, mask
from jiboo_trainer.whisper.batches import IGNORED, TextBatch
from jiboo_trainer.whisper.model import WINDOW_FRAMES, Decoded, Transcriber
from jiboo_trainer.whisper.surgery import spread


class Weights(NamedTuple):
    smoothing: float = 0
    alignment: float = 0
    gate_penalty: float = 0
    divergence: float = 0
    hidden: float = 0
    temperature: float = 2


class Objective(nn.Module):
    def __init__(
        self, model: Transcriber, augmenter: Augmenter, weights: Weights, teacher: Transcriber | None = None
    ) -> None:
        super().__init__()
        self.model, self.augmenter, self._weights = model, augmenter, weights
        self._teachers = [teacher.eval().requires_grad_(False)] if teacher else []  # kept out of checkpoints
        self._matched = _matched(model, teacher) if teacher else []
        self._same_ears = teacher is not None and _hear_alike(model, teacher)
        self.projections = nn.ModuleList()  # of each decoder layer, and then of the encoder
        for _ in range(len(model.layers) + (not self._same_ears) if teacher and weights.hidden else 0):
            assert teacher
            self.projections.append(projection := nn.Linear(model.width, teacher.width, bias=False))
            nn.init.eye_(projection.weight)

    def forward(self, batch: TextBatch) -> dict[str, Tensor]:
        """Named losses, whose sum is minimised. The guides are for whichever of the two models has PGCA."""
        model, weights, learnt = self.model, self._weights, batch.targets != IGNORED
        with torch.autocast(batch.tokens.device.type, enabled=False):
            clean, noisy = self.augmenter(batch.scene)
            heard = torch.where(batch.augmented[:, None, None], noisy, clean.abs())
            mel = _mel(model, heard)
            mel = torch.where(batch.augmented[:, None, None], mask(mel), mel)
        states = model.encode(mel)
        with parametrize.cached():
            decoded = model.step(batch.tokens, model.remember(states, batch.guides))
        logits = decoded.logits[learnt].float()
        losses = {
            "text": functional.cross_entropy(logits, batch.targets[learnt], label_smoothing=weights.smoothing)
        }
        if weights.alignment:
            losses["alignment"] = weights.alignment * misalignment(decoded, batch.moments, mel.shape[1])
        if weights.gate_penalty:
            gates = torch.stack([block.gates() for block in model.blocks])
            losses["gates"] = weights.gate_penalty * gates.square().sum()
        for teacher in self._teachers:
            with torch.no_grad():
                known = states if self._same_ears else teacher.encode(_mel(teacher, heard))
                taught = teacher.step(batch.tokens, teacher.remember(known, batch.guides))
            losses["divergence"] = weights.divergence * self._divergence(
                logits, taught.logits[learnt].float()
            )
            pairs = [
                (own[learnt], taught.hidden[at][learnt])
                for own, at in zip(decoded.hidden, self._matched, strict=True)
            ]
            pairs.append((states, _like(known, teacher, states, model)))
            distances = [
                1 - functional.cosine_similarity(projection(own).float(), theirs.float(), -1).mean()
                for projection, (own, theirs) in zip(self.projections, pairs, strict=False)
            ]
            if distances:
                losses["hidden"] = weights.hidden * torch.stack(distances).mean()
        return losses

    def _divergence(self, student: Tensor, teacher: Tensor) -> Tensor:
        heat = self._weights.temperature
        student, teacher = ((logits / heat).log_softmax(1) for logits in (student, teacher))
        return functional.kl_div(student, teacher, reduction="batchmean", log_target=True) * heat**2


def _mel(model: Transcriber, amplitudes: Tensor) -> Tensor:
    if model.padded:
        amplitudes = functional.pad(amplitudes, (0, 0, 0, WINDOW_FRAMES - amplitudes.shape[1]))
    return features.log_mel(amplitudes, model.bands, torch)


def misalignment(decoded: Decoded, moments: Tensor, frames: int) -> Tensor:
    """How little the later layers attend to each target's own syllable."""
    weights = torch.stack(decoded.audio_weights[len(decoded.audio_weights) // 2 :]).float().mean((0, 2))
    times = torch.linspace(0, frames, weights.shape[2] + 1, device=weights.device)
    inside = (times[1:] > moments[..., :1]) & (times[:-1] < moments[..., 1:])
    known = inside.any(2)
    return -(((weights * inside).sum(2) + 1e-3).log() * known).sum() / known.sum().clamp(min=1)


def _matched(model: Transcriber, teacher: Transcriber) -> list[int]:
    """The teacher's layer for each of the student's: the one that it was cut from, or one spaced alike."""
    sources = [
        at
        for own in model.layers
        for at, theirs in enumerate(teacher.layers)
        if own.fc1.weight.cpu().equal(theirs.fc1.weight.cpu())
    ]
    cut = len(sources) == len(model.layers) and sources[-1] == len(teacher.layers) - 1
    return sources if cut else spread(len(model.layers), len(teacher.layers))


def _hear_alike(model: Transcriber, teacher: Transcriber) -> bool:
    """Whether one pass of the encoder serves both, now and all through training."""
    own, theirs = (list(each.whisper.model.encoder.parameters()) for each in (model, teacher))
    return (model.padded, model.squeezed, len(own)) == (
        teacher.padded,
        teacher.squeezed,
        len(theirs),
    ) and all(not a.requires_grad and a.cpu().equal(b.cpu()) for a, b in zip(own, theirs, strict=True))


def _like(known: Tensor, teacher: Transcriber, states: Tensor, model: Transcriber) -> Tensor:
    """The teacher's encoder states at the moments of the student's."""
    rate = (1 + model.squeezed) / (1 + teacher.squeezed)
    steps = (torch.arange(states.shape[1], device=states.device) * rate).long()
    return known[:, steps.clamp(max=known.shape[1] - 1)]
