"""Language models for a letter model: built from text or read from ARPA, and weighed against the sound."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import regex

from jiboo import textfile
from jiboo.letters.alphabet import GAP
from jiboo.letters.decoder import LetterDecoder, Weights
from jiboo.letters.language_model import FIRST_TOKEN, LETTERS, WORDS, LanguageModel
from jiboo.ngram import Ngram
from jiboo.orthography import Orthography
from jiboo.recogniser import Floats
from jiboo_trainer import arpa
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.evaluation.spelt import percents, text_errors
from jiboo_trainer.kneser_ney import estimate
from jiboo_trainer.sampling import spread
from jiboo_trainer.tables import LARGEST_BYTES, read_tables

MOST_NGRAMS = 5_000_000
MOST_TOKENS = 30_000_000
LONGEST_ORDER = 10
LONGEST_WORD = 100  # letters; a longer one is an accident of the text
ARPA_UNSEEN = 0.05  # an ARPA file does not say how much of speech its words leave out
MOST_TUNED = 200  # utterances

_SPELLING_ORDER, _SPELLING_WORDS, _SPELLING_NGRAMS = 5, 200_000, 500_000
_GAP_NAMES = ("<space>", "<sp>", "▁", "|", "_")  # in an ARPA file of letters
_SENTENCE_END = regex.compile(r"(?<=\p{Sentence_Terminal})\s+")
_TUNING_BEAM = 24
_STEPS = {"alpha": 0.2, "beta": 1.0, "gamma": 0.5}


def build(
    lines: Iterable[str], orthography: Orthography, order: int = 5, unit: str | None = None
) -> LanguageModel:
    """`unit` is "words", or "letters", which is the default for a language without spaces."""
    unit = unit or (WORDS if orthography.spaced else LETTERS)
    if unit not in (WORDS, LETTERS) or not 1 <= order <= LONGEST_ORDER:
        raise TrainingError(f"a language model is of words or letters, with an order of 1 to {LONGEST_ORDER}")
    if unit == WORDS and not orthography.spaced:
        raise TrainingError(f"{orthography.name} has no spaces, so its language model must be of letters")
    # Many speakers read one prompt, which makes it no likelier.
    texts = list(dict.fromkeys(filter(None, map(orthography.normalise, lines))))
    if not texts:
        raise TrainingError("there is no text to build a language model from")
    if unit == LETTERS:
        letters = tuple(sorted({letter for text in texts for letter in text}))
        _refuse_over(sum(map(len, texts)), unit)
        return LanguageModel(letters, _estimated(texts, letters, order, MOST_NGRAMS))
    counts = Counter(word for text in texts for word in text.split())
    _refuse_over(counts.total(), unit)
    words = tuple(word for word, _ in counts.most_common())
    unseen = sum(count == 1 for count in counts.values()) / counts.total()  # Good and Turing's estimate
    sense = _estimated(map(str.split, texts), words, order, MOST_NGRAMS)
    return _of_words(words, sense, min(max(unseen, 0.01), 0.9))


def _refuse_over(count: int, unit: str) -> None:
    if count > MOST_TOKENS:
        raise TrainingError(
            f"the text has over {MOST_TOKENS:,} {unit}; build its model with KenLM, and give the ARPA file"
        )


def from_files(
    files: Sequence[Path],
    orthography: Orthography,
    order: int = 5,
    unit: str | None = None,
    held_out: Iterable[str] = (),
    transcripts: Iterable[str] = (),
) -> tuple[LanguageModel, int]:
    """From one ARPA file or from text, with the number of lines left out for having a held-out sentence."""
    if ready := sole_arpa(files):
        return read_arpa(ready, orthography), 0
    lines = kept = [*transcripts, *sentences(files)]
    if unseen := set(map(orthography.normalise, held_out)) - {""}:
        parts = ({line, *_SENTENCE_END.split(line)} for line in lines)
        kept = list(compress(lines, (unseen.isdisjoint(map(orthography.normalise, each)) for each in parts)))
    return build(kept, orthography, order, unit), len(lines) - len(kept)


def sole_arpa(files: Sequence[Path]) -> Path | None:
    if (ready := next(filter(arpa.is_arpa, files), None)) and len(files) > 1:
        raise TrainingError(f"{ready}: is a finished language model, to which no other text can be added")
    return ready


def sentences(files: Iterable[Path]) -> Iterator[str]:
    """A table's `text` column, or else each line."""
    for path in files:
        if path.suffix.lower() in (".tsv", ".csv"):
            yield from (row["text"] for row in read_tables(Path(), str(path), "text"))
        else:
            yield from textfile.read(path, TrainingError, LARGEST_BYTES).text.splitlines()


