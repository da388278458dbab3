"""From emissions to timed words. A new guide costs only this step."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jiboo import ngram
from jiboo.ctc.alignment import pause_steps, syllable_frames
from jiboo.ctc.emissions import Emissions
from jiboo.ctc.guidance import Guidance, GuideTable
from jiboo.ctc.lexicon import Lexicon, Spelt
from jiboo.ctc.search import CLAUSE_END, Language, Weights, search
from jiboo.ctc.terms import Terms
from jiboo.features import FRAME_MS
from jiboo.glossary import Glossary
from jiboo.hokkien import PRONOUNS
from jiboo.recogniser import Character, Floats, GuideCue, Hypothesis


class Decoder:
    def __init__(
        self,
        lexicon: Path,
        language_model: Path,
        guide_table: Path,
        weights: Weights,
        glossary: Glossary | None = None,
    ) -> None:
        self.lexicon, self._glossary = Lexicon(lexicon), glossary
        self.terms = Terms(glossary.terms if glossary else (), self.lexicon)
        with np.load(language_model) as arrays:
            self._model = ngram.from_arrays(arrays)
        self._stumbles = np.isin([*self.lexicon.characters, ""], list(PRONOUNS))
        self._guide_path = guide_table
        self.weights = Weights(*map(float, weights))  # one type, so that the search compiles once

    @cached_property
    def _guide_table(self) -> GuideTable:
        return GuideTable(self._guide_path)

    def links(self, emissions: Emissions, start_ms: int = 0, guide: Sequence[GuideCue] = ()) -> NDArray[Any]:
        """The best path, as records of `search.LINK`."""
        steps, characters = len(emissions.units), len(self.lexicon.characters) + 1  # one for any other
        if guide:
            guidance = self._guide_table.guidance(
                guide, start_ms, steps, characters, self.weights.guide_spread
            )
        else:
            guidance = Guidance(np.zeros((steps, 0), np.float32), np.zeros((characters, 0), np.float32))
        language = Language(self.terms.entries, self._model, self.terms.arcs(guide), guidance, self._stumbles)
        return search(emissions.units, emissions.tones, pause_steps(emissions.speech), language, self.weights)

    def decode(self, emissions: Emissions, start_ms: int = 0, guide: Sequence[GuideCue] = ()) -> Hypothesis:
        links = self.links(emissions, start_ms, guide)
        characters = iter(self.characters(links, emissions, start_ms))
        words = []
        for entries in np.split(links["entry"], np.flatnonzero(links["entry"] == CLAUSE_END)):
            clause: list[Spelt] = []
            for entry in entries[entries != CLAUSE_END].tolist():
                spelt = Spelt(next(characters), *self.terms.spelling(entry)[1:])
                clause.append(spelt if spelt.character.text else _longer(clause.pop(), spelt))
            words += self.lexicon.words(clause, self._glossary)
        return Hypothesis(tuple(words))

    def characters(self, links: NDArray[Any], emissions: Emissions, start_ms: int = 0) -> list[Character]:
        spoken = links[links["entry"] != CLAUSE_END]
        frames = syllable_frames(spoken[["initial_step", "final_step"]].tolist(), emissions.speech)
        texts = [self.terms.spelling(entry)[0] for entry in spoken["entry"].tolist()]
        confidences = _confidence(spoken).tolist()
        return [
            Character(text, start_ms + start * FRAME_MS, start_ms + end * FRAME_MS, round(confidence, 2))
            for text, (start, end), confidence in zip(texts, frames, confidences, strict=True)
        ]


def _longer(start: Spelt, syllable: Spelt) -> Spelt:
    """A number or a Latin word with one more of its syllables."""
    confidence = min(start.character.confidence, syllable.character.confidence)
    character = replace(start.character, end_ms=syllable.character.end_ms, confidence=confidence)
    return Spelt(character, 0, f"{start.roman}-{syllable.roman}")


def _confidence(links: NDArray[Any]) -> Floats:
    """The chance that each character is right: a logistic fit on the dev sentences.

    A wrong character also makes the next one a surprise.
    """
    following = np.concatenate([links["sense"][1:], links["sense"][-1:]])
    odds = 5.9 + 0.34 * links["sound"] + 0.38 * links["sense"] + 0.25 * following
    chance: Floats = 1 / (1 + np.exp(-odds))
    return chance
