"""The model that a stage starts from."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer
from torch.nn.utils import parametrize
from transformers import AutoConfig, AutoTokenizer

from jiboo import atomic, ngram, store
from jiboo.ctc.lexicon import Lexicon
from jiboo.pack import Pack
from jiboo_trainer.ctc_model import CtcModel
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.guides.pretrained import opening
from jiboo_trainer.materials import Materials
from jiboo_trainer.whisper import surgery
from jiboo_trainer.whisper.model import Transcriber, read_whisper, token_ids
from jiboo_trainer.whisper.settings import TextStage
from jiboo_trainer.whisper.vocabulary import NO_TIMES, START, SharedSounds, character_tokenizer, retokenise

_TRANSCRIBE = "<|transcribe|>"


def open_transcriber(name: str, language: Sequence[str] = ("<|zh|>",)) -> Transcriber:
    """A finished stage's folder, or any Whisper by its hub name or folder.

    The latter's prompt has the `language` token, if any. Hokkien takes over that of Chinese.
    """
    with opening(name, "a Whisper model"):
        if (found := AutoConfig.from_pretrained(name).model_type) != "whisper":
            raise ValueError(f"it is a {found} model")
        if Path(name, "model.json").exists():
            return Transcriber.load(Path(name))
        tokenizer = AutoTokenizer.from_pretrained(name).backend_tokenizer
        prompt = token_ids(tokenizer, START, *language, _TRANSCRIBE, NO_TIMES)
        return Transcriber(read_whisper(name), tokenizer, prompt, padded=True, longest_ms=0)


def build(
    stage: TextStage, materials: Materials, texts: Iterable[str], teacher: Transcriber | None
) -> Transcriber:
    """The stage's Whisper, with every part that it trains unfrozen."""
    model = (
        _in_language(stage, materials)
        if materials.language
        else open_transcriber(materials.locate(stage.base))
    )
    model.longest_ms = max(model.longest_ms, round(stage.longest_seconds * 1000))
    if stage.kind == "whisper":
        model.pgca = model.guides = None
    if stage.encoder:
        _take_encoder(model, materials.locate(stage.encoder), stage)
    if model.guides and stage.decoder_layers:
        raise TrainingError(f"{stage.name}: its base has PGCA, so its decoder cannot lose layers")
    surgery.keep_layers(model, stage.encoder_layers, stage.decoder_layers)
    if stage.hearing:
        if model.squeezed and stage.hearing != "squeezed":
            raise TrainingError(f"{stage.name}: its base is squeezed, which cannot be undone")
        model.padded = stage.hearing == "padded"
        if stage.hearing == "squeezed" and not model.squeezed:
            surgery.squeeze(model)
    if stage.vocabulary:
        # A resumed stage keeps its tokens, even if a transcript has been corrected since.
        if not (kept := materials.scratch / "characters.json").exists():
            atomic.write_all({kept: character_tokenizer(texts).to_str().encode()})
        tokenizer = Tokenizer.from_file(str(kept))
        retokenise(model, tokenizer, token_ids(tokenizer, START, NO_TIMES))
    if teacher and (teacher.tokenizer.get_vocab(), teacher.prompt) != (
        model.tokenizer.get_vocab(),
        model.prompt,
    ):
        retokenise(model, teacher.tokenizer, teacher.prompt)

    encoder = model.whisper.model.encoder
    model.requires_grad_(True)
    encoder.requires_grad_(not stage.frozen_encoder)
    encoder.embed_positions.requires_grad_(False)
    for layer in (*model.layers, *(() if stage.frozen_encoder else encoder.layers)):
        layer.dropout = stage.dropout
    return model


def _in_language(stage: TextStage, materials: Materials) -> Transcriber:
    """A language that Whisper has no token for keeps its base's prompt, which at first names none."""
    model = open_transcriber(materials.locate(stage.base), ())
    code = stage.language_token or materials.orthography().code.replace("_", "-").partition("-")[0].lower()
    if model.tokenizer.token_to_id(token := f"<|{code}|>") is not None:
        model.prompt = token_ids(model.tokenizer, START, token, _TRANSCRIBE, NO_TIMES)
    elif stage.language_token:
        raise TrainingError(f"{stage.name}: {stage.base} has no token for the language '{code}'")
    return model


def _take_encoder(model: Transcriber, name: str, stage: TextStage) -> None:
    finished = Path(name, "model.json").exists()
    donor = CtcModel.load(Path(name)) if finished else CtcModel.from_pack(Pack.open(store.find(name)))
    try:
        surgery.take_encoder(model, donor.encoder)
    except (RuntimeError, AttributeError) as error:
        raise TrainingError(
            f"{stage.name}: {stage.encoder} was not made from a Whisper like {stage.base}"
        ) from error


def share_sounds(model: Transcriber, pack: Pack) -> SharedSounds:
    with np.load(pack.path("language_model")) as arrays:
        language = ngram.from_arrays(arrays)
    sounds = SharedSounds(model.tokenizer, model.width, Lexicon(pack.path("lexicon")), language)
    parametrize.register_parametrization(model.whisper.model.decoder.embed_tokens, "weight", sounds)
    return sounds


def fold_sounds(model: Transcriber) -> None:
    """Leave the ordinary table of embeddings that any Whisper has."""
    if parametrize.is_parametrized(embeddings := model.whisper.model.decoder.embed_tokens):
        parametrize.remove_parametrizations(embeddings, "weight")