def read_arpa(path: Path, orthography: Orthography) -> LanguageModel:
    """One whose tokens are all single letters is a model of letters."""
    tokens, model = arpa.read(path)
    if all(len(token) == 1 or token in _GAP_NAMES for token in tokens):
        gap = next((name for name in _GAP_NAMES if name in tokens), None)
        cased = (
            token.lower() if orthography.lower_case and token.lower() not in tokens else token
            for token in tokens
        )
        return LanguageModel(tuple(GAP if token == gap else token for token in cased), model)
    if not orthography.spaced:
        raise TrainingError(f"{path}: is of words, but {orthography.name} has no spaces; give one of letters")
    return _of_words(tuple(map(orthography.normalise, tokens)), model, ARPA_UNSEEN)


def _of_words(words: tuple[str, ...], sense: Ngram, unseen: float) -> LanguageModel:
    """An unseen word is spelt more like a rare word than a common one, so each word counts once."""
    words = tuple(word if GAP not in word and len(word) <= LONGEST_WORD else "" for word in words)
    letters = tuple(sorted({letter for word in words for letter in word}))
    spelt = spread(list(filter(None, words)), _SPELLING_WORDS)
    return LanguageModel(
        letters, _estimated(spelt, letters, _SPELLING_ORDER, _SPELLING_NGRAMS), words, sense, unseen
    )


def _estimated(texts: Iterable[Sequence[str]], vocabulary: Sequence[str], order: int, most: int) -> Ngram:
    tokens = {each: token for token, each in enumerate(vocabulary, FIRST_TOKEN)}
    clauses = ([tokens[each] for each in text] for text in texts)
    return estimate([(clauses, 1.0)], FIRST_TOKEN + len(vocabulary), order, most)


def unspellable(model: LanguageModel, decoder: LetterDecoder) -> float:
    """The share of the model's words or letters, by their chance, that the letter model cannot write."""
    known, texts = set("".join(decoder.alphabet.units)), model.words or model.letters
    chances = np.exp((model.sense or model.spelling).log_prob[1 + FIRST_TOKEN :][: len(texts)], dtype=float)
    return float(np.average([not text or not known.issuperset(text) for text in texts], weights=chances))


class Tuned(NamedTuple):
    weights: Weights
    percents: dict[str, float]  # the errors that they leave, by measure

    @property
    def cost(self) -> float:
        """Words alone are too few to steer by, and characters alone undervalue a word that is put right."""
        return self.percents["characters"] + self.percents.get("words", 0) / 2


def tune(decoder: LetterDecoder, emissions: Sequence[Floats], texts: Sequence[str]) -> Tuned:
    """The weights for the decoder's language model that do best on dev, which that model must not have seen.

    It moves from the best of a few starts for as long as a step, and then half a step, does better.
    """
    dev, model = spread(list(zip(emissions, texts, strict=True)), MOST_TUNED), decoder.language_model

    @cache
    def tried(weights: Weights) -> Tuned:
        trial = decoder.with_model(model, weights)
        errors = [text_errors(decoder.orthography, text, trial.text(log_probs)) for log_probs, text in dev]
        return Tuned(weights, percents(errors))

    if not model:
        return tried(decoder.weights)
    # What a letter costs by the language model is paid back by this weight, so the two move together.
    refund = "gamma" if model.unit == WORDS else "beta"
    given = decoder.weights._replace(beam=min(decoder.weights.beam, _TUNING_BEAM))
    unused = given._replace(alpha=0.0, beta=0.0, gamma=0.0)
    starts = [given, unused, *(_moved(unused, {"alpha": each, refund: 2 * each}) for each in (0.3, 0.7))]
    moves = [{name: step} for name, step in _STEPS.items() if name != "gamma" or model.unit == WORDS]
    moves.append({"alpha": _STEPS["alpha"], refund: 2 * _STEPS["alpha"]})
    best = min(map(tried, starts), key=lambda each: each.cost)
    for size in 1.0, 0.5:
        before = None
        while best != before:
            before = best
            for move in moves:
                near = (_moved(best.weights, move, sign * size) for sign in (1, -1))
                best = min([best, *map(tried, near)], key=lambda each: each.cost)
    return tried(best.weights._replace(beam=decoder.weights.beam))


def _moved(weights: Weights, move: dict[str, float], times: float = 1.0) -> Weights:
    moved: dict[str, Any] = weights._asdict() | {
        name: round(getattr(weights, name) + times * by, 2) for name, by in move.items()
    }
    return Weights(**moved)._replace(alpha=max(moved["alpha"], 0.0))
