"""From a letter model's log probabilities to timed words, freely or along a given text."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jiboo.letters.alphabet import ANY, GAP, Alphabet
from jiboo.letters.forced import Path, best_path, force
from jiboo.letters.timing import Spelling, timed_words
from jiboo.orthography import Orthography
from jiboo.recogniser import Floats, Hypothesis, Word


class Weights(NamedTuple):
    """The search maximises log P_ctc + alpha log P_lm + beta length, in natural logarithms."""

    beam: int = 64  # 1 is greedy decoding
    alpha: float = 0.5
    beta: float = 1.0  # for each token of the language model


class Aligned(NamedTuple):
    words: tuple[Word, ...]  # none if the recording is too short to hold the text
    score: float  # the log odds of the text against greedy decoding, for each letter; 0 at best


class LetterDecoder:
    def __init__(
        self,
        alphabet: Sequence[str],
        step_ms: float,
        language_model: None = None,
        weights: Weights | None = None,
        orthography: Orthography | None = None,
    ) -> None:
        self.alphabet, self.step_ms, self.weights = Alphabet(alphabet), step_ms, weights or Weights()
        self.orthography = orthography or Orthography("und", "und", spaced=GAP in alphabet, lower_case=False)
        self.language_model = language_model

    def text(self, log_probs: Floats) -> str:
        return self.orthography.join(word.text for word in self.decode(log_probs).words)

    def decode(self, log_probs: Floats, start_ms: int = 0) -> Hypothesis:
        scores = self.alphabet.written(log_probs)
        letters, path = best_path(scores)
        text = "".join(self.alphabet.units[letter] for letter in letters)
        units = iter(self.alphabet.units[letter] for letter in letters if letter != self.alphabet.gap)
        spellings, owed = [], 0
        for word in self.orthography.words(text):
            taken, owed = [], owed + len(word)
            while owed > 0:
                taken.append(next(units))
                owed -= len(taken[-1])
            spellings += [Spelling(taken)] * bool(taken)
        return Hypothesis(self._words(scores, letters.tolist(), path, spellings, start_ms))

    def align(self, log_probs: Floats, text: str, start_ms: int = 0) -> Aligned:
        """Each word keeps the text's own spelling and punctuation, in `Word.text`."""
        scores = self.alphabet.written(log_probs)
        spellings = self._spellings(text)
        said = self.orthography.join("".join(spelling.letters) for spelling in spellings)
        letters = self.alphabet.spell(said if self.alphabet.gap != ANY else said.replace(GAP, ""))
        if not (path := force(scores, letters)):
            return Aligned((), -math.inf)
        heard, free = best_path(scores)
        score = (path.log_prob - free.log_prob) / max(len(letters), len(heard), 1)
        spellings = [Spelling([unit for unit in units if unit != GAP], word) for units, word in spellings]
        return Aligned(self._words(scores, letters, path, spellings, start_ms), min(score, 0.0))

    def _spellings(self, text: str) -> list[Spelling]:
        """What is not said, such as a dash, goes with the word before it, or else with the first."""
        spellings: list[Spelling] = []
        waiting: list[str] = []
        for word in self.orthography.words(text):
            if said := self.orthography.normalise(word):
                spellings.append(Spelling(self.alphabet.split(said), self.orthography.join([*waiting, word])))
                waiting = []
            elif spellings:
                spellings[-1] = Spelling(
                    spellings[-1].letters, self.orthography.join([spellings[-1][1], word])
                )
            else:
                waiting.append(word)
        return spellings

    def _words(
        self, scores: Floats, letters: Sequence[int], path: Path, spellings: Sequence[Spelling], start_ms: int
    ) -> tuple[Word, ...]:
        kept = [at for at, letter in enumerate(letters) if letter == ANY or letter != self.alphabet.gap]
        chances = [
            0.0 if letters[at] == ANY else math.exp(min(scores[slice(*path.steps[at]), letters[at]].max(), 0))
            for at in kept
        ]
        marks_ms = start_ms + path.steps[kept] * np.float64(self.step_ms)
        return timed_words(
            spellings, marks_ms, chances, (start_ms, start_ms + int(len(scores) * self.step_ms))
        )
