"""Batches of new utterances, spliced from clips at new speeds and given new voices.

Isolated words are slow and few people recorded them, so most of what the model learns about running
speech and other voices comes from here. A batch depends on its number alone, so a run resumes exactly.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator

from jiboo.features import FRAME_MS
from jiboo.hokkien import INITIALS, TONES, Sound
from jiboo_trainer.scenes import Row, Scene
from jiboo_trainer.sound_bank import Clip, SoundBank

_ROW_FRAMES = (160, 240, 320, 320, 480, 480, 640, 960, 1440)  # few lengths, so GPU kernels are reused
_SYLLABLE_FRAMES = 10  # the fastest speech that leaves CTC room for two units
_FASTEST = 1.9  # the tempo of sentences
_NO_INITIAL = 1 + INITIALS.index("")
_NO_SPEECH = 0.03  # the share of rows that hold only background


@dataclass(frozen=True)
class SpeechSet:
    clips: Sequence[Clip]
    share: float
    words: bool = False
    foreign: bool = False


class Batch(NamedTuple):
    scene: Scene
    units: torch.Tensor  # [rows, labels]
    tones: torch.Tensor  # [rows, labels, TONES] which tones each may have; any, for an initial
    labels: torch.Tensor  # [rows] how many; -1 for a row that has unknown speech


def row_lengths(batch_seconds: float) -> list[int]:
    """In frames. A batch has two rows or more, if it can."""
    return [frames for frames in _ROW_FRAMES if frames <= max(batch_seconds * 500 / FRAME_MS, _ROW_FRAMES[0])]


def fits(clip: Clip, frames: int) -> bool:
    """Whether a labelled clip can be hurried into a row."""
    return max((clip.end - clip.start) / _FASTEST, _SYLLABLE_FRAMES * len(clip.sounds or ())) <= frames


class _Row(Row):
    def __init__(self, frames: int) -> None:
        super().__init__(frames)
        self.sounds: list[Sound] = []
        self.known = True


class Splicer(torch.utils.data.Dataset[Batch]):
    def __init__(
        self,
        bank: SoundBank,
        sets: Sequence[SpeechSet],
        backgrounds: Sequence[Clip],
        seconds: float,
        seed: int,
    ) -> None:
        self._speech, self._clock, self._sets, self._seed = bank.speech, bank.hurried_clock, sets, seed
        self._shares = np.array([each.share for each in sets]) / sum(each.share for each in sets)
        self._backgrounds = backgrounds
        self._frames, self._lengths = seconds * 1000 / FRAME_MS, row_lengths(seconds)

    def __getitem__(self, number: int) -> Batch:
        rng = np.random.default_rng([self._seed, number])
        frames = int(rng.choice(self._lengths))
        rows = [self._row(rng, frames) for _ in range(max(round(self._frames / frames), 1))]
        units = np.zeros((len(rows), 2 * max(1, *(len(row.sounds) for row in rows))), np.int64)
        tones = np.ones((*units.shape, TONES), np.float32)
        tones[:, 1::2] = 0
        for index, row in enumerate(rows):
            for at, sound in enumerate(row.sounds):
                units[index, 2 * at], units[index, 2 * at + 1] = sound.initial, sound.final
                for tone in sound.tones:
                    tones[index, 2 * at + 1, tone] = 1
        return Batch(
            Scene.of(rows, self._speech, self._backgrounds, rng),
            torch.from_numpy(units),
            torch.from_numpy(tones),
            torch.tensor([2 * len(row.sounds) if row.known else -1 for row in rows]),
        )

    def _row(self, rng: Generator, frames: int) -> _Row:
        row = _Row(frames)
        if rng.random() < _NO_SPEECH:
            return row
        at, misses, speech = int(rng.integers(0, 36)), 0, None
        while at < frames - 30 and misses < 8:
            if speech is None or rng.random() < 0.15:  # someone else speaks
                speech = self._sets[rng.choice(len(self._sets), p=self._shares)]
                tempo = np.exp(rng.uniform(*np.log((1.1, 2.9) if speech.words else (0.85, _FASTEST))))
                tempo **= 0.3 if speech.foreign else 1  # which is at its natural speed already
                row.change_voice(at, rng, 0.5 if speech.foreign else 0.85)
                gain = 10 ** rng.uniform(-0.4, 0.2)
            begun = at
            for _ in range(rng.integers(1, 8) if speech.words else 1):
                clip = speech.clips[int(rng.integers(len(speech.clips)))]
                at = self._place(row, rng, at, clip, speech.words, tempo * rng.uniform(0.8, 1.2), gain)
            misses += at == begun
            if at > begun and rng.random() < 0.8:
                at += int(rng.exponential(25))
        return row

    def _place(
        self, row: _Row, rng: Generator, at: int, clip: Clip, word: bool, tempo: float, gain: float
    ) -> int:
        """Put a clip at frame `at`, if it fits. Returns the frame after it."""
        room = len(row.gain) - at
        # A word's fading end is often cut off, as the next word would cut it off.
        start, end = clip.start - rng.uniform(0, 2), clip.end + rng.uniform(-5 if word else 0, 2)
        if word and clip.sounds and clip.sounds[0].initial == _NO_INITIAL:
            start += rng.uniform(0, 7)  # nor does a vowel start with a glottal stop after another word
        if clip.sounds is None and end - start > room * tempo:
            start += rng.uniform(0, end - start - room * tempo)
            end = start + room * tempo
        length = max(int((end - start) / tempo), _SYLLABLE_FRAMES * len(clip.sounds or ()))
        if end <= start or not 0 < length <= room:
            return at
        share = np.arange(length) / length
        if word:  # which is drawn out at its end
            share += rng.uniform(-0.1, 0.3) * share * (share - 1)
        else:
            waves = 2 * np.pi * max(length // 50, 1)
            share += rng.uniform(-0.3, 0.3) * np.sin(waves * share) / waves
        even, clock = start + share * (end - start), self._clock[int(start) : int(end) + 1]
        hurried = np.interp(
            clock[0] + share * (clock[-1] - clock[0]), clock, int(start) + np.arange(len(clock))
        )
        row.position[at : at + length] = even + np.clip(tempo - 1, 0, 1) * rng.uniform(0.3, 1) * (
            hurried - even
        )
        row.gain[at : at + length] = gain * rng.uniform(0.7, 1.3)
        row.sounds += clip.sounds or ()
        row.known &= clip.sounds is not None
        return at + length
