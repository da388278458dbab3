"""Hokkien with Mandarin in it. A clause that fits Hokkien badly is decoded as Mandarin too."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel

from jiboo.ctc.decoder import Decoder
from jiboo.ctc.emissions import STEP_MS, Emissions
from jiboo.ctc.search import CLAUSE_END, Found, Weights
from jiboo.glossary import Glossary
from jiboo.hokkien import HAN
from jiboo.once import loaded_once
from jiboo.recogniser import MANDARIN, GuideCue, Hypothesis, Word

TABLES = ("lexicon", "language_model", "guide_table")
MANDARIN_TABLES = tuple(f"mandarin_{role}" for role in TABLES)
_FEWEST = 3  # syllables; fewer could be either language
_GUIDED = 1.2  # more lead for each syllable: a guide is nearer to Mandarin, whatever was spoken


class Clause(NamedTuple):
    links: NDArray[Any]
    first: int  # steps, from the middle of one pause to that of the next
    last: int
    score: float

    def is_doubtful(self, weights: Weights) -> bool:
        """Whether it sounds unlike its words, or makes little sense."""
        fit = self.links["sound"] + self.links["sense"]
        return bool(len(fit) >= _FEWEST and fit.mean() < weights.doubt)


def clauses(found: Found, steps: int) -> Iterator[Clause]:
    links = found.links
    ends = np.flatnonzero(links["entry"] == CLAUSE_END).tolist()
    inner = ((at + 1, int(links["final_step"][at]) + 1, float(links["total"][at])) for at in ends)
    for start, end in pairwise([(0, 0, 0.0), *inner, (len(links), steps, found.score)]):
        yield Clause(links[start[0] : end[0]], start[1], end[1], end[2] - start[2])


class BilingualDecoder(Decoder):
    def __init__(
        self, tables: Sequence[Path], mandarin: Sequence[Path], weights: Weights, glossary: Glossary | None
    ) -> None:
        lexicon, language_model, guide_table = tables
        super().__init__(lexicon, language_model, guide_table, weights, glossary)
        self._mandarin_tables = mandarin

    @loaded_once
    def mandarin(self) -> Decoder:
        lexicon, language_model, guide_table = self._mandarin_tables
        decoder = Decoder(lexicon, language_model, guide_table, self.weights)
        decoder.stumbles[:] = False  # or a run of 我 would be the cheapest account of any sound
        return decoder

    def decode(self, emissions: Emissions, start_ms: int = 0, guide: Sequence[GuideCue] = ()) -> Hypothesis:
        found = self.best(emissions, start_ms, guide)
        spoken = [
            (clause, self._in_mandarin(clause, emissions, start_ms, guide))
            for clause in clauses(found, len(emissions.units))
        ]
        if not any(mandarin for _, mandarin in spoken):
            return Hypothesis(tuple(self.words(found.links, emissions, start_ms)))
        words = list[Word]()
        for is_mandarin, run in groupby(spoken, lambda each: bool(each[1])):
            own = list[Word]()
            for clause, mandarin in run:
                own += mandarin or self._own_words(clause, emissions, start_ms)
            words += _as_mandarin(_respelt(own, guide)) if is_mandarin else own
        return Hypothesis(tuple(words))

    def _in_mandarin(
        self, clause: Clause, emissions: Emissions, start_ms: int, guide: Sequence[GuideCue]
    ) -> list[Word]:
        """No words, unless they explain its sound clearly better."""
        if not clause.is_doubtful(self.weights):
            return []
        part, start_ms = emissions.part(clause.first, clause.last), start_ms + clause.first * STEP_MS
        links, score = self.mandarin.best(part, start_ms, guide)
        syllables = np.count_nonzero(links["entry"] != CLAUSE_END)
        needed = self.weights.switch + (self.weights.mandarin + _GUIDED * bool(guide)) * syllables
        is_better = syllables >= _FEWEST and score - clause.score > needed
        return self.mandarin.words(links, part, start_ms) if is_better else []

    def _own_words(self, clause: Clause, emissions: Emissions, start_ms: int) -> list[Word]:
        """Timed within its own steps, so that it cannot reach into a neighbour's."""
        links = clause.links.copy()
        links["initial_step"] -= clause.first
        links["final_step"] -= clause.first
        part = emissions.part(clause.first, clause.last)
        return self.words(links, part, start_ms + clause.first * STEP_MS) if len(links) else []


def _respelt(words: Sequence[Word], guide: Sequence[GuideCue]) -> Sequence[Word]:
    """Subtitles of Mandarin are nearly verbatim, so between two matches the guide's characters are right."""
    heard = [character.text for word in words for character in word.characters]
    theirs = HAN.findall("".join(cue.text for cue in guide))
    own_at = their_at = 0
    for own, their, size in Indel.opcodes(heard, theirs).as_matching_blocks():
        if own - own_at == their - their_at:
            heard[own_at:own] = theirs[their_at:their]
        own_at, their_at = own + size, their + size
    spelt = iter(heard)
    return [
        replace(word, characters=tuple(replace(each, text=next(spelt)) for each in word.characters))
        for word in words
    ]


def _as_mandarin(words: Sequence[Word]) -> Iterator[Word]:
    """It has no Tâi-lô, and is its own translation."""
    line = GuideCue(words[0].start_ms, words[-1].end_ms, "".join(word.text for word in words))
    return (replace(word, roman="", mandarin=line, language=MANDARIN) for word in words)
