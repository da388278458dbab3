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
from jiboo.ctc.emissions import Emissions, clarity
from jiboo.ctc.guidance import Guidance, GuideTable
from jiboo.ctc.lexicon import Lexicon, Spelt
from jiboo.ctc.search import CLAUSE_END, Found, Language, Weights, search
from jiboo.ctc.terms import Terms
from jiboo.features import FRAME_MS
from jiboo.glossary import Glossary
from jiboo.hokkien import PRONOUNS
from jiboo.recogniser import Character, Floats, GuideCue, Hypothesis, Word

_FAINT_RIVALS = 0.02  # odds below which it matters little how much lower they are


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
        self.stumbles = np.isin([*self.lexicon.characters, ""], list(PRONOUNS))
        self._guide_path = guide_table
        self.weights = Weights(*map(float, weights))  # one type, so that the search compiles once

    @cached_property
    def _guide_table(self) -> GuideTable:
        return GuideTable(self._guide_path)

    def links(self, emissions: Emissions, start_ms: int = 0, guide: Sequence[GuideCue] = ()) -> NDArray[Any]:
        """The best path, as records of `search.LINK`."""
        return self.best(emissions, start_ms, guide).links

    def best(self, emissions: Emissions, start_ms: int = 0, guide: Sequence[GuideCue] = ()) -> Found:
        steps, characters = len(emissions.units), len(self.lexicon.characters) + 1  # one for any other
        if guide:
            guidance = self._guide_table.guidance(
                guide, start_ms, steps, characters, self.weights.guide_spread
            )
        else:
            guidance = Guidance(np.zeros((steps, 0), np.float32), np.zeros((characters, 0), np.float32))
        language = Language(self.terms.entries, self._model, self.terms.arcs(guide), guidance, self.stumbles)
        return search(emissions.units, emissions.tones, pause_steps(emissions.speech), language, self.weights)

    def decode(self, emissions: Emissions, start_ms: int = 0, guide: Sequence[GuideCue] = ()) -> Hypothesis:
        return Hypothesis(tuple(self.words(self.links(emissions, start_ms, guide), emissions, start_ms)))

    def words(self, links: NDArray[Any], emissions: Emissions, start_ms: int = 0) -> list[Word]:
        characters = iter(self.characters(links, emissions, start_ms))
        words = []
        for entries in np.split(links["entry"], np.flatnonzero(links["entry"] == CLAUSE_END)):
            clause: list[Spelt] = []
            for entry in entries[entries != CLAUSE_END].tolist():
                spelt = Spelt(next(characters), *self.terms.spelling(entry)[1:])
                clause.append(spelt if spelt.character.text else _longer(clause.pop(), spelt))
            words += self.lexicon.words(clause, self._glossary)
        return words

    def characters(self, links: NDArray[Any], emissions: Emissions, start_ms: int = 0) -> list[Character]:
        spoken = links[links["entry"] != CLAUSE_END]
        frames = syllable_frames(spoken[["initial_step", "final_step"]].tolist(), emissions.speech)
        texts = [self.terms.spelling(entry)[0] for entry in spoken["entry"].tolist()]
        confidences = _confidence(evidence(spoken, emissions), self.weights).tolist()
        return [
            Character(text, start_ms + start * FRAME_MS, start_ms + end * FRAME_MS, round(confidence, 2))
            for text, (start, end), confidence in zip(texts, frames, confidences, strict=True)
        ]


def _longer(start: Spelt, syllable: Spelt) -> Spelt:
    """A number or a Latin word with one more of its syllables."""
    confidence = min(start.character.confidence, syllable.character.confidence)
    character = replace(start.character, end_ms=syllable.character.end_ms, confidence=confidence)
    return Spelt(character, 0, f"{start.roman}-{syllable.roman}")


def evidence(links: NDArray[Any], emissions: Emissions) -> Floats:
    """[characters, 6] of what tells whether each is right. A wrong one also makes the next a surprise."""
    sound, sense = links["sound"], links["sense"]
    following = np.concatenate([sense[1:], sense[-1:]])
    span = np.full(
        (2, len(links)), [[sound.sum() / max(len(links), 1)], [clarity(emissions) - 1]], np.float32
    )
    return np.stack([sound, sense, following, *span, np.log1p(links["rivals"] / _FAINT_RIVALS)], axis=1)


def _confidence(evidence: Floats, weights: Weights) -> Floats:
    """The chance that each character is right: a logistic fit on the dev sets."""
    each = (
        weights.sure_sound,
        weights.sure_sense,
        weights.sure_next,
        weights.sure_around,
        weights.sure_clarity,
        weights.sure_rivals,
    )
    chance: Floats = 1 / (1 + np.exp(-weights.sure - evidence @ np.array(each)))
    return chance
