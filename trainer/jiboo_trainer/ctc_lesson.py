"""A CTC stage, made ready for the loop."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import torch

from jiboo import store
from jiboo.pack import MANIFEST, Pack
from jiboo_trainer import mandarin
from jiboo_trainer.ctc_model import CtcModel
from jiboo_trainer.ctc_objective import CtcObjective
from jiboo_trainer.ctc_stage import CtcStage, SplicingStage
from jiboo_trainer.ctc_teachers import Teacher, stage_kind
from jiboo_trainer.ctc_trunk import deepest
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.labelling import Labeller
from jiboo_trainer.loop import Lesson
from jiboo_trainer.materials import Materials
from jiboo_trainer.sound_bank import Clip
from jiboo_trainer.splicing import SpeechSet, Splicer, fits, row_lengths
from jiboo_trainer.stage import Speech


def prepare(stage: CtcStage, materials: Materials, seed: int) -> Lesson:
    model = trainable_model(stage, materials.locate(stage.base), materials.accelerator.device)
    teacher, bank = open_teacher(stage, materials), materials.bank
    sets = speech_sets(stage, teacher, materials, stage.batch_seconds)
    torch.manual_seed(seed)  # whether labels were made or found on disk must not change new weights
    imitated = teacher.model if teacher and stage.imitation else None
    averaged = {materials.run.stage(name): 1 / (len(stage.average) + 1) for name in stage.average}
    return Lesson(
        objective=CtcObjective(model, torch.from_numpy(bank.samples), imitated, stage.imitation),
        pretrained=model.pretrained,
        batches=Splicer(bank, sets, materials.backgrounds, stage.batch_seconds, seed),
        evaluate=lambda: materials.dev.error_rate(model.listen(materials.dev.clips), materials.decoder),
        save=partial(save_blended, model, averaged),
    )


@torch.no_grad()
def save_blended(model: CtcModel, shares: Mapping[Path, float], folder: Path) -> None:
    """With those shares of the weights of packs or stages that it descends from.

    Longer training fits the few voices better, and the blend keeps more of what suits all others.
    """
    own = {name: each for name, each in model.state_dict().items() if each.is_floating_point()}
    for weights in own.values():
        weights *= 1 - sum(shares.values())
    for other, share in shares.items():
        earlier = trained_model(str(other.absolute()))
        assert earlier
        theirs = earlier.state_dict()
        for name, weights in own.items():
            weights += share * theirs[name].to(weights.device)
    model.save(folder)


def trained_model(name: str) -> CtcModel | None:
    """None unless that is a pack or a CTC stage."""
    folder = store.find(name)
    if (folder / MANIFEST).exists():
        return CtcModel.from_pack(Pack.open(folder))
    return CtcModel.load(folder) if stage_kind(folder) == "ctc" else None


def starting_model(stage: CtcStage, base: str) -> CtcModel:
    """A number of `layers` means the first of a pretrained encoder's, or some spread over a CTC model's."""
    if (model := trained_model(base)) is None:
        model = CtcModel.from_pretrained(base, deepest(stage.layers), stage.merge_after)
    model.keep(stage.layers, stage.merge_after, f"{stage.name}: {stage.base}")
    return model


def trainable_model(stage: CtcStage, base: str, device: torch.device) -> CtcModel:
    model = starting_model(stage, base)
    model.prepare(stage.frozen_layers, stage.dropout)
    if device.type == "cpu":  # where the fused kernel is slower on rows this short
        model.encoder.set_attn_implementation("eager")
    return model


def open_teacher(stage: SplicingStage, materials: Materials) -> Teacher | None:
    if not stage.teacher:
        return None
    teacher = _teacher(stage.teacher, materials)
    if isinstance(stage, CtcStage) and stage.imitation and not teacher.is_ctc:
        raise TrainingError(stage.cannot_imitate())
    return teacher


def _teacher(name: str, materials: Materials) -> Teacher:
    accelerator = materials.accelerator
    dtype = torch.bfloat16 if accelerator.mixed_precision == "bf16" else torch.float32
    return Teacher(materials.locate(name), accelerator.device, dtype)


def speech_sets(
    stage: SplicingStage, teacher: Teacher | None, materials: Materials, batch_seconds: float
) -> list[SpeechSet]:
    labeller, longest = Labeller(materials, teacher), row_lengths(batch_seconds)[-1]
    own = {name: Labeller(materials, _teacher(model, materials)) for name, model in stage.labellers.items()}
    return [
        SpeechSet(
            _clips(speech, stage, own.get(speech.name, labeller), materials, longest),
            share,
            speech.kind == "words",
            speech.kind in ("foreign", "mandarin"),
        )
        for speech in materials.recipe.speech
        if (share := stage.shares.get(speech.name))
    ]


def _clips(
    speech: Speech, stage: SplicingStage, labeller: Labeller, materials: Materials, longest: int
) -> list[Clip]:
    bank, utterances = materials.bank, materials.utterances(speech.name)
    clips = [bank.clips[utterance] for utterance in utterances]
    imitates = isinstance(stage, CtcStage) and stage.imitation > 0
    takes_labels = not isinstance(stage, CtcStage) or stage.teacher_labels
    if (speech.kind == "foreign" and imitates) or (speech.kind == "unlabelled" and not takes_labels):
        return [bank.trimmed(clip) for clip in clips]
    if speech.kind == "unlabelled":
        clips = labeller.unlabelled(speech.name)
    elif speech.kind == "foreign":
        clips = labeller.foreign(speech.name)
    elif speech.kind == "transcribed":
        clips = labeller.transcribed(speech.name, longest)
    else:
        labels = [
            mandarin.sounds(each.text) if speech.kind == "mandarin" else labeller.sounds(each.roman)
            for each in utterances
        ]
        clips = [bank.trimmed(clip)._replace(sounds=each) for clip, each in zip(clips, labels, strict=True)]
    labelled = [clip for clip in clips if clip.sounds and fits(clip, longest)]
    too_long = [clip for clip in clips if clip.sounds and not fits(clip, longest)]
    advice = f"; {len(too_long)} more are too long for a row of {longest / 100:g} s" * bool(too_long)
    materials.reporter.say(
        f"{stage.name}: {len(labelled)} of {len(clips)} clips of '{speech.name}' have usable labels{advice}"
    )
    if materials.rehearsal and not labelled:  # the teacher of a dry run has learnt nothing
        return [bank.clips[utterance] for utterance in utterances]
    imitable = [clip._replace(sounds=None) for clip in clips if not (clip.sounds and fits(clip, longest))]
    if not (usable := labelled + imitable * imitates):
        raise TrainingError(f"{speech.files}: no clip has a usable label{advice}")
    return usable
