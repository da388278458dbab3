"""A letter model's language model: an n-gram of words that can spell any other word, or one of letters.

The chance of a word is (1 - unseen) P(word | the words before) + unseen P(its spelling). So none is
impossible, and one that the text never had is still written as it was heard.
"""

import io
import zipfile
import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from jiboo import ngram
from jiboo.errors import PackError
from jiboo.letters.prefixes import Tree, prefix_tree
from jiboo.ngram import Ngram

FORMAT_VERSION = 1
ROLE, KIND = "language_model", "letters-ngram"  # in a pack's manifest
WORDS, LETTERS = "words", "letters"
UNKNOWN, FIRST_TOKEN = 1, 2  # after ngram.BOUNDARY, in both vocabularies


@dataclass(frozen=True, eq=False)
class LanguageModel:
    letters: tuple[str, ...]  # from FIRST_TOKEN on; an empty one cannot be written
    spelling: Ngram  # of the letters of one word or, if there is no `sense`, of a whole utterance
    words: tuple[str, ...] = ()  # likewise
    sense: Ngram | None = None
    unseen: float = 1.0  # the share of spoken words that are not among `words`

    @property
    def unit(self) -> str:
        return WORDS if self.sense else LETTERS

    @property
    def order(self) -> int:
        return len(ngram.level_ends(self.sense or self.spelling))

    def __str__(self) -> str:
        grams = len((self.sense or self.spelling).token) - 1
        return (
            f"a {self.order}-gram of {len(self.words or self.letters):,} {self.unit}, with {grams:,} n-grams"
        )

    def shortened(self, order: int) -> Self:
        """Without its longer n-grams."""
        if self.sense:
            return replace(self, sense=ngram.shortened(self.sense, order))
        return replace(self, spelling=ngram.shortened(self.spelling, order))

    def tokens(self, text: str) -> list[int]:
        return [self._tokens.get(letter, UNKNOWN) for letter in text]

    @cached_property
    def _tokens(self) -> dict[str, int]:
        return {letter: token for token, letter in reversed(list(enumerate(self.letters, FIRST_TOKEN)))}

    @cached_property
    def vocabulary(self) -> Tree:
        """Weighed by each word's own chance, which stands in for its chance in context until it ends."""
        unigrams = self.sense.log_prob[1 + FIRST_TOKEN :][: len(self.words)] if self.sense else np.zeros(0)
        return prefix_tree([self.tokens(word) for word in self.words], np.exp(unigrams, dtype=np.float64))

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = {"version": FORMAT_VERSION, "unseen": self.unseen}
        for name, texts, model in (LETTERS, self.letters, self.spelling), (WORDS, self.words, self.sense):
            if model:
                arrays[name] = np.frombuffer("".join(f"{text}\n" for text in texts).encode(), np.uint8)
                arrays |= {f"{name}.{part}": array for part, array in ngram.to_arrays(model).items()}
        np.savez_compressed(file := io.BytesIO(), **arrays)
        return file.getvalue()

    def save(self, path: Path) -> None:
        path.write_bytes(self.to_bytes())

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with np.load(path) as arrays:
                if arrays["version"] > FORMAT_VERSION:
                    raise PackError(f"{path}: is from a newer release; upgrade Jiboo to use it")
                letters, spelling = _stored(arrays, LETTERS)
                words, sense = _stored(arrays, WORDS) if WORDS in arrays else ((), None)
                if not 0 < (unseen := float(arrays["unseen"])) <= 1:
                    raise ValueError("its share of unseen words is no share")
                return cls(letters, spelling, words, sense, unseen)
        except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
            raise PackError(f"{path}: is no language model for a letter model ({error})") from error


def _stored(arrays: Any, name: str) -> tuple[tuple[str, ...], Ngram]:
    texts = tuple(arrays[name].tobytes().decode().split("\n")[:-1])
    parts: dict[str, NDArray[Any]] = {
        key.removeprefix(f"{name}."): arrays[key] for key in arrays if key.startswith(f"{name}.")
    }
    ngram.check(model := ngram.from_arrays(parts), FIRST_TOKEN + len(texts))
    return texts, model
