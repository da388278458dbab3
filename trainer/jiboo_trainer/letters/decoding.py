"""A recipe's language model, and the weights with which a letter model is decoded."""

import hashlib
from pathlib import Path

from jiboo.letters.decoder import LetterDecoder
from jiboo.letters.language_model import LanguageModel
from jiboo_trainer import word_models
from jiboo_trainer.letters.model import LetterModel
from jiboo_trainer.locks import once
from jiboo_trainer.progress import Reporter
from jiboo_trainer.recipe import Recipe
from jiboo_trainer.run import Run
from jiboo_trainer.sampling import spread
from jiboo_trainer.sources import DevSet, Sources
from jiboo_trainer.tables import find_files

FILE = "language_model.npz"

_VERSION = 1


def text_files(run: Run) -> list[Path]:
    return [path for text in run.recipe.text for path in find_files(run.data, text.files)]


def given_arpa(run: Run) -> Path | None:
    return word_models.sole_arpa(text_files(run))


def language_model(run: Run, sources: Sources, reporter: Reporter) -> Path:
    """An ARPA file as it is, or else from the text and the training transcripts.

    The file is named after all that it is made from, so it follows a change of the text or of dev.
    """
    recipe, files = run.recipe, text_files(run)
    assert recipe.language
    orthography, shape = sources.orthography(recipe.language), (recipe.ngram_order, recipe.ngram_unit)
    transcripts = [each.text for speech in recipe.target_speech for each in sources.utterances(speech)]
    held = [each.text for part in ("dev", "test") for each in sources.held_out(recipe.language, part)]
    stamps = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    made_of = _VERSION, orthography.settings(), shape, stamps, transcripts, held

    def build(folder: Path) -> None:
        model, left_out = word_models.from_files(files, orthography, *shape, held, transcripts)
        if left_out:
            reporter.say(f"Leaving {left_out:,} lines out of the language model, as dev or test has them")
        reporter.say(f"The language model is {model}")
        model.save(folder / FILE)

    return once(run.cache / f"words-{hashlib.sha256(ascii(made_of).encode()).hexdigest()[:24]}", build) / FILE


def tuned_decoder(
    recipe: Recipe, model: LetterModel, words: LanguageModel | None, dev: DevSet
) -> LetterDecoder:
    decoder = LetterDecoder(model.alphabet, model.step_ms, words, recipe.letter_weights, dev.orthography)
    if not (words and recipe.tune):
        return decoder
    clips, texts = spread(dev.clips, word_models.MOST_TUNED), spread(dev.texts, word_models.MOST_TUNED)
    return decoder.with_model(words, word_models.tune(decoder, model.listen(clips), texts).weights)
