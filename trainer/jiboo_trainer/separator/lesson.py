"""A separator stage, made ready for the loop."""

from collections.abc import Sequence

import numpy as np
import torch

from jiboo.recogniser import Floats
from jiboo.separation.masking import Masking
from jiboo_trainer.ctc_lesson import trained_model
from jiboo_trainer.ctc_model import CtcModel
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.loop import Lesson
from jiboo_trainer.materials import Materials
from jiboo_trainer.separator.mixtures import Mixtures, Voices, under
from jiboo_trainer.separator.model import Masker
from jiboo_trainer.separator.objective import SeparatorObjective
from jiboo_trainer.separator.settings import NEW, SeparatorStage


def prepare(stage: SeparatorStage, materials: Materials, seed: int) -> Lesson:
    if not materials.backgrounds:
        raise TrainingError(f"{stage.name}: has nothing to separate speech from; add a [[background]]")
    teacher = _open_teacher(stage, materials).to(materials.accelerator.device).requires_grad_(False)
    torch.manual_seed(seed)
    model = Masker(stage.channels, stage.depth) if stage.base == NEW else _earlier(stage, materials)
    bank = materials.bank
    voices = [
        Voices([bank.clips[each] for each in materials.utterances(name)], share)
        for name, share in stage.shares.items()
    ]

    def evaluate() -> float:
        backgrounds: Sequence[Floats] = [bank.audio(clip) for clip in materials.backgrounds]
        mixed = under(materials.dev.clips, backgrounds, np.random.default_rng(0))
        separated = list(map(Masking(model.shares).speech, mixed))
        return materials.dev.error_rate(teacher.listen(separated), materials.decoder)

    return Lesson(
        objective=SeparatorObjective(model, teacher if stage.imitation else None, stage.imitation),
        pretrained=list(model.demucs.parameters()),  # the convolutions around it want a higher rate
        batches=Mixtures(bank, voices, materials.backgrounds, stage.batch, stage.row_seconds, seed),
        evaluate=evaluate,
        save=model.save,
    )


def _earlier(stage: SeparatorStage, materials: Materials) -> Masker:
    return Masker.load(materials.run.stage(stage.base))


def _open_teacher(stage: SeparatorStage, materials: Materials) -> CtcModel:
    if (teacher := trained_model(materials.locate(stage.teacher))) is None:
        raise TrainingError(f"{stage.name}: its teacher must be a CTC stage or pack, not {stage.teacher}")
    if stage.imitation and not teacher.bands:
        raise TrainingError(f"{stage.name}: only a teacher on Whisper's encoder can be imitated")
    return teacher
