"""A PGCA checkpoint as ONNX, with the BERT and the translator that it was trained with."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import nn

from jiboo.pack import Component, Pack
from jiboo.pgca import translator
from jiboo.pgca.networks import (
    DECODER,
    ENCODER,
    READER,
    READER_TOKENIZER,
    TOKENIZER,
    Arrays,
    Network,
    Networks,
    Settings,
)
from jiboo.pgca.recogniser import PgcaRecogniser
from jiboo.recogniser import MANDARIN
from jiboo.recognisers import PGCA
from jiboo.terminal import complain
from jiboo_exporter import graphs, licences, translator_ct2
from jiboo_exporter.centring import centre
from jiboo_exporter.pgca_networks import Decoder, Encoder, Reader
from jiboo_exporter.writers import Precision
from jiboo_trainer.guides.embeddings import Embeddings
from jiboo_trainer.guides.translators import Translator
from jiboo_trainer.whisper.model import Transcriber
from jiboo_trainer.whisper.pgca import Guides

BEAM = 1


def write(stage: Path, pack: Path, precision: Precision) -> dict[str, Component]:
    model, embeddings = _load(stage)
    assert model.guides
    centre(model)

    def saved(network: Reader | Encoder | Decoder, file: str) -> list[str]:
        (pack / file).parent.mkdir(exist_ok=True)
        paths = graphs.save(network.traced(), pack / file, precision, float32_ends=False)
        return [path.relative_to(pack).as_posix() for path in paths]

    components = translators(model.guides, pack)
    files = saved(Reader(embeddings.model), f"{READER}/bert.onnx")
    embeddings.tokenizer.save(str(pack / READER_TOKENIZER), pretty=False)
    size = {"weights": embeddings.model.num_parameters()}
    licence, files = licences.of_model(model.guides.bert), [*files, READER_TOKENIZER]
    components[READER] = Component.of(pack, files[0], "bert-onnx", licence, size, files, precision)
    files = [*saved(Encoder(model), ENCODER), *saved(Decoder(model), DECODER), TOKENIZER]
    model.tokenizer.save(str(pack / TOKENIZER), pretty=False)
    recogniser = Component.of(pack, DECODER, PGCA, "", asdict(settings(model)), files, precision)
    return {"recogniser": recogniser, **components}


def open_checkpoint(stage: Path, pack: Pack) -> PgcaRecogniser:
    return PgcaRecogniser(pack, networks=checkpoint_networks(stage))


def checkpoint_networks(stage: Path) -> Networks:
    model, embeddings = _load(stage)
    return Networks(
        _on_arrays(Reader(embeddings.model)), _on_arrays(Encoder(model)), _on_arrays(Decoder(model))
    )


def settings(model: Transcriber) -> Settings:
    assert model.guides
    config = model.whisper.config
    return Settings(
        languages=list(model.guides.languages),
        gates=[[round(gate, 5) for gate in block.gates().tolist()] for block in model.blocks],
        prompt=model.prompt,
        end=model.end,
        positions=config.max_target_positions,
        heads=config.decoder_attention_heads,
        head_width=model.width // config.decoder_attention_heads,
        bands=model.bands,
        padded=model.padded,
        longest_ms=model.longest_ms,
        beam=BEAM,
    )


def _load(stage: Path) -> tuple[Transcriber, Embeddings]:
    model = Transcriber.load(stage).requires_grad_(False)
    assert model.guides
    return model, Embeddings(model.guides.bert, model.guides.bert_layers)


def translators(guides: Guides, pack: Path) -> dict[str, Component]:
    """It also stands in for the corpus's own translations, which a new programme does not come with."""
    wanted = [language for language in guides.languages if language != MANDARIN]
    model = Translator(guides.translator) if wanted and guides.translator else None
    known = list(filter(model.knows, wanted)) if model else []
    if unknown := [language for language in wanted if language not in known]:
        complain(
            f"the recipe has no translator for {', '.join(unknown)}, so the pack does without that guide"
        )
    if not (model and known):
        return {}
    return {translator.ROLE: translator_ct2.write(model, known, pack, licences.of_model(model.name))}


def _on_arrays(module: nn.Module) -> Network:
    @torch.no_grad()
    def run(inputs: Sequence[Any]) -> Arrays:
        return [output.numpy() for output in module(list(map(torch.from_numpy, inputs)))]

    return run
