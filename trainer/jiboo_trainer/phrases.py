"""The translator's file: phrases cut from aligned sentences and scored, and a Mandarin n-gram model."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import compress, groupby, islice, pairwise
from operator import mul
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import regex
from numba import njit
from numpy.typing import NDArray

from jiboo import ngram
from jiboo.errors import JibooError
from jiboo.ngram import Ngram
from jiboo.translator import CLAUSE, FORMAT_VERSION, LONGEST_PHRASE, QUESTION, phrase_key
from jiboo_trainer import kneser_ney
from jiboo_trainer.alignment import NULL, Table, align

Corpus = tuple[Sequence[tuple[str, str]], float]
Phrase = tuple[str, str]  # Hokkien and Mandarin
Lexicon = defaultdict[str, dict[str, float]]

_EDGE, _UNKNOWN = "|", "?"  # how tokens BOUNDARY and UNKNOWN are spelt; no clause contains either
_USABLE = regex.compile(r"\p{Han}{1,60}")
_QUESTION_TAGS = "無未袂毋否乎"  # these end a Hokkien question, and so translate the particle in place
_LONGEST_TRANSLATION = LONGEST_PHRASE + 2
_SLACK = 2  # unlinked characters that a translation may take in on each side
_CHOICES = 8  # translations kept for a phrase
_MOST_LONGER_PHRASES = 250_000
_ORDER, _MOST_NGRAMS = 4, 200_000
_UNTRANSLATED = -12.0  # about the score of a character that was never seen, as its own translation
_RAREST_WORD = 1e-4  # the floor of a character's translation probability


class _Features(NamedTuple):
    forward: float  # log P(Mandarin | Hokkien)
    backward: float
    forward_by_character: float
    backward_by_character: float
    evidence: float  # falls below zero as the count shrinks
    weak: float  # seen less than twice in the most trusted corpus, or the equivalent
    length: float
    shared: float  # characters that are on both sides
    dropped: float
    phrase: float = 1


# Tuned for character error rate, with the n-gram model's weight at 1.
_WEIGHTS = _Features(1.1, 0.65, 0.33, 0.25, 0.75, -2.2, 1.65, -0.3, -0.8, -1.4)


class PhraseTable(NamedTuple):
    """A translator in a form that can be changed. An alphabet only grows, so tokens keep their numbers."""

    alphabet: list[str]
    scores: dict[Phrase, float]
    questions: set[Phrase]
    model: Ngram

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            alphabet, keys = arrays["alphabet"].tolist(), np.cumsum(arrays["key_step"], dtype=np.int64)
            digits = keys[:, None] >> 16 * np.arange(LONGEST_PHRASE)[::-1] & 0xFFFF
            sources = map("".join, np.array(["", *alphabet], object)[digits].tolist())
            text = "".join(np.array(alphabet)[arrays["target"]].tolist())
            edges = [0, *np.cumsum(arrays["length"], dtype=np.int64).tolist()]
            phrases = list(zip(sources, (text[a:b] for a, b in pairwise(edges)), strict=True))
            scores = dict(zip(phrases, arrays["score"].tolist(), strict=True))
            return cls(alphabet, scores, set(compress(phrases, arrays["asks"])), ngram.from_arrays(arrays))

    def save(self, path: Path) -> None:
        token = {character: number for number, character in enumerate(self.alphabet)}
        key = cache(lambda source: phrase_key(np.array([token[each] for each in source], np.int32)))
        rows = sorted(
            (key(source), score, target, (source, target) in self.questions)
            for (source, target), score in self.scores.items()
        )
        keys, scores, targets, asks = zip(*rows, strict=True)
        arrays: dict[str, Any] = {
            "version": FORMAT_VERSION,
            "alphabet": self.alphabet,
            "key_step": np.diff(keys, prepend=0),
            "score": np.array(scores, np.float16),
            "length": np.array([len(target) for target in targets], np.uint8),
            "target": np.array([token[each] for each in "".join(targets)], np.uint16),
            "asks": asks,
            **ngram.to_arrays(self.model),
        }
        with path.open("wb") as file:
            np.savez_compressed(file, **arrays)

    def adding(self, scores: Iterable[tuple[Phrase, float]]) -> Self:
        """A phrase that it has already gains from the second opinion."""
        merged = dict(self.scores)
        for phrase, score in scores:
            merged[phrase] = float(np.logaddexp(score, merged[phrase])) if phrase in merged else score
        return self._replace(scores=merged)

    def inverted(self) -> Iterator[tuple[Phrase, float]]:
        """Its phrases from the other language, where the reward for length is for the new target's."""
        for (source, target), score in self.scores.items():
            if 0 < len(target) <= LONGEST_PHRASE:
                yield (target, source), score + _WEIGHTS.length * (len(source) - len(target))

    def learning(self, texts: Iterable[str], share: float) -> Self:
        """With that `share` of its n-gram model taken from more text in the language that it writes."""
        clauses = list(dict.fromkeys(filter(_USABLE.fullmatch, map(_bare, texts))))
        grown = self.knowing("".join(clauses))
        token = {character: number for number, character in enumerate(grown.alphabet)}
        encoded = [[token[character] for character in clause] for clause in clauses]
        return grown._mixed(encoded, share)

    def knowing(self, characters: Iterable[str]) -> Self:
        """Each character that is new to it translates as itself."""
        if not (new := sorted({*characters} - {*self.alphabet})):
            return self
        grown = self._replace(alphabet=[*self.alphabet, *new])._mixed([], 1e-3)
        return grown.adding(((character, character), _UNTRANSLATED) for character in new)

    def _mixed(self, clauses: Sequence[Sequence[int]], share: float) -> Self:
        most = len(self.model.token) + _MOST_NGRAMS
        own = kneser_ney.estimate([(clauses, 1)], len(self.alphabet), _ORDER, _MOST_NGRAMS)
        return self._replace(model=kneser_ney.interpolated([(self.model, 1 - share), (own, share)], most))


