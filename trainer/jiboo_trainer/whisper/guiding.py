"""A stage's guides: their languages and BERT's states, and the PGCA that reads them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import nn

from jiboo_trainer.errors import TrainingError
from jiboo_trainer.guides.embeddings import Embeddings
from jiboo_trainer.guides.translations import Translations
from jiboo_trainer.materials import Materials
from jiboo_trainer.sampling import spread
from jiboo_trainer.whisper.batches import Batches
from jiboo_trainer.whisper.lines import Line
from jiboo_trainer.whisper.model import Transcriber
from jiboo_trainer.whisper.objective import Objective
from jiboo_trainer.whisper.pgca import Guides
from jiboo_trainer.whisper.pointing import queries, start_pointing
from jiboo_trainer.whisper.settings import PgcaStage

_POINTING_BATCHES, _POINTING_LINES = 100, 16_000


def guides_of(stage: PgcaStage, materials: Materials) -> Guides:
    bert, translator = (_lasting(name, materials) for name in (stage.bert, stage.translator))
    width = Embeddings(bert, stage.bert_layers).width
    variant = stage.gated, stage.sequential, stage.shared_attention
    return Guides(stage.languages, bert, stage.bert_layers, width, *variant, translator)


def _lasting(name: str, materials: Materials) -> str:
    """A name that the exporter can open from any folder."""
    found = name and materials.locate(name)
    return str(Path(found).resolve()) if found and Path(found).is_dir() else found


@torch.random.fork_rng(devices=[])  # whether the cache was full must not change new weights
def translated_and_embedded(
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


def add_pgca(
    model: Transcriber, stage: PgcaStage, guides: Guides, lines: Sequence[Line]
) -> list[nn.Parameter]:
    """Gives the parameters that take the head's learning rate."""
    for language in guides.languages:
        if not any(line.guides[language] for line in lines):
            raise TrainingError(f"{stage.name}: no line has a translation to make a '{language}' guide from")
    if not model.guides:
        model.add_pgca(guides)
    elif model.guides != guides or stage.pointing:
        raise TrainingError(f"{stage.name}: its base has PGCA, so it needs the same settings and no pointing")
    for block in model.blocks:
        block.gate.requires_grad_(stage.gated)
    if stage.frozen_whisper:
        model.whisper.requires_grad_(False)
        return [block.gate for block in model.blocks]
    return [parameter for block in model.blocks for parameter in block.parameters()]


def point(
    objective: Objective,
    batches: Batches,
    lines: Sequence[Line],
    embeddings: Embeddings,
    materials: Materials,
) -> None:
    """Start each of the last block's branches as a pointer into its language's guide."""
    model, count = objective.model, min(_POINTING_BATCHES, materials.stage.steps)
    objective.to(materials.accelerator.device)
    materials.reporter.say(f"{materials.stage.name}: matching the guides' words with the text")
    asked = queries(objective, (batches[number] for number in range(1 if materials.rehearsal else count)))
    block = model.blocks[-1]
    for language, branch in zip(
        block.guides.languages, block.branches()[: len(block.attentions)], strict=False
    ):
        pairs = [(line.guides[language], line.text) for line in lines if line.guides[language]]
        start_pointing(branch, model, embeddings, spread(pairs, _POINTING_LINES), asked)


def gate_values(model: Transcriber) -> dict[str, float]:
    return {
        f"gates/{name}, layer {number}": gate
        for number, block in enumerate(model.blocks, 1)
        for name, gate in zip((*block.guides.languages, "feed-forward"), block.gates().tolist(), strict=True)
    }
