"""Lines as audio: which frame of the bank is heard at each moment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from jiboo.ctc.emissions import FRAMES_PER_STEP
from jiboo.hokkien import UNITS, Sound
from jiboo_trainer.scenes import Row, Scene
from jiboo_trainer.sound_bank import Clip
from jiboo_trainer.whisper.accents import variants
from jiboo_trainer.whisper.lines import PAUSE_FRAMES, SYLLABLE_FRAMES, Line
from jiboo_trainer.whisper.model import WINDOW_FRAMES
from jiboo_trainer.whisper.syllables import Stock, Syllables

_HESITATION = 0.04  # the chance of a pause before any syllable, which must not end the text


Edges = NDArray[np.float64]  # [syllables, 2] the frames at which each starts and ends


class _Spoken(NamedTuple):
    position: NDArray[np.float64]  # [frames] in the bank, whose first frame is silent
    syllables: Edges


@dataclass(frozen=True)
class Speaker:
    stock: Stock
    speech: NDArray[np.bool_]  # which frames of the bank are speech
    backgrounds: Sequence[Clip]
    augmentation: float  # the chance that a line gets a new voice, pace and room
    perturbation: float  # the chance that a syllable is said in another accent, where there is one

    def speak(self, lines: Sequence[Line], rng: Generator) -> tuple[Scene, NDArray[np.bool_], list[Edges]]:
        """Also gives which rows are augmented, and when each row's syllables are said."""
        augmented = rng.random(len(lines)) < self.augmentation
        common = np.exp(rng.uniform(-0.4, 0.3))  # how many times longer; shared, so that rows stay alike
        spoken = []
        for line, changed in zip(lines, augmented, strict=True):
            pace = min(common * rng.uniform(0.92, 1.08), WINDOW_FRAMES / line.frames)
            spoken.append(
                self._replay(line, pace if changed else 1, rng)
                if line.clip
                else self._splice(line, pace, rng)
            )
        longest = max(len(each.position) for each in spoken) + int(rng.integers(4, 60))
        frames = min(longest + -longest % FRAMES_PER_STEP, WINDOW_FRAMES)
        rows, edges = [Row(frames) for _ in lines], []
        for row, (position, syllables), changed in zip(rows, spoken, augmented, strict=True):
            lead = int(rng.integers(np.clip(frames - len(position), 0, 90) + 1))
            row.position[lead : lead + len(position)] = position[:frames]
            row.gain[:] = row.position > 0
            row.change_voice(0, rng, 0.85 * changed)
            edges.append(syllables + lead)
        return Scene.of(rows, self.speech, self.backgrounds, rng), augmented, edges

    def _splice(self, line: Line, pace: float, rng: Generator) -> _Spoken:
        source, position, edges = int(rng.integers(self.stock.sources)), list[float](), []
        for clause in line.readings[int(rng.integers(len(line.readings)))]:
            if position:
                position += [0.0] * int(PAUSE_FRAMES * pace * rng.uniform(0.3, 2))
            sounds = [self._accented(sound, rng) or sound for sound in clause]
            syllables = np.concatenate(self.stock.speak(sounds, source, rng))
            natural = syllables["end"] - syllables["start"]
            # Keep some of each syllable's own length, since a checked one is short at any speed.
            lengths = SYLLABLE_FRAMES * pace * (natural / 25) ** 0.4 * rng.uniform(0.8, 1.15, len(natural))
            lengths[-1] *= rng.uniform(1, 1.5)
            for syllable, length in zip(syllables, lengths.astype(int).clip(min=8).tolist(), strict=True):
                if rng.random() < _HESITATION and position:
                    position += [0.0] * int(PAUSE_FRAMES * rng.uniform(0.3, 1.6))
                edges.append((len(position), len(position) + length))
                position += np.linspace(syllable["start"], syllable["end"], length, endpoint=False).tolist()
        return _Spoken(np.array(position), np.array(edges, np.float64))

    def _replay(self, line: Line, pace: float, rng: Generator) -> _Spoken:
        assert line.clip
        position = np.arange(line.clip.start, line.clip.end, 1 / pace)
        edges = (np.stack([line.heard["start"], line.heard["end"]], 1) - line.clip.start) * pace
        for syllable, (start, end) in zip(line.heard, edges.astype(int).clip(0, len(position)), strict=True):
            if other := self._accented(_sound(syllable), rng):
                [[taken]] = self.stock.speak([other], int(rng.integers(self.stock.sources)), rng)
                position[start:end] = np.linspace(taken["start"], taken["end"], end - start, endpoint=False)
        return _Spoken(position, edges)

    def _accented(self, sound: Sound, rng: Generator) -> Sound | None:
        if rng.random() >= self.perturbation:
            return None
        others = list(filter(self.stock.has, variants(sound)))
        return others[int(rng.integers(len(others)))] if others else None


def _sound(syllable: Syllables) -> Sound:
    return Sound(*divmod(int(syllable["sound"]), UNITS), (int(syllable["tone"]),))