def build_translator(corpora: Sequence[Corpus], path: Path) -> None:
    learn_phrases(corpora).save(path)


def learn_phrases(corpora: Sequence[Corpus]) -> PhraseTable:
    """Train on (Hokkien, Mandarin) pairs. Only the ratios of the corpora's weights matter."""
    joined = _joined(source for pairs, _ in corpora for source, _ in pairs)
    corpora = [(usable(pairs), weight / max(weight for _, weight in corpora)) for pairs, weight in corpora]
    pairs = [pair for corpus, _ in corpora for pair in corpus]
    weights = [weight for corpus, weight in corpora for _ in corpus]
    if not pairs:
        raise JibooError("the translator needs sentence pairs in Han characters, and the corpora have none")
    alphabet = [_EDGE, _UNKNOWN, *sorted({character for pair in pairs for character in "".join(pair)})]
    token = {character: number for number, character in enumerate(alphabet)}

    def encode(text: str) -> list[int]:
        return [token[character] for character in text]

    alignment = align([(encode(source), encode(target)) for source, target in pairs], weights)
    counts, questions = _count(pairs, weights, alignment.links, joined)
    for character in alphabet:
        counts[character, character] += 0.02  # so that any text has some translation
    lexicons = _lexicon(alignment.forward, alphabet), _lexicon(alignment.backward, alphabet)
    clauses = [([encode(target) for _, target in corpus], weight) for corpus, weight in corpora if corpus]
    model = kneser_ney.estimate(clauses, len(alphabet), _ORDER, _MOST_NGRAMS)
    return PhraseTable(alphabet, dict(_best(_features(counts, *lexicons))), questions, model)


def _bare(text: str) -> str:
    return "".join(CLAUSE.findall(text))


def usable(pairs: Sequence[tuple[str, str]]) -> list[Phrase]:
    """Distinct pairs, without punctuation because speech has none.

    A translation far longer than its source is an explanation, which no subtitle should imitate.
    """
    bare = ((_bare(source), _bare(target)) for source, target in pairs)
    return [
        (source, target)
        for source, target in dict.fromkeys(bare)
        if _USABLE.fullmatch(source) and _USABLE.fullmatch(target) and len(target) <= 1.5 * len(source) + 2
    ]


def _joined(texts: Iterable[str]) -> set[str]:
    """Pairs of characters that texts with spaces between their words seldom part.

    A phrase cut inside a word misleads: 阮阿 as 我祖 would turn 阮阿母, my mother, into a grandmother.
    """
    votes: Counter[str] = Counter()
    for text in texts:
        if len(words := text.split()) > 2:
            votes.update(a + b for word in words for a, b in pairwise(word))
            votes.subtract(2 * [before[-1] + after[0] for before, after in pairwise(words)])
    return {pair for pair, lead in votes.items() if lead > 0}


