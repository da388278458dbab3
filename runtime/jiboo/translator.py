"""Hokkien to Mandarin, left to right, by a table of phrases and a Mandarin n-gram model."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
import regex
from numba import njit
from numpy.typing import NDArray

from jiboo import ngram
from jiboo.errors import PackError
from jiboo.glossary import Glossary
from jiboo.ngram import BOUNDARY, START, Ngram, advance

FORMAT_VERSION = 1
CLAUSE = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_TERM = "\U0001d5a7"  # a letter that no alphabet has, which holds the place of a glossary's term
UNKNOWN = BOUNDARY + 1  # the token of every character outside the alphabet; it translates itself
LONGEST_PHRASE = 4  # in source tokens, so that a phrase fits one integer; longer ones measured no better
QUESTION = "嗎"
_BEAM = 6


class Phrases(NamedTuple):
    """One row for each translation of each source phrase. Every single token has a row."""

    key: NDArray[np.int64]  # of the source phrase, sorted
    score: NDArray[np.float32]  # on the scale of the n-gram model's log probabilities
    start: NDArray[np.int32]  # row n's translation is target[start[n] : start[n + 1]]
    target: NDArray[np.int32]
    asks: NDArray[np.bool_]  # as 敢有 does: Mandarin marks such a question at the far end of the clause


class Translator:
    def __init__(self, path: Path) -> None:
        try:
            with path.open("rb") as file, np.load(file) as arrays:
                if arrays["version"] > FORMAT_VERSION:
                    raise PackError(f"{path}: this translator is from a newer release; upgrade Jiboo")
                self._alphabet: list[str] = arrays["alphabet"].tolist()
                self._model = ngram.from_arrays(arrays)
                self._phrases = Phrases(
                    np.cumsum(arrays["key_step"], dtype=np.int64),
                    arrays["score"].astype(np.float32),
                    np.cumsum(np.append(0, arrays["length"]), dtype=np.int32),
                    arrays["target"].astype(np.int32),
                    arrays["asks"],
                )
        except (OSError, EOFError, ValueError, KeyError, BadZipFile) as error:
            raise PackError(f"{path}: cannot be read as a translator ({error})") from error
        self._token = {character: token for token, character in enumerate(self._alphabet)}

    def translate(self, text: str, glossary: Glossary | None = None) -> str:
        """Punctuation, spaces and unknown characters stay as they are. Safe to call from several threads."""
        terms = list(glossary.mandarin(text)) if glossary and _TERM not in text else []
        for start, end, _ in reversed(terms):
            text = text[:start] + _TERM + text[end:]
        text = CLAUSE.sub(lambda clause: self._clause(clause[0]), text)
        first, *between = text.split(_TERM, len(terms))
        return first + "".join(term + after for (*_, term), after in zip(terms, between, strict=True))

    def fluency(self, state: int, parts: Iterable[str]) -> tuple[float, int]:
        """The n-gram model's log probability of more Mandarin, and its state after. A mark ends a clause."""
        total = 0.0
        for part in parts:
            cost, state = advance(
                self._model, state, self._token.get(part, UNKNOWN) if part.isalnum() else BOUNDARY
            )
            total += cost
        return total, state

    def _clause(self, clause: str) -> str:
        source = [BOUNDARY, *(self._token.get(character, UNKNOWN) for character in clause), BOUNDARY]
        rows = _search(self._phrases, self._model, np.array(source, np.int32))
        _, _, start, target, asks = self._phrases
        tokens = [token for row in rows for token in target[start[row] : start[row + 1]].tolist() if token]
        unknown = (character for character in clause if character not in self._token)
        text = "".join(next(unknown) if token == UNKNOWN else self._alphabet[token] for token in tokens)
        if not text:
            return clause
        return text + QUESTION if asks[rows].any() and QUESTION not in text else text


@njit(cache=True, nogil=True)
def phrase_key(tokens: NDArray[np.int32]) -> int:
    key = 0
    for token in tokens:
        key = (key << 16) + token + 1
    return key


@njit(cache=True, nogil=True)
def _search(phrases: Phrases, model: Ngram, source: NDArray[np.int32]) -> list[int]:
    """The rows of the best translation, in order."""
    shape = (len(source) + 1, _BEAM)  # hypotheses, by how many source tokens they cover
    score = np.full(shape, -np.inf)
    state, last_row = np.zeros(shape, np.int64), np.zeros(shape, np.int64)
    parent = np.zeros(shape, np.int64)  # as an index into the flattened hypotheses
    score[0, 0], state[0, 0] = 0, START
    for end in range(1, len(source) + 1):
        for begin in range(max(end - LONGEST_PHRASE, 0), end):
            key = phrase_key(source[begin:end])
            row = np.searchsorted(phrases.key, key)
            while row < len(phrases.key) and phrases.key[row] == key:
                for before in range(_BEAM):
                    total, after = score[begin, before] + phrases.score[row], state[begin, before]
                    for at in range(phrases.start[row], phrases.start[row + 1]):
                        cost, after = advance(model, after, phrases.target[at])
                        total += cost
                    slot = _rival(score[end], state[end], after)
                    if total > score[end, slot]:
                        score[end, slot], state[end, slot] = total, after
                        last_row[end, slot], parent[end, slot] = row, begin * _BEAM + before
                row += 1
    # The closing boundary leads every hypothesis to one state, so only the best is left.
    rows, end, slot = [], len(source), 0
    while end:
        rows.append(last_row[end, slot])
        end, slot = divmod(parent[end, slot], _BEAM)
    return rows[::-1]


@njit(cache=True, nogil=True)
def _rival(scores: NDArray[np.float64], states: NDArray[np.int64], state: int) -> int:
    """The hypothesis that a new one has to beat: the one in the same state, or else the worst."""
    worst = 0
    for slot in range(_BEAM):
        if states[slot] == state:
            return slot
        if scores[slot] < scores[worst]:
            worst = slot
    return worst
