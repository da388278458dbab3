"""Lines as tensors: the audio to make, the tokens to write, and guides, some missing or wrong."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from jiboo.hokkien import HAN
from jiboo_trainer.guides.embeddings import Embeddings
from jiboo_trainer.scenes import Scene
from jiboo_trainer.whisper.lines import Line
from jiboo_trainer.whisper.model import Transcriber
from jiboo_trainer.whisper.pgca import Guide
from jiboo_trainer.whisper.speaking import Edges, Speaker
from jiboo_trainer.whisper.syllabus import Syllabus

IGNORED = -100  # a target that is not learnt


class TextBatch(NamedTuple):
    scene: Scene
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
        guiding: Guiding | None,
        seed: int,
    ) -> None:
        self._syllabus, self._speaker, self._guiding, self._seed = syllabus, speaker, guiding, seed
        self._tokenizer, self._prompt, self._end = model.tokenizer, model.prompt, model.end

    def __getitem__(self, number: int) -> TextBatch:
        rng, lines = np.random.default_rng([self._seed, number]), self._syllabus[number]
        scene, augmented, syllables = self._speaker.speak(lines, rng)
        texts = map(self._text, lines, syllables)
        tokens, targets, moments = (
            pad_sequence(list(column), batch_first=True, padding_value=padding)
            for column, padding in zip(zip(*texts, strict=True), (self._end, IGNORED, 0), strict=True)
        )
        return TextBatch(
            scene, torch.from_numpy(augmented), tokens, targets, moments, self._guides(number, lines, rng)
        )

    def _text(self, line: Line, syllables: Edges) -> tuple[Tensor, Tensor, Tensor]:
        encoding, unlearnt = (
            self._tokenizer.encode(line.text, add_special_tokens=False),
            len(self._prompt) - 1,
        )
        moments = torch.zeros(unlearnt + len(encoding.ids) + 1, 2)
        if line.timed:
            when = dict(zip((han.start() for han in HAN.finditer(line.text)), syllables, strict=True))
            for token, (first, _) in enumerate(encoding.offsets, unlearnt):
                if first in when:
                    moments[token] = torch.from_numpy(when[first])
        targets = [*[IGNORED] * unlearnt, *encoding.ids, self._end]
        return torch.tensor([*self._prompt, *encoding.ids]), torch.tensor(targets), moments

    def _guides(self, number: int, lines: Sequence[Line], rng: Generator) -> list[Guide]:
        if not (guiding := self._guiding):
            return []
        guides: list[Mapping[str, str]] = []
        others = lines if len(lines) > 1 else self._syllabus[number ^ 1]
        for row, (line, luck) in enumerate(zip(lines, rng.random(len(lines)), strict=True)):
            if luck < guiding.dropout:
                guides.append({})
            else:  # every language goes wrong together, since all are made from the Mandarin
                guides.append((others[row - 1] if luck < guiding.dropout + guiding.mismatch else line).guides)
        return [
            Guide(*guiding.embeddings.batch([guide.get(language, "") for guide in guides]))
            for language in guiding.languages
        ]
