"""A recipe's language model, and the weights with which a letter model is decoded."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import regex

from jiboo import textfile
from jiboo.letters.decoder import LetterDecoder
from jiboo.letters.language_model import LanguageModel
from jiboo_trainer import arpa, word_models
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.letters.model import LetterModel
from jiboo_trainer.locks import once
from jiboo_trainer.progress import Reporter
from jiboo_trainer.recipe import Recipe
from jiboo_trainer.run import Run
from jiboo_trainer.sampling import spread
from jiboo_trainer.sources import DevSet, Sources
from jiboo_trainer.tables import LARGEST_BYTES, find_files, read_tables

FILE = "language_model.npz"

_VERSION = 1
_SENTENCE_END = regex.compile(r"(?<=\p{Sentence_Terminal})\s+")


def text_files(recipe: Recipe, data: Path) -> list[Path]:
    files = [path for text in recipe.text for path in find_files(data, text.files)]
    if len(files) > 1 and (ready := next(filter(arpa.is_arpa, files), None)):
        raise TrainingError(f"{ready}: is a finished language model, to which no other text can be added")
    return files


def given_arpa(run: Run) -> Path | None:
    return next(filter(arpa.is_arpa, text_files(run.recipe, run.data)), None)


def sentences(files: list[Path]) -> Iterator[str]:
    """A table's `text` column, or else each line."""
    for path in files:
        if path.suffix.lower() in (".tsv", ".csv"):
            yield from (row["text"] for row in read_tables(Path(), str(path), "text"))
        else:
            yield from textfile.read(path, TrainingError, LARGEST_BYTES).text.splitlines()


def language_model(run: Run, sources: Sources, reporter: Reporter) -> Path:
    """An ARPA file as it is, or else from the text and the training transcripts.

    The file is named after all that it is made from, so it follows a change of the text or of dev.
    """
    recipe, files = run.recipe, text_files(run.recipe, run.data)
    assert recipe.language
    orthography, ready = sources.orthography(recipe.language), given_arpa(run)
    transcripts = [each.text for speech in recipe.target_speech for each in sources.utterances(speech)]
    held = [each.text for part in ("dev", "test") for each in sources.held_out(recipe.language, part)]
    stamps = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    made_of = _VERSION, orthography.settings(), recipe.ngram_order, stamps, transcripts, held

    def build(folder: Path) -> None:
        if ready:
            model = word_models.read_arpa(ready, orthography)
        else:
            unseen, lines = set(map(orthography.normalise, held)), [*transcripts, *sentences(files)]
            kept = [
                line
                for line in lines
                if unseen.isdisjoint(map(orthography.normalise, {line, *_SENTENCE_END.split(line)}))
            ]
            if left_out := len(lines) - len(kept):
                reporter.say(f"Leaving {left_out:,} lines out of the language model, as dev or test has them")
            model = word_models.build(kept, orthography, recipe.ngram_order)
        reporter.say(f"The language model is {model}")
        model.save(folder / FILE)

    return once(run.cache / f"words-{hashlib.sha256(ascii(made_of).encode()).hexdigest()[:24]}", build) / FILE


def tuned_decoder(
    recipe: Recipe, model: LetterModel, words: LanguageModel | None, dev: DevSet
) -> LetterDecoder:
    decoder = LetterDecoder(model.alphabet, model.step_ms, words, recipe.letter_weights, dev.orthography)
    if not (words and recipe.tune):
        return decoder
    clips, texts = (spread(each, word_models.MOST_TUNED) for each in (dev.clips, dev.texts))
    return decoder.with_model(words, word_models.tune(decoder, model.listen(clips), texts).weights)
