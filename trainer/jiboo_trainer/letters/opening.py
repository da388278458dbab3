"""The model that a letters stage starts from."""

from jiboo import store
from jiboo.pack import MANIFEST, Pack
from jiboo_trainer.ctc_encoders import pretrained
from jiboo_trainer.ctc_model import CtcModel
from jiboo_trainer.ctc_teachers import stage_kind
from jiboo_trainer.ctc_trunk import deepest
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.letters.model import LetterModel
from jiboo_trainer.letters.settings import LetterStage


def open_trained(name: str) -> LetterModel | CtcModel | None:
    """A CTC model of either kind, if that is what the stage's folder or the pack holds."""
    folder = store.find(name)
    if (folder / MANIFEST).exists():
        pack = Pack.open(folder)
        spells = pack.component("recogniser").kind == LetterModel.PACKED
        return LetterModel.from_pack(pack) if spells else CtcModel.from_pack(pack)
    if stage_kind(folder) == LetterModel.KIND:
        return LetterModel.load(folder)
    return CtcModel.load(folder) if stage_kind(folder) == CtcModel.KIND else None


def starting_model(stage: LetterStage, base: str) -> LetterModel:
    """With the parts that the stage trains unfrozen, and still with its base's alphabet."""
    if not (trained := open_trained(base)):
        model = LetterModel(pretrained(base, deepest(stage.layers), masked=bool(stage.time_masking)), None)
    else:
        model = trained if isinstance(trained, LetterModel) else LetterModel.on(trained)
    model.keep(stage.layers, stage.merge_after, f"{stage.name}: {stage.base}")
    model.prepare(stage.frozen_layers, stage.dropout)
    if (stage.new_adapters or stage.adapters_only) and not model.adapters:
        raise TrainingError(f"{stage.name}: {stage.base} has no adapters, as facebook/mms-1b-all has")
    if stage.new_adapters:
        model.renew_adapters()
    if stage.adapters_only:
        model.encoder.requires_grad_(False)
        for adapter in model.adapters[stage.frozen_layers :]:
            adapter.requires_grad_(True)
    return model
