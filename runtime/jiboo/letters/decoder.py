"""From a letter model's log probabilities to timed words, freely or along a given text."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jiboo.letters.alphabet import ANY, GAP, Alphabet
from jiboo.letters.forced import Path, best_path, force
from jiboo.letters.language_model import LanguageModel
from jiboo.letters.search import Weights, language_of, search
from jiboo.letters.timing import Spelling, timed_words
from jiboo.orthography import Orthography
from jiboo.recogniser import Floats, Hypothesis, Word

__all__ = ["GREEDY", "Aligned", "LetterDecoder", "Weights"]

GREEDY = Weights(beam=1)
_NARROWEST_FOR_TERMS = 16


class Aligned(NamedTuple):
    words: tuple[Word, ...]  # none if the recording is too short to hold the text
    score: float  # the log odds of the text against greedy decoding, for each letter; 0 at best


class LetterDecoder:
    def __init__(
        self,
        alphabet: Sequence[str],
        step_ms: float,
        language_model: LanguageModel | None = None,
        weights: Weights | None = None,
        orthography: Orthography | None = None,
        terms: Iterable[str] = (),
    ) -> None:
        """`terms` are favoured, and written as they are given. Raises ValueError with the cause."""
        if not 1 <= step_ms <= 1000:
            raise ValueError("step_ms must be from 1 to 1000")
        self.alphabet, self.step_ms, self.language_model = Alphabet(alphabet), step_ms, language_model
        self.orthography = orthography or Orthography("und", "und", spaced=GAP in alphabet, lower_case=False)
        spelt = {term: self.units(term) for term in terms}
        self.unreadable_terms = [term for term, units in spelt.items() if ANY in units or not units]
        readable = [term for term, units in spelt.items() if units and ANY not in units]
        self._terms = {_said(words): words for words in map(self._spellings, readable)}
        self._term_lengths = sorted(set(map(len, self._terms)), reverse=True)
        self._language = language_of(self.alphabet, language_model, [spelt[term] for term in readable])
        self.weights = (weights or Weights()).checked()
        if readable:
            self.weights = self.weights._replace(beam=max(self.weights.beam, _NARROWEST_FOR_TERMS))

    def with_model(self, language_model: LanguageModel | None, weights: Weights) -> "LetterDecoder":
        """Another decoder for the same letter model, with no terms."""
        return LetterDecoder(self.alphabet.units, self.step_ms, language_model, weights, self.orthography)

    def text(self, log_probs: Floats) -> str:
        """What `decode` spells, without the cost of timing it."""
        return " ".join(self.alphabet.write(self._letters(self.alphabet.written(log_probs))).split())

    def decode(self, log_probs: Floats, start_ms: int = 0) -> Hypothesis:
        scores = self.alphabet.written(log_probs)
        letters = self._letters(scores)
        path = force(scores, letters)
        assert path, "what was decoded has a path"
        spellings = list(self._with_terms(list(self._divided(letters))))
        return Hypothesis(self._words(scores, letters, path, spellings, start_ms))

    def align(self, log_probs: Floats, text: str, start_ms: int = 0) -> Aligned:
        """Each word keeps the text's own spelling and punctuation, in `Word.text`."""
        scores, spellings = self.alphabet.written(log_probs), self._spellings(text)
        letters = self._units(spellings)
        if not (path := force(scores, letters)):
            return Aligned((), -math.inf)
        spellings = [Spelling([unit for unit in units if unit != GAP], word) for units, word in spellings]
        return Aligned(self._words(scores, letters, path, spellings, start_ms), _score(scores, path))

    def units(self, text: str) -> list[int]:
        return self._units(self._spellings(text))

    def score(self, scores: Floats, units: Sequence[int]) -> float:
        """The score of `align` alone, from what `alphabet.written` and `units` give."""
        return _score(scores, path) if (path := force(scores, units)) else -math.inf

    def _letters(self, scores: Floats) -> list[int]:
        if self.weights.beam > 1:
            return self.alphabet.without_bare_marks(search(scores, self._language, self.weights))
        return self.alphabet.without_bare_marks(best_path(scores)[0].tolist())

    def _divided(self, letters: Sequence[int]) -> Iterator[Spelling]:
        """Into words. A unit of several letters is never cut."""
        units = (self.alphabet.units[letter] for letter in letters if letter != self.alphabet.gap)
        owed = 0
        for word in self.orthography.words(self.alphabet.write(letters)):
            taken, owed = [], owed + len(word)
            while owed > 0:
                taken.append(next(units))
                owed -= len(taken[-1])
            if taken:
                yield Spelling(taken)

    def _with_terms(self, heard: Sequence[Spelling]) -> Iterator[Spelling]:
        """With the glossary's capitals and marks."""
        at, said = 0, _said(heard)
        while at < len(heard):
            found = (self._terms.get(said[at : at + length]) for length in self._term_lengths)
            for word in next(filter(None, found), heard[at : at + 1]):
                yield Spelling(heard[at].letters, word.written)
                at += 1

    def _spellings(self, text: str) -> list[Spelling]:
        """What is not said, such as a dash, goes with the word before it, or else with the first."""
        spellings: list[Spelling] = []
        waiting: list[str] = []
        join = self.orthography.join
        for word in self.orthography.words(text):
            if said := self.orthography.normalise(word):
                spellings.append(Spelling(self.alphabet.split(said), join([*waiting, word])))
                waiting = []
            elif spellings:
                spellings[-1] = spellings[-1]._replace(written=join([spellings[-1].written, word]))
            else:
                waiting.append(word)
        return spellings

    def _units(self, spellings: Sequence[Spelling]) -> list[int]:
        units: list[str] = []
        for before, word in zip(("", *_said(spellings)), spellings, strict=False):
            is_apart = before and GAP in self.orthography.join([before, word.letters[0]])[len(before) :]
            units += [GAP] * bool(is_apart) + list(word.letters)
        return [self.alphabet.number(unit) for unit in units if unit != GAP or self.alphabet.gap != ANY]

    def _words(
        self, scores: Floats, letters: Sequence[int], path: Path, spellings: Sequence[Spelling], start_ms: int
    ) -> tuple[Word, ...]:
        kept = [at for at, letter in enumerate(letters) if letter == ANY or letter != self.alphabet.gap]
        chances = [
            0.0 if letters[at] == ANY else math.exp(min(scores[slice(*path.steps[at]), letters[at]].max(), 0))
            for at in kept
        ]
        marks_ms = start_ms + path.steps[kept] * np.float64(self.step_ms)
        within_ms = start_ms, start_ms + int(len(scores) * self.step_ms)
        return timed_words(spellings, marks_ms, chances, within_ms)


def _score(scores: Floats, path: Path) -> float:
    heard, free = best_path(scores)
    return min(path.log_prob - free.log_prob, 0.0) / max(len(path.steps), len(heard), 1)


def _said(spellings: Iterable[Spelling]) -> tuple[str, ...]:
    return tuple("".join(spelling.letters) for spelling in spellings)