def _count(
    pairs: Sequence[Phrase], weights: Sequence[float], links: Sequence[NDArray[np.bool_]], joined: set[str]
) -> tuple[defaultdict[Phrase, float], set[Phrase]]:
    """Weighted counts of phrases, and those that mostly come with a question particle further on."""
    counts: defaultdict[Phrase, float] = defaultdict(float)
    asking: defaultdict[Phrase, float] = defaultdict(float)
    for (source, target), weight, inner in zip(pairs, weights, links, strict=True):
        asks = target[-1] == QUESTION and len(target) > 1 and source[-1] not in _QUESTION_TAGS
        if asks:  # or it would cling to whichever word happens to come last
            target, inner = target[:-1], inner[:, :-1]
        source, target = _EDGE + source + _EDGE, _EDGE + target + _EDGE
        linked = np.zeros((len(source), len(target)), np.bool_)
        linked[1:-1, 1:-1] = inner
        linked[0, 0] = linked[-1, -1] = True
        in_word = [source[at - 1 : at + 1] in joined for at in range(len(source) + 1)]
        for begin, end, low, high, share in _spans(linked):
            if end - begin > 1 and (in_word[begin] or in_word[end]):
                continue
            phrase = source[begin:end], target[low:high]
            if phrase[0] == _EDGE:
                continue
            counts[phrase] += weight * share
            if asks:
                asking[phrase] += weight * share
    return counts, {phrase for phrase, count in asking.items() if count > counts[phrase] / 2 + 1}


@njit(cache=True)
def _spans(linked: NDArray[np.bool_]) -> list[tuple[int, int, int, int, float]]:
    """Source and target ranges that link only to each other, and each one's share of its source range."""
    rows, columns = linked.shape
    per_column = linked.sum(axis=0)
    spans = []
    for begin in range(rows):
        low, high, inside = columns, 0, 0
        for end in range(begin + 1, min(begin + LONGEST_PHRASE, rows) + 1):
            for column in range(columns):
                if linked[end - 1, column]:
                    low, high, inside = min(low, column), max(high, column + 1), inside + 1
            if not inside:
                if end - begin <= _SLACK:
                    spans.append((begin, end, 0, 0, 1.0))
            elif per_column[low:high].sum() == inside:
                left = right = 0
                while left < min(_SLACK, low) and not per_column[low - left - 1]:
                    left += 1
                while right < min(_SLACK, columns - high) and not per_column[high + right]:
                    right += 1
                for first in range(low - left, low + 1):
                    for last in range(high, min(high + right, first + _LONGEST_TRANSLATION) + 1):
                        spans.append((begin, end, first, last, 1 / ((left + 1) * (right + 1))))
    return spans


def _lexicon(table: Table, alphabet: list[str]) -> Lexicon:
    """For each character, its log probability given each character of the other language, or "" for none."""
    lexicon: Lexicon = defaultdict(dict)
    likely = (table.probability > _RAREST_WORD) & (table.target != NULL)
    for source, target, probability in zip(*(column[likely].tolist() for column in table), strict=True):
        lexicon[alphabet[target]]["" if source == NULL else alphabet[source]] = math.log(probability)
    return lexicon


def _by_character(text: str, given: str, lexicon: Lexicon) -> float:
    floor, causes = math.log(_RAREST_WORD), ("", *given)
    return sum(max([lexicon[made].get(cause, floor) for cause in causes]) for made in text.strip(_EDGE))


def _features(
    counts: dict[Phrase, float], forward: Lexicon, backward: Lexicon
) -> Iterator[tuple[Phrase, _Features]]:
    """The features of the phrases that are worth their space."""
    sources: defaultdict[str, float] = defaultdict(float)
    targets: defaultdict[str, float] = defaultdict(float)
    for (source, target), count in counts.items():
        sources[source] += count
        targets[target] += count
    single = [phrase for phrase in counts if len(phrase[0]) == 1]
    longer = sorted((phrase for phrase in counts if len(phrase[0]) > 1), key=lambda phrase: -counts[phrase])
    for source, target in single + longer[:_MOST_LONGER_PHRASES]:
        count = counts[source, target]
        yield (
            (source, target),
            _Features(
                forward=math.log(count / sources[source]),
                backward=math.log(count / targets[target]),
                forward_by_character=_by_character(target, source, forward),
                backward_by_character=_by_character(source, target, backward),
                evidence=math.log(count / (count + 1)),
                weak=count < 1.1,
                length=len(target),
                shared=sum(character in source for character in target),
                dropped=not target.strip(_EDGE) and source != _EDGE,
            ),
        )


def _best(phrases: Iterable[tuple[Phrase, _Features]]) -> Iterator[tuple[Phrase, float]]:
    scored = [(phrase, sum(map(mul, features, _WEIGHTS))) for phrase, features in phrases]
    scored.sort(key=lambda entry: (entry[0][0], -entry[1]))
    for _, choices in groupby(scored, key=lambda entry: entry[0][0]):
        yield from islice(choices, _CHOICES)
