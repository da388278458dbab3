"""All that a pack learns from text alone."""

import shutil
from pathlib import Path

import numpy as np

from jiboo import ngram
from jiboo.ctc.decoder import Decoder
from jiboo.pack import Pack
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.guide_table import write_guide_table
from jiboo_trainer.kneser_ney import estimate
from jiboo_trainer.lexicon import Vocabulary, write_lexicon
from jiboo_trainer.phrases import build_translator
from jiboo_trainer.recipe import Recipe, Text
from jiboo_trainer.tables import Row, read_tables

FILES = {role: f"{role}.npz" for role in ("lexicon", "language_model", "guide_table", "translator")}


def read_text(recipe: Recipe, data: Path) -> list[tuple[Text, list[Row]]]:
    return [
        (
            text,
            read_tables(data, text.files, "text", "roman", *["translation"] * bool(text.translation_weight)),
        )
        for text in recipe.text
    ]


def build_text_models(recipe: Recipe, corpora: list[tuple[Text, list[Row]]], folder: Path) -> None:
    if not corpora:
        starter = Pack.open()
        for role, file in FILES.items():
            shutil.copyfile(starter.path(role), folder / file)
        return
    vocabulary = Vocabulary(corpora)
    for text, clauses in vocabulary.corpora:
        if not clauses:
            raise TrainingError(f"{text.files}: no row has one Tâi-lô syllable for each Han character")
    write_lexicon(vocabulary, folder / FILES["lexicon"])

    tokens = [[tuple(vocabulary.tokens(clause)) for clause in clauses] for _, clauses in vocabulary.corpora]
    pooled = list(dict.fromkeys(clause for clauses in tokens for clause in clauses))
    own = [(clauses, text.weight) for (text, _), clauses in zip(corpora, tokens, strict=True) if text.weight]
    model = estimate([(pooled, 1), *own], len(vocabulary.character), recipe.ngram_order, recipe.ngrams)
    np.savez_compressed(folder / FILES["language_model"], allow_pickle=False, **ngram.to_arrays(model))

    parallel = [
        ([(row["text"], row["translation"]) for row in rows if row["translation"]], text.translation_weight)
        for text, rows in corpora
        if text.translation_weight
    ]
    write_guide_table(parallel, vocabulary.characters, folder / FILES["guide_table"])
    build_translator(parallel, folder / FILES["translator"])


def open_decoder(recipe: Recipe, folder: Path) -> Decoder:
    path = {role: folder / file for role, file in FILES.items()}
    return Decoder(path["lexicon"], path["language_model"], path["guide_table"], recipe.weights)
