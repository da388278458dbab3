"""Continued self-supervised pre-training: to tell each hidden state's quantised sound from distractors."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoConfig, Wav2Vec2ForPreTraining

from jiboo.features import FRAME_MS, HOP, WINDOW
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.guides.pretrained import opening
from jiboo_trainer.letters.objective import hidden_spans
from jiboo_trainer.letters.settings import PretrainingStage
from jiboo_trainer.loop import Lesson
from jiboo_trainer.materials import Materials
from jiboo_trainer.sound_bank import Clip, SoundBank
from jiboo_trainer.whisper.lines import Line
from jiboo_trainer.whisper.syllabus import Syllabus

_FEWEST_FRAMES = 50  # a shorter clip leaves nothing to guess from
_FEWEST_SPANS = 2


class Sounds(torch.utils.data.Dataset[Tensor]):
    """Rows are cut to the shortest, since padding would be learnt as a sound."""

    def __init__(self, syllabus: Syllabus, bank: SoundBank, seed: int) -> None:
        self._syllabus, self._bank, self._seed = syllabus, bank, seed

    def __getitem__(self, number: int) -> Tensor:
        clips = [line.clip for line in self._syllabus[number] if line.clip]
        rng, frames = np.random.default_rng([self._seed, number]), min(c.end - c.start for c in clips)
        starts = [int(rng.integers(clip.start, clip.end - frames + 1)) for clip in clips]
        return torch.from_numpy(np.stack([self._bank.audio(Clip(at, at + frames)) for at in starts]))


class Objective(nn.Module):
    def __init__(self, model: Wav2Vec2ForPreTraining, stage: PretrainingStage) -> None:
        super().__init__()
        self.model, self._stage = model, stage

    def forward(self, samples: Tensor) -> dict[str, Tensor]:
        """Both losses are for each hidden state. Its distractors are its own row's other hidden states."""
        stage, rows, states = self._stage, len(samples), (samples.shape[1] - WINDOW) // (2 * HOP) + 1
        hidden = hidden_spans(rows, states, stage.time_masking, _FEWEST_SPANS)
        chances = (hidden[:, None] & ~torch.eye(states, dtype=torch.bool)).flatten(0, 1).float()
        distractors = chances.multinomial(stage.distractors, replacement=True).view(rows, states, -1)
        distractors += states * torch.arange(rows)[:, None, None]
        out = self.model(
            functional.layer_norm(samples, samples.shape[1:]),
            mask_time_indices=hidden.to(samples.device),
            sampled_negative_indices=distractors.to(samples.device),
        )
        count = int(hidden.sum())
        return {
            "contrastive": out.contrastive_loss / count,
            "diversity": stage.diversity * out.diversity_loss / count,
        }


def open_pretrained(base: str) -> Wav2Vec2ForPreTraining:
    with opening(base, "a wav2vec 2.0 model that can be pre-trained further"):
        config = AutoConfig.from_pretrained(base, trust_remote_code=False)
        if config.model_type != "wav2vec2":
            raise ValueError(f"it is a '{config.model_type}' model, which has another objective")
        config.update({"apply_spec_augment": True, "mask_time_prob": 0.05, "mask_feature_prob": 0.0})
        loaded: Any = Wav2Vec2ForPreTraining.from_pretrained(
            base, config=config, dtype=torch.float32, output_loading_info=True
        )
        model: Wav2Vec2ForPreTraining = loaded[0]
        if any(key.startswith("quantizer.") for key in loaded[1]["missing_keys"]):
            raise ValueError("fine-tuning has dropped its quantiser; name the model that it was made from")
    return model


def prepare(stage: PretrainingStage, materials: Materials, seed: int) -> Lesson:
    model, bank = open_pretrained(materials.locate(stage.base)), materials.bank
    model.wav2vec2.feature_extractor._freeze_parameters()  # type: ignore[no-untyped-call]
    model.quantizer.temperature = stage.gumbel_temperature  # type: ignore[assignment]
    lines, longest = {}, round(stage.longest_seconds * 1000 / FRAME_MS)
    for name in stage.shares:
        clips = (
            piece for each in materials.utterances(name) for piece in bank.pieces(bank.clips[each], longest)
        )
        pieces = (Line("", clip.end - clip.start, clip=clip) for clip in clips)
        lines[name] = [line for line in pieces if line.frames >= _FEWEST_FRAMES]
        if not lines[name]:
            raise TrainingError(f"{stage.name}: no clip of '{name}' lasts half a second")

    def save(folder: Path) -> None:
        model.save_pretrained(folder)
        (folder / "model.json").write_text(json.dumps({"version": 1, "kind": stage.kind}), "utf-8")

    return Lesson(
        objective=Objective(model, stage),
        pretrained=list(model.parameters()),
        batches=Sounds(Syllabus.of(lines, materials, seed), bank, seed),
        evaluate=None,
        save=save,
    )
