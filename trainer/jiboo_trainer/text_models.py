"""All that a pack learns from text alone."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import regex

from jiboo import ngram
from jiboo.ctc.bilingual import MANDARIN_TABLES
from jiboo.ctc.decoder import Decoder
from jiboo.ctc.speller import Speller
from jiboo.hokkien import HAN, join_roman
from jiboo.pack import Component, Pack
from jiboo.recogniser import Character
from jiboo.textfile import some
from jiboo_trainer import mandarin
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.guide_table import write_guide_table
from jiboo_trainer.kneser_ney import estimate
from jiboo_trainer.lexicon import Vocabulary, write_lexicon
from jiboo_trainer.phrases import build_translator
from jiboo_trainer.recipe import Recipe, Text
from jiboo_trainer.sources import Sources
from jiboo_trainer.tables import Row, read_tables

FILES = {role: f"{role}.npz" for role in ("lexicon", "language_model", "guide_table", "translator")}
MANDARIN_FILES = {role: f"{role}.npz" for role in MANDARIN_TABLES}  # if the recipe has Mandarin speech
_MANDARIN_ORDER, _MANDARIN_NGRAMS = 4, 200_000
_HAN_RUN = regex.compile(f"(?:{HAN.pattern})+")


def as_pack(folder: Path) -> Pack:
    return Pack(folder, "", "nan", {role: Component(file, "arrays", "", "") for role, file in FILES.items()})


def read_text(recipe: Recipe, data: Path) -> list[tuple[Text, list[Row]]]:
    """A dictionary, and any text of another language, must have readings."""

    def columns(text: Text) -> list[str]:
        needs_readings = bool(text.dictionary or recipe.language)
        return ["text", *["roman"] * needs_readings, *["translation"] * bool(text.translation_weight)]

    return [(text, read_tables(data, text.files, *columns(text))) for text in recipe.text]


def _add_readings(rows: Sequence[Row]) -> None:
    """To the rows of a table that has none, as the starter pack would read them."""
    speller = Speller(Pack.open())
    for row in rows:
        if "roman" not in row:
            clauses = ([Character(each, 0, 0, 1) for each in run] for run in _HAN_RUN.findall(row["text"]))
            read = (speller.words(clause, [None] * len(clause)) for clause in clauses)
            row["roman"] = ", ".join(join_roman(word.roman for word in words) for words in read)


def own_syllables(recipe: Recipe, data: Path) -> Mapping[str, Sequence[str]] | None:
    """Those of the recipe's orthography, unless its language is Hokkien."""
    if not recipe.language:
        return None
    orthography = Sources(recipe, data).orthography(recipe.language)
    if not (orthography.han and orthography.syllables):
        raise TrainingError(
            f"{recipe.language}: a ctc stage needs an orthography with Han characters and [syllables]"
        )
    return orthography.syllables


def build_text_models(recipe: Recipe, data: Path, folder: Path, say: Callable[[str], None]) -> None:
    """Without any Mandarin in the text there is no translator, and a guide favours its own characters."""
    if not (corpora := read_text(recipe, data)):
        starter = Pack.open()
        for role, file in (FILES | (MANDARIN_FILES if recipe.hears_mandarin else {})).items():
            shutil.copyfile(starter.path(role), folder / file)
        return
    _add_readings([row for _, rows in corpora for row in rows])
    vocabulary = Vocabulary(corpora, own_syllables(recipe, data))
    wanted = f"one syllable of {recipe.language or 'Tâi-lô'} for each Han character"
    for (text, rows), (_, clauses) in zip(corpora, vocabulary.corpora, strict=True):
        if not clauses:
            raise TrainingError(f"{text.files}: no row has {wanted}")
        if recipe.language and (unread := [row["roman"] for row in rows if not any(vocabulary.clauses(row))]):
            share = f"{len(unread):,} of {len(rows):,}"
            say(f"{text.files}: leaving out {share} rows without {wanted}: {some(unread)}")
    _write_words(
        vocabulary,
        folder / FILES["lexicon"],
        folder / FILES["language_model"],
        recipe.ngram_order,
        recipe.ngrams,
    )
    parallel = [
        ([(row["text"], row["translation"]) for row in rows if row["translation"]], text.translation_weight)
        for text, rows in corpora
        if text.translation_weight
    ]
    write_guide_table(parallel, vocabulary.characters, folder / FILES["guide_table"])
    if parallel:
        build_translator(parallel, folder / FILES["translator"])
    if parallel and recipe.hears_mandarin:
        _write_mandarin(corpora, folder)


def _write_words(vocabulary: Vocabulary, lexicon: Path, language_model: Path, order: int, most: int) -> None:
    write_lexicon(vocabulary, lexicon)
    tokens = [[tuple(vocabulary.tokens(clause)) for clause in clauses] for _, clauses in vocabulary.corpora]
    pooled = list(dict.fromkeys(clause for clauses in tokens for clause in clauses))
    weights = (text.weight for text, _ in vocabulary.corpora)
    own = [(clauses, weight) for weight, clauses in zip(weights, tokens, strict=True) if weight]
    model = estimate([(pooled, 1), *own], len(vocabulary.character), order, most)
    np.savez_compressed(language_model, allow_pickle=False, **ngram.to_arrays(model))


def _write_mandarin(corpora: Sequence[tuple[Text, list[Row]]], folder: Path) -> None:
    """The same three tables, from the translations. A guide then favours its own characters."""

    def read(rows: Sequence[Row]) -> list[Row]:
        lines = ("".join(row["translation"].split()) for row in rows)
        return [{"text": line, "roman": mandarin.roman(line)} for line in lines]

    translated = [
        (text.model_copy(update={"dictionary": True}), read(rows))
        for text, rows in corpora
        if text.translation_weight
    ]
    vocabulary = Vocabulary(translated, mandarin.SYLLABLES)
    lexicon, language_model, guide_table = (folder / file for file in MANDARIN_FILES.values())
    _write_words(vocabulary, lexicon, language_model, _MANDARIN_ORDER, _MANDARIN_NGRAMS)
    write_guide_table([], vocabulary.characters, guide_table)


def open_decoder(recipe: Recipe, folder: Path) -> Decoder:
    path = {role: folder / file for role, file in FILES.items()}
    return Decoder(path["lexicon"], path["language_model"], path["guide_table"], recipe.weights)
