"""Hokkien with Mandarin in it. A passage that fits Hokkien badly is decoded as Mandarin too."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel

from jiboo.ctc.decoder import Decoder
from jiboo.ctc.emissions import Emissions
from jiboo.ctc.search import CLAUSE_END, Found, Weights
from jiboo.glossary import Glossary
from jiboo.hokkien import HAN
from jiboo.once import loaded_once
from jiboo.recogniser import MANDARIN, GuideCue, Hypothesis, Word

TABLES = ("lexicon", "language_model", "guide_table")
MANDARIN_TABLES = tuple(f"mandarin_{role}" for role in TABLES)
_FEWEST = 3  # syllables; fewer could be either language
_GUIDED = 1.2  # more lead for each syllable: a guide is nearer to Mandarin, whatever was spoken


class Passage(NamedTuple):
    """From one pause that both decodings take for the end of a clause to the next."""

    hokkien: NDArray[Any]  # links
    mandarin: NDArray[Any]
    lead: float  # of the Mandarin's score

    def is_mandarin(self, weights: Weights, is_guided: bool) -> bool:
        syllables = np.count_nonzero(self.mandarin["entry"] != CLAUSE_END)
        each = weights.mandarin + _GUIDED * is_guided
        return bool(syllables >= _FEWEST and self.lead > weights.switch + each * syllables)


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
        return Decoder(lexicon, language_model, guide_table, self.weights)

    def decode(self, emissions: Emissions, start_ms: int = 0, guide: Sequence[GuideCue] = ()) -> Hypothesis:
        found = self.best(emissions, start_ms, guide)
        if not is_doubtful(found.links, self.weights):
            return Hypothesis(tuple(self.words(found.links, emissions, start_ms)))
        both = list(passages(found, self.mandarin.best(emissions, start_ms, guide)))
        if not any(chosen := [each.is_mandarin(self.weights, bool(guide)) for each in both]):
            return Hypothesis(tuple(self.words(found.links, emissions, start_ms)))
        words = list[Word]()
        for passage, is_mandarin in zip(both, chosen, strict=True):
            if is_mandarin:
                words += _as_mandarin(
                    _respelt(self.mandarin.words(passage.mandarin, emissions, start_ms), guide)
                )
            else:
                words += self.words(passage.hokkien, emissions, start_ms)
        return Hypothesis(tuple(words))


def is_doubtful(links: NDArray[Any], weights: Weights) -> bool:
    """Whether any clause sounds unlike its words, or makes little sense."""
    clauses = np.split(links, np.flatnonzero(links["entry"] == CLAUSE_END) + 1)
    fits = (clause["sound"] + clause["sense"] for clause in clauses if len(clause) >= _FEWEST)
    return any(fit.mean() < weights.doubt for fit in fits)


def passages(hokkien: Found, mandarin: Found) -> Iterator[Passage]:
    ends = [
        {int(links["final_step"][at]): at + 1 for at in np.flatnonzero(links["entry"] == CLAUSE_END).tolist()}
        for links in (hokkien.links, mandarin.links)
    ]
    edges = [(0, 0, 0.0)]
    for step in sorted(ends[0].keys() & ends[1].keys()):
        one, other = ends[0][step], ends[1][step]
        edges.append(
            (one, other, float(mandarin.links["total"][other - 1] - hokkien.links["total"][one - 1]))
        )
    edges.append((len(hokkien.links), len(mandarin.links), mandarin.score - hokkien.score))
    for start, end in pairwise(edges):
        yield Passage(hokkien.links[start[0] : end[0]], mandarin.links[start[1] : end[1]], end[2] - start[2])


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
