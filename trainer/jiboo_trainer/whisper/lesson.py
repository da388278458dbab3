"""A Whisper or PGCA stage, made ready for the loop."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import nn
from torch.nn.utils import parametrize

from jiboo.features import FRAME_MS
from jiboo.scoring import character_error_rate
from jiboo_trainer.augmentation import Augmenter
from jiboo_trainer.corpora import MANDARIN
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.guides.embeddings import Embeddings
from jiboo_trainer.guides.translations import Translations
from jiboo_trainer.loop import Lesson
from jiboo_trainer.materials import Materials
from jiboo_trainer.whisper.batches import Batches, Guiding
from jiboo_trainer.whisper.building import build, fold_sounds, open_transcriber, share_sounds
from jiboo_trainer.whisper.copying import start_copying
from jiboo_trainer.whisper.decoding import transcribe
from jiboo_trainer.whisper.lines import Line
from jiboo_trainer.whisper.model import Transcriber
from jiboo_trainer.whisper.objective import Objective, Weights
from jiboo_trainer.whisper.pgca import Guides
from jiboo_trainer.whisper.sets import Sets
from jiboo_trainer.whisper.settings import PgcaStage, TextStage, WhisperStage
from jiboo_trainer.whisper.speaking import Speaker
from jiboo_trainer.whisper.syllabus import Syllabus

_CURRICULUM = 0.5  # the share of the steps over which utterances grow to their full length


def prepare(stage: WhisperStage | PgcaStage, materials: Materials, seed: int) -> Lesson:
    sets = Sets(stage, materials)
    lines = {name: sets.lines(name) for name in stage.shares}
    teacher = open_transcriber(materials.locate(stage.teacher)) if stage.teacher else None
    torch.manual_seed(seed)  # labelling, which a resumed run skips, may have drawn numbers
    model = build(stage, materials, (line.text for each in lines.values() for line in each), teacher)
    lines = {name: _writable(each, model, stage) for name, each in lines.items()}
    new: list[nn.Parameter] = []
    if stage.shared_sounds:
        new += share_sounds(model, sets.listener.pack).parameters()

    guides = _guides_of(stage, materials) if isinstance(stage, PgcaStage) else teacher and teacher.guides
    guiding, dev_guides = None, list[Mapping[str, str]]()
    if guides:
        embeddings = Embeddings(
            guides.bert, guides.bert_layers, materials.cache, materials.accelerator.device
        )
        guiding = Guiding(embeddings, guides.languages)
        for name, each in lines.items():
            given = _translated([line.guides for line in each], guides, embeddings, materials)
            lines[name] = [replace(line, guides=guide) for line, guide in zip(each, given, strict=True)]
    if isinstance(stage, PgcaStage):
        assert guides and guiding
        guiding = guiding._replace(dropout=stage.guide_dropout, mismatch=stage.guide_mismatch)
        new += _add_pgca(
            model, stage, guides, guiding.embeddings, [x for each in lines.values() for x in each]
        )
        translations = [utterance.translations for utterance in materials.dev.utterances]
        dev_guides = _translated(translations, guides, guiding.embeddings, materials)

    def evaluate() -> float:
        with parametrize.cached():
            texts = transcribe(model, materials.dev.clips, dev_guides, guiding and guiding.embeddings)
        return character_error_rate(zip(materials.dev.texts, texts, strict=True))

    def save(folder: Path) -> None:
        fold_sounds(model)
        model.save(folder)

    syllabus = Syllabus(
        [(lines[name], share) for name, share in stage.shares.items()],
        stage.batch,
        (stage.curriculum_seconds or stage.longest_seconds) * 1000 / FRAME_MS,
        stage.longest_seconds * 1000 / FRAME_MS,
        _CURRICULUM * stage.steps * materials.batches_per_step,
        seed,
    )
    speaker = Speaker(
        sets.stock, materials.bank.speech, materials.backgrounds, stage.augmentation, stage.perturbation
    )
    augmenter = Augmenter(torch.from_numpy(materials.bank.samples))
    objective = Objective(
        model, augmenter, _weights(stage), teacher and teacher.to(materials.accelerator.device)
    )
    return Lesson(
        objective=objective,
        pretrained=set(model.parameters()) - set(new),
        batches=Batches(syllabus, speaker, model, guiding, seed),
        evaluate=evaluate,
        save=save,
        scalars=lambda: _gates(model),
    )


def _writable(lines: list[Line], model: Transcriber, stage: TextStage) -> list[Line]:
    room = model.whisper.config.max_target_positions - len(model.prompt)
    encodings = model.tokenizer.encode_batch_fast([line.text for line in lines], add_special_tokens=False)
    if not (fitting := [line for line, each in zip(lines, encodings, strict=True) if len(each) <= room]):
        raise TrainingError(f"{stage.name}: every text of a speech set is longer than {room} tokens")
    return fitting


def _guides_of(stage: PgcaStage, materials: Materials) -> Guides:
    bert, translator = (_lasting(name, materials) for name in (stage.bert, stage.translator))
    width = Embeddings(bert, stage.bert_layers).width
    variant = stage.gated, stage.sequential, stage.shared_attention
    return Guides(stage.languages, bert, stage.bert_layers, width, *variant, translator)


def _lasting(name: str, materials: Materials) -> str:
    """A name that the exporter can open from any folder."""
    found = name and materials.locate(name)
    return str(Path(found).resolve()) if found and Path(found).is_dir() else found


@torch.random.fork_rng(devices=[])  # whether the cache was full must not change new weights
def _translated(
    lines: Sequence[Mapping[str, str]], guides: Guides, embeddings: Embeddings, materials: Materials
) -> list[Mapping[str, str]]:
    """Each line's guide in every language, with BERT's states for them in the cache."""
    steps = materials.reporter.steps
    translations = Translations(
        guides.languages, materials.cache, guides.translator, materials.accelerator.device
    )
    with steps("translating guides", 0, len(translations.missing(lines))) as advance:
        translated = translations.guides(lines, advance)
    texts = [text for line in translated for text in line.values()]
    with steps("embedding guides", 0, len(embeddings.missing(texts))) as advance:
        embeddings.prepare(texts, advance)
    return translated


def _add_pgca(
    model: Transcriber, stage: PgcaStage, guides: Guides, embeddings: Embeddings, lines: Sequence[Line]
) -> list[nn.Parameter]:
    """Gives the parameters that take the head's learning rate."""
    for language in guides.languages:
        if not any(line.guides[language] for line in lines):
            raise TrainingError(f"{stage.name}: no line has a translation to make a '{language}' guide from")
    if not model.guides:
        model.add_pgca(guides)
        if stage.copying:
            start_copying(model, embeddings, [line.guides[MANDARIN] for line in lines])
    elif model.guides != guides:
        raise TrainingError(f"{stage.name}: its base has PGCA with other languages or settings")
    for block in model.blocks:
        block.gate.requires_grad_(stage.gated)
    if stage.frozen_whisper:
        model.whisper.requires_grad_(False)
        return [block.gate for block in model.blocks]
    return [parameter for block in model.blocks for parameter in block.parameters()]


def _weights(stage: WhisperStage | PgcaStage) -> Weights:
    weights = Weights(stage.label_smoothing, stage.alignment)
    if isinstance(stage, PgcaStage):
        return weights._replace(gate_penalty=stage.gate_penalty)
    return weights._replace(divergence=stage.divergence, hidden=stage.hidden, temperature=stage.temperature)


def _gates(model: Transcriber) -> dict[str, float]:
    return {
        f"gates/{name}, layer {number}": gate
        for number, block in enumerate(model.blocks, 1)
        for name, gate in zip((*block.guides.languages, "feed-forward"), block.gates().tolist(), strict=True)
    }
