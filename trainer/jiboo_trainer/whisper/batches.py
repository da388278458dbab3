"""Lines as tensors: the audio to make, the tokens to write, and guides, some missing or wrong."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from jiboo.ctc.emissions import FRAMES_PER_STEP
from jiboo.hokkien import HAN
from jiboo_trainer.guides.embeddings import Embeddings
from jiboo_trainer.sound_bank import Clip
from jiboo_trainer.splicing import Batch, _voice, _window_starts
from jiboo_trainer.whisper.lines import Line
from jiboo_trainer.whisper.model import WINDOW_FRAMES, Transcriber
from jiboo_trainer.whisper.pgca import Guide
from jiboo_trainer.whisper.speaking import Speaker, Spoken
from jiboo_trainer.whisper.syllabus import Syllabus

IGNORED = -100  # a target that is not learnt


class TextBatch(NamedTuple):
    audio: Batch
    augmented: Tensor  # [rows]
    tokens: Tensor  # [rows, tokens], the prompt first
    targets: Tensor  # the token after each
    moments: Tensor  # [rows, tokens, 2] the frames between which the target is said; zeros if unknown
    guides: list[Guide]


class Guiding(NamedTuple):
    embeddings: Embeddings
    languages: Sequence[str]
    dropout: float = 0
    mismatch: float = 0


class Batches(torch.utils.data.Dataset[TextBatch]):
    def __init__(
        self,
        syllabus: Syllabus,
        speaker: Speaker,
        model: Transcriber,
        backgrounds: Sequence[Clip],
        augmentation: float,
        guiding: Guiding | None,
        seed: int,
    ) -> None:
        self._syllabus, self._speaker, self._guiding, self._seed = syllabus, speaker, guiding, seed
        self._tokenizer, self._prompt, self._end = model.tokenizer, model.prompt, model.end
        self._backgrounds, self._augmentation = backgrounds or [Clip(0, 1)], augmentation

    def __getitem__(self, number: int) -> TextBatch:
        rng, lines = np.random.default_rng([self._seed, number]), self._syllabus[number]
        augmented = rng.random(len(lines)) < self._augmentation
        common = np.exp(rng.uniform(-0.4, 0.3))  # so that the rows stay of one length
        paces = [
            (common * rng.uniform(0.92, 1.08) if changed or not line.clip else 1)
            for line, changed in zip(lines, augmented, strict=True)
        ]
        spoken = [self._speaker.speak(line, pace, rng) for line, pace in zip(lines, paces, strict=True)]
        longest = max(len(each.position) for each in spoken) + int(rng.integers(4, 60))
        frames = min(longest + -longest % FRAMES_PER_STEP, WINDOW_FRAMES)
        position, gain, voices = np.zeros((len(lines), frames)), np.zeros((len(lines), frames)), []
        background = np.zeros((len(lines), frames))
        texts = []
        for row, (line, said) in enumerate(zip(lines, spoken, strict=True)):
            lead = int(rng.integers(min(frames - len(said.position), 90) + 1))
            position[row, lead : lead + len(said.position)] = said.position
            gain[row] = position[row] > 0
            voices.append(_voice(rng, 0.85 * augmented[row]))
            clip = self._backgrounds[int(rng.integers(len(self._backgrounds)))]
            length = clip.end - clip.start
            background[row] = clip.start + (rng.uniform(0, length) + np.arange(frames)) % length
            texts.append(self._text(line, said, lead))
        pitch, formants = torch.tensor(voices, dtype=torch.float32).T[..., None].expand(-1, -1, frames)
        g = torch.tensor(gain, dtype=torch.float32)
        e = torch.zeros(0)
        audio = Batch(_window_starts(position), g, pitch, formants, _window_starts(background), g, e, e, e)
        tokens, targets, moments = (
            pad_sequence(list(column), batch_first=True, padding_value=padding)
            for column, padding in zip(zip(*texts, strict=True), (self._end, IGNORED, 0), strict=True)
        )
        return TextBatch(
            audio, torch.from_numpy(augmented), tokens, targets, moments, self._guides(lines, rng)
        )

    def _text(self, line: Line, said: Spoken, lead: int) -> tuple[Tensor, Tensor, Tensor]:
        encoding, unlearnt = (
            self._tokenizer.encode(line.text, add_special_tokens=False),
            len(self._prompt) - 1,
        )
        moments = torch.zeros(unlearnt + len(encoding.ids) + 1, 2)
        if line.timed:
            when = dict(zip((han.start() for han in HAN.finditer(line.text)), said.syllables, strict=True))
            for token, (first, _) in enumerate(encoding.offsets, unlearnt):
                if first in when:
                    moments[token] = torch.from_numpy(when[first] + lead)
        targets = [*[IGNORED] * unlearnt, *encoding.ids, self._end]
        return torch.tensor([*self._prompt, *encoding.ids]), torch.tensor(targets), moments

    def _guides(self, lines: Sequence[Line], rng: Generator) -> list[Guide]:
        if not (guiding := self._guiding):
            return []
        guides: list[Mapping[str, str]] = []
        for row, (line, luck) in enumerate(zip(lines, rng.random(len(lines)), strict=True)):
            if luck < guiding.dropout:
                guides.append({})
            else:  # every language goes wrong together, since all are made from the Mandarin
                guides.append((lines[row - 1] if luck < guiding.dropout + guiding.mismatch else line).guides)
        return [
            Guide(*guiding.embeddings.batch([guide.get(language, "") for guide in guides]))
            for language in guiding.languages
        ]
