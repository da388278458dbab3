"""A CTC stage, made ready for the loop."""

import torch

from jiboo.hokkien import pronounce
from jiboo_trainer.ctc_model import CtcModel
from jiboo_trainer.ctc_objective import CtcObjective
from jiboo_trainer.ctc_stage import CtcStage
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.labelling import label
from jiboo_trainer.loop import Lesson
from jiboo_trainer.materials import Materials
from jiboo_trainer.sound_bank import Clip
from jiboo_trainer.splicing import SpeechSet, Splicer
from jiboo_trainer.stage import Speech


def prepare(stage: CtcStage, materials: Materials, seed: int) -> Lesson:
    bank, accelerator = materials.bank, materials.accelerator
    if folder := materials.earlier(stage.base):
        model = CtcModel.load(folder)
    else:
        model = CtcModel.from_pretrained(materials.locate(stage.base), stage.layers, stage.merge_after)
    model.prepare(stage.frozen_layers, stage.dropout)
    teacher = None
    if stage.teacher and (folder := materials.earlier(stage.teacher)):
        teacher = CtcModel.load(folder).to(accelerator.device)
        if accelerator.mixed_precision == "bf16":
            teacher.to(torch.bfloat16)
    sets = [
        SpeechSet(
            _clips(speech, stage, teacher, materials), share, speech.kind == "words", speech.kind == "foreign"
        )
        for speech in materials.recipe.speech
        if (share := stage.shares.get(speech.name))
    ]
    imitated = teacher if stage.imitation else None
    return Lesson(
        objective=CtcObjective(model, torch.from_numpy(bank.samples), imitated, stage.imitation),
        pretrained=[*model.encoder.parameters(), *model.merge.parameters()],  # the merge starts as a mean
        batches=Splicer(bank, sets, materials.backgrounds, stage.batch_seconds, seed),
        evaluate=lambda: materials.dev.error_rate(model.listen(materials.dev.clips), materials.decoder),
        save=model.save,
    )


def _clips(speech: Speech, stage: CtcStage, teacher: CtcModel | None, materials: Materials) -> list[Clip]:
    bank, utterances = materials.bank, materials.utterances(speech.name)
    clips = [bank.clips[utterance] for utterance in utterances]
    if speech.kind == "foreign":
        return [bank.trimmed(clip) for clip in clips]
    if speech.kind == "unlabelled":
        assert teacher
        pieces = [piece for clip in clips for piece in bank.pieces(clip)]
        with materials.reporter.steps(f"labelling {speech.name}", 0, len(pieces)) as advance:
            clips = label(pieces, bank, teacher, materials.decoder, advance)
    else:
        labels = [pronounce(utterance.roman) or None for utterance in utterances]
        clips = [bank.trimmed(clip)._replace(sounds=each) for clip, each in zip(clips, labels, strict=True)]
    labelled = [clip for clip in clips if clip.sounds]
    materials.reporter.say(
        f"{stage.name}: {len(labelled)} of {len(clips)} clips of '{speech.name}' have usable labels"
    )
    if materials.rehearsal and not labelled:  # the teacher of a dry run has learnt nothing
        return [bank.clips[utterance] for utterance in utterances]
    if not (usable := clips if stage.imitation else labelled):
        raise TrainingError(f"{speech.files}: no clip has a usable label")
    return usable
