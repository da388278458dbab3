"""A Whisper or PGCA stage, made ready for the loop."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path

import torch
from torch import nn
from torch.nn.utils import parametrize

from jiboo.features import FRAME_MS
from jiboo.whisper.inventions import without_runaways
from jiboo_trainer.augmentation import Augmenter
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.guides.embeddings import Embeddings
from jiboo_trainer.loop import Lesson
from jiboo_trainer.materials import Materials
from jiboo_trainer.whisper.batches import Batches, Guiding
from jiboo_trainer.whisper.building import build, fold_sounds, open_transcriber, share_sounds
from jiboo_trainer.whisper.decoding import transcribe
from jiboo_trainer.whisper.guiding import add_pgca, gate_values, guides_of, point, translated_and_embedded
from jiboo_trainer.whisper.lines import Line
from jiboo_trainer.whisper.model import Transcriber
from jiboo_trainer.whisper.objective import Objective, Weights
from jiboo_trainer.whisper.sets import Sets
from jiboo_trainer.whisper.settings import PgcaStage, TextStage, WhisperStage
from jiboo_trainer.whisper.speaking import Speaker
from jiboo_trainer.whisper.syllabus import Syllabus

_HASTE = 1.5  # a subtitler's spans lack the silence that a corpus has around each clip


def prepare(stage: WhisperStage | PgcaStage, materials: Materials, seed: int) -> Lesson:
    sets = Sets(stage, materials)
    lines = {name: sets.lines(name) for name in stage.shares}
    teacher = open_transcriber(materials.locate(stage.teacher)) if stage.teacher else None
    torch.manual_seed(seed)  # labelling, which a resumed run skips, may have drawn numbers
    model = build(stage, materials, (line.text for line in chain(*lines.values())), teacher)
    lines = {name: _writable(each, model, stage) for name, each in lines.items()}
    if materials.language:
        _fit_limits(model, list(chain(*lines.values())))
    new: list[nn.Parameter] = []
    if stage.shared_sounds:
        new += share_sounds(model, sets.listener.pack).parameters()

    guides = guides_of(stage, materials) if isinstance(stage, PgcaStage) else teacher and teacher.guides
    guiding, dev_guides = None, list[Mapping[str, str]]()
    if guides:
        embeddings = Embeddings(
            guides.bert, guides.bert_layers, materials.cache, materials.accelerator.device
        )
        guiding = Guiding(embeddings, guides.languages)
        for name, each in lines.items():
            given = translated_and_embedded([line.guides for line in each], guides, embeddings, materials)
            lines[name] = [replace(line, guides=guide) for line, guide in zip(each, given, strict=True)]
    if isinstance(stage, PgcaStage):
        assert guides and guiding
        guiding = guiding._replace(dropout=stage.guide_dropout, mismatch=stage.guide_mismatch)
        new += add_pgca(model, stage, guides, list(chain(*lines.values())))
        translations = [utterance.translations for utterance in materials.dev.utterances]
        dev_guides = translated_and_embedded(translations, guides, guiding.embeddings, materials)

    def evaluate() -> float:
        with parametrize.cached():
            texts = transcribe(model, materials.dev.clips, dev_guides, guiding and guiding.embeddings)
        return materials.dev.rate(map(without_runaways, texts), materials.measure)

    def save(folder: Path) -> None:
        fold_sounds(model)
        model.save(folder)

    syllabus = Syllabus.of(lines, materials, seed, stage.curriculum_seconds)
    speaker = Speaker(
        sets.stock, materials.bank.speech, materials.backgrounds, stage.augmentation, stage.perturbation
    )
    augmenter = Augmenter(torch.from_numpy(materials.bank.samples))
    objective = Objective(
        model, augmenter, _weights(stage), teacher and teacher.to(materials.accelerator.device)
    )
    batches = Batches(syllabus, speaker, model, guiding, seed)
    if isinstance(stage, PgcaStage) and stage.pointing and guiding:
        point(objective, batches, list(chain(*lines.values())), guiding.embeddings, materials)
    return Lesson(
        objective=objective,
        pretrained=set(model.parameters()) - set(new),
        batches=batches,
        evaluate=evaluate,
        save=save,
        scalars=lambda: gate_values(model),
    )


def _writable(lines: list[Line], model: Transcriber, stage: TextStage) -> list[Line]:
    room = model.whisper.config.max_target_positions - len(model.prompt)
    encodings = model.tokenizer.encode_batch_fast([line.text for line in lines], add_special_tokens=False)
    if not (fitting := [line for line, each in zip(lines, encodings, strict=True) if len(each) <= room]):
        raise TrainingError(f"{stage.name}: every text of a speech set is longer than {room} tokens")
    return fitting


def _fit_limits(model: Transcriber, lines: list[Line]) -> None:
    """It is given no more at once than it has learnt to write, and may write as fast as its script needs."""
    encodings = model.tokenizer.encode_batch_fast([line.text for line in lines], add_special_tokens=False)
    rates = [len(each) * 1000 / (line.frames * FRAME_MS) for line, each in zip(lines, encodings, strict=True)]
    model.tokens_per_second = max(model.tokens_per_second, math.ceil(_HASTE * max(rates)))
    model.longest_ms = max(line.frames for line in lines) * FRAME_MS


def _weights(stage: WhisperStage | PgcaStage) -> Weights:
    weights = Weights(stage.label_smoothing, stage.alignment)
    if isinstance(stage, PgcaStage):
        return weights._replace(gate_penalty=stage.gate_penalty)
    return weights._replace(divergence=stage.divergence, hidden=stage.hidden, temperature=stage.temperature)
