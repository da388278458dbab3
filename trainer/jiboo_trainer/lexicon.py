"""Building the lexicon from text that has both Han characters and their romanisation."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jiboo import syllabary
from jiboo.ctc.lexicon import LONGEST_WORD
from jiboo.hokkien import (
    HAN,
    MANDARIN_ONLY,
    TAILO,
    TONES,
    UNITS,
    Joint,
    Romanisation,
    Sound,
    Syllable,
    parse_roman,
)
from jiboo_trainer.recipe import Text
from jiboo_trainer.tables import Row

_REGIONAL = 0.2  # the chance of a reading that the dictionary lists second
_UNLISTED = 0.03  # and of one that only other text has
_TONE_SLIP = 0.01


class Spelt(NamedTuple):
    character: str
    syllable: Syllable
    joint: Joint
    neutral: bool


def clauses(text: str, roman: str, romanisation: Romanisation = TAILO) -> Iterator[list[Spelt]]:
    """Pair each character with its syllable. A loan word or a misspelling loses its clause."""
    characters, written = HAN.findall(text), parse_roman(roman, romanisation)
    if len(characters) != len(written):
        return
    starts = [at for at, each in enumerate(written) if at == 0 or each.joint is Joint.CLAUSE]
    for start, end in zip(starts, [*starts[1:], len(written)], strict=False):
        clause = [
            Spelt(character, syllable, joint, neutral)
            for character, (joint, syllable, neutral) in zip(
                characters[start:end], written[start:end], strict=True
            )
            if syllable and (syllable.foreign or character not in MANDARIN_ONLY)
        ]
        if len(clause) == end - start:
            yield clause


class Vocabulary:
    """The tokens of some corpora, the readings of each, and the corpora as tokens."""

    def __init__(
        self, corpora: Sequence[tuple[Text, list[Row]]], syllables: Mapping[str, Sequence[str]] | None = None
    ) -> None:
        """`syllables` are those of another language's orthography."""
        self.syllables = syllables
        self.romanisation = syllabary.romanisation(syllables) if syllables else TAILO
        self.corpora = [
            (source, [clause for row in rows for clause in self.clauses(row)]) for source, rows in corpora
        ]
        self.character = [""]  # of each token; the first is the boundary
        self.readings: list[dict[Syllable, float]] = [{}]  # the usual one first
        self._token: dict[tuple[str, Syllable], int] = {}
        self._senses: defaultdict[str, list[int]] = defaultdict(list)  # the commonest first

        listed, unlisted = self._count(dictionary=True), self._count(dictionary=False)
        entries = [row for source, rows in corpora if source.dictionary for row in rows]
        regional = _regional(entries, self.romanisation)
        for (character, syllable), _ in listed.most_common():
            self._add(character, syllable)
        for character, usual, other in regional:
            if token := self._token.get((character, usual)):
                self.readings[token].setdefault(other, _REGIONAL)
                self._token.setdefault((character, other), token)
        for (character, syllable), count in unlisted.most_common():
            if (character, syllable) not in self._token:
                self._admit(character, syllable, count)
        self.characters = sorted(self._senses)

    def clauses(self, row: Row) -> Iterator[list[Spelt]]:
        """In its first reading."""
        return clauses(row["text"], row["roman"].split("/")[0], self.romanisation)

    def _count(self, dictionary: bool) -> Counter[tuple[str, Syllable]]:
        corpora = (clauses for source, clauses in self.corpora if source.dictionary == dictionary)
        return Counter((s.character, s.syllable) for clauses in corpora for clause in clauses for s in clause)

    def _add(self, character: str, syllable: Syllable) -> None:
        self._token[character, syllable] = len(self.character)
        self._senses[character].append(len(self.character))
        self.character.append(character)
        self.readings.append({syllable: 1.0})

    def _admit(self, character: str, syllable: Syllable, count: int) -> None:
        """A reading that no dictionary has joins the most similar one, so that their counts add up."""
        if character not in self._senses:
            self._add(character, syllable)
            return
        token = max(self._senses[character], key=lambda token: _likeness(syllable, self._usual(token)))
        self._token[character, syllable] = token
        if count >= 3 and _likeness(syllable, self._usual(token)) >= 0.5:
            self.readings[token][syllable] = _UNLISTED

    def _usual(self, token: int) -> Syllable:
        return next(iter(self.readings[token]))

    def tokens(self, clause: Sequence[Spelt]) -> list[int]:
        return [self._token[each.character, each.syllable] for each in clause]


def _likeness(a: Syllable, b: Syllable) -> float:
    return SequenceMatcher(None, "".join(map(str, a)), "".join(map(str, b))).ratio()


