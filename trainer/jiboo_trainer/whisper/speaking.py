"""A line as audio: which frame of the bank is heard at each moment."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from jiboo.hokkien import UNITS, Sound
from jiboo_trainer.whisper.accents import variants
from jiboo_trainer.whisper.lines import PAUSE_FRAMES, SYLLABLE_FRAMES, Line
from jiboo_trainer.whisper.syllables import Stock, Syllables

_HESITATION = 0.04  # the chance of a pause before any syllable, which must not end the text


class Spoken(NamedTuple):
    position: NDArray[np.float64]  # [frames] in the bank, whose first frame is silent
    syllables: NDArray[np.float64]  # [syllables, 2] the frames at which each starts and ends


class Speaker:
    """`perturbation` is the chance that a syllable is said in another accent, where there is one."""

    def __init__(self, stock: Stock, perturbation: float) -> None:
        self._stock, self._perturbation = stock, perturbation

    def speak(self, line: Line, pace: float, rng: Generator) -> Spoken:
        """`pace` is how many times longer than usual it takes."""
        return self._replay(line, pace, rng) if line.clip else self._splice(line, pace, rng)

    def _splice(self, line: Line, pace: float, rng: Generator) -> Spoken:
        source, position, edges = int(rng.integers(self._stock.sources)), list[float](), []
        for clause in line.readings[int(rng.integers(len(line.readings)))]:
            if position:
                position += [0.0] * int(PAUSE_FRAMES * pace * rng.uniform(0.3, 2))
            sounds = [self._accented(sound, rng) or sound for sound in clause]
            syllables = np.concatenate(self._stock.speak(sounds, source, rng))
            natural = syllables["end"] - syllables["start"]
            # Keep some of each syllable's own length, since a checked one is short at any speed.
            lengths = SYLLABLE_FRAMES * pace * (natural / 25) ** 0.4 * rng.uniform(0.8, 1.15, len(natural))
            lengths[-1] *= rng.uniform(1, 1.5)
            for syllable, length in zip(syllables, lengths.astype(int).clip(min=8).tolist(), strict=True):
                if rng.random() < _HESITATION and position:
                    position += [0.0] * int(PAUSE_FRAMES * rng.uniform(0.3, 1.6))
                edges.append((len(position), len(position) + length))
                position += np.linspace(syllable["start"], syllable["end"], length, endpoint=False).tolist()
        return Spoken(np.array(position), np.array(edges, np.float64))

    def _replay(self, line: Line, pace: float, rng: Generator) -> Spoken:
        assert line.clip
        position = np.arange(line.clip.start, line.clip.end, 1 / pace)
        edges = (np.stack([line.heard["start"], line.heard["end"]], 1) - line.clip.start) * pace
        for syllable, (start, end) in zip(line.heard, edges.astype(int).clip(0, len(position)), strict=True):
            if other := self._accented(_sound(syllable), rng):
                [[taken]] = self._stock.speak([other], int(rng.integers(self._stock.sources)), rng)
                position[start:end] = np.linspace(taken["start"], taken["end"], end - start, endpoint=False)
        return Spoken(position, edges)

    def _accented(self, sound: Sound, rng: Generator) -> Sound | None:
        if rng.random() >= self._perturbation:
            return None
        others = list(filter(self._stock.has, variants(sound)))
        return others[int(rng.integers(len(others)))] if others else None


def _sound(syllable: Syllables) -> Sound:
    return Sound(*divmod(int(syllable["sound"]), UNITS), (int(syllable["tone"]),))