def _regional(rows: list[Row], romanisation: Romanisation) -> Iterator[tuple[str, Syllable, Syllable]]:
    """(character, usual reading, other reading) wherever the dictionary offers a choice."""
    for row in rows:
        if "/" in row["roman"]:
            usual, *others = (
                [each for clause in clauses(row["text"], roman, romanisation) for each in clause]
                for roman in row["roman"].split("/")
            )
            for other in others:
                if len(other) == len(usual):
                    yield from (
                        (a.character, a.syllable, b.syllable) for a, b in zip(usual, other, strict=True)
                    )


def _sounds(syllable: Syllable, neutral: float) -> Iterator[tuple[Sound, float]]:
    """How a reading is heard in running speech, and how often."""
    spoken = [(syllable, 1.0)]
    if syllable.initial == "j" and not syllable.foreign:  # which many speakers have merged with l
        spoken.append((syllable._replace(initial="l"), _REGIONAL))
    for each, share in spoken:
        yield each.neutral(), share * neutral
        yield each.alone(), share * (1 - neutral) * 0.4
        yield each.in_sandhi(), share * (1 - neutral) * 0.55
        yield each.in_sandhi(before_a=True), share * (1 - neutral) * 0.05


def _word_counts(vocabulary: Vocabulary) -> dict[str, list[list[float]]]:
    """For each word, weighted counts indexed by [neutral][ends the clause]."""
    counts: defaultdict[str, list[list[float]]] = defaultdict(lambda: [[0.0, 0.0], [0.0, 0.0]])
    for token in range(1, len(vocabulary.character)):
        counts[chr(token)][0] = [0.02, 0.02]
    for source, corpus in vocabulary.corpora:
        if source.running and not source.dictionary:
            continue  # newsrooms hyphenate as they please
        weight = 1.0 if source.dictionary else 0.05
        for clause in corpus:
            tokens = "".join(map(chr, vocabulary.tokens(clause)))
            starts = [at for at, each in enumerate(clause) if at == 0 or each.joint is not Joint.HYPHEN]
            for start, end in zip(starts, [*starts[1:], len(clause)], strict=True):
                if end - start <= LONGEST_WORD:
                    # Where a listed word stands says nothing of where it is used.
                    for last in [end == len(clause)] if source.running else [False, True]:
                        counts[tokens[start:end]][clause[start].neutral][last] += weight
    return counts


def write_lexicon(vocabulary: Vocabulary, path: Path) -> None:
    seen: Counter[tuple[int, bool]] = Counter()
    for source, corpus in vocabulary.corpora:
        if source.dictionary:
            for clause in corpus:
                seen.update(zip(vocabulary.tokens(clause), (each.neutral for each in clause), strict=True))

    tones: defaultdict[tuple[int, int], list[float]] = defaultdict(lambda: [0.0] * TONES)
    romans: dict[tuple[int, int], str] = {}
    for token, readings in enumerate(vocabulary.readings):
        neutral = (seen[token, True] + 0.03) / (seen[token, True] + seen[token, False] + 3)
        for syllable, chance in readings.items():
            for sound, share in _sounds(syllable, neutral):
                entry = sound.initial * UNITS + sound.final, token
                romans.setdefault(entry, syllable.marked)
                for tone in sound.tones:
                    tones[entry][tone] += chance * share / len(sound.tones)
    entries = sorted(tones)
    table = np.array([tones[entry] for entry in entries])
    index = {character: number for number, character in enumerate(vocabulary.characters)}

    words = dict(sorted(_word_counts(vocabulary).items()))
    counts = np.array(list(words.values()))
    scores = np.log(counts + 0.02 * counts[:, :, ::-1] + 1e-9) - math.log(counts.sum())
    own: dict[str, Any] = {"syllables": json.dumps(vocabulary.syllables)} if vocabulary.syllables else {}
    np.savez_compressed(
        path,
        **own,
        first=np.searchsorted([sound for sound, _ in entries], np.arange(UNITS * UNITS + 1)).astype(np.int32),
        token=np.array([token for _, token in entries], np.int32),
        character=np.array([index[vocabulary.character[token]] for _, token in entries], np.int32),
        tones=(table + _TONE_SLIP * table.sum(axis=1, keepdims=True)).astype(np.float32),
        romans=np.array([romans[entry] for entry in entries]),
        characters=np.array(vocabulary.characters),
        words=np.frombuffer("\0".join(words).encode("utf-16-le"), np.uint8),
        word_scores=scores.astype(np.float16),
    )
