"""Free decoding with a checkpoint, through the runtime's own search."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from jiboo import features
from jiboo.ctc.emissions import frames_for
from jiboo.pgca.search import Ints, most_tokens, search
from jiboo.recogniser import Floats
from jiboo_trainer.guides.embeddings import Embeddings
from jiboo_trainer.whisper.attention import KeysValues
from jiboo_trainer.whisper.model import WINDOW_FRAMES, Memory, Transcriber
from jiboo_trainer.whisper.pgca import Guide

_TOGETHER = 16
_SPARE_FRAMES = 20  # the most silence that a clip is given to make it as long as its group


@torch.no_grad()
def transcribe(
    model: Transcriber,
    clips: Sequence[Floats],
    guides: Sequence[Mapping[str, str]] = (),
    embeddings: Embeddings | None = None,
    beam: int = 1,
) -> list[str]:
    device, reading = model.whisper.device, model.guides
    if reading and not embeddings:
        embeddings = Embeddings(reading.bert, reading.bert_layers, device=device)
    frames = [WINDOW_FRAMES if model.padded else frames_for(len(clip)) for clip in clips]
    waiting = sorted(range(len(clips)), key=frames.__getitem__)
    texts = [""] * len(clips)
    while waiting:
        group = [at for at in waiting[:_TOGETHER] if frames[at] <= frames[waiting[0]] + _SPARE_FRAMES]
        del waiting[: len(group)]
        windows = torch.from_numpy(np.stack([features.windows(clips[at], frames[group[-1]]) for at in group]))
        mel = features.log_mel(features.spectrum(windows.to(device), torch), model.bands, torch)
        read = []
        for language in reading.languages if reading else ():
            assert embeddings
            given = embeddings.batch([guides[at].get(language, "") if guides else "" for at in group])
            read.append(Guide(*(tensor.to(device) for tensor in given)))
        room = model.whisper.config.max_target_positions - len(model.prompt)
        limits = [most_tokens(len(clips[at]), room, model.tokens_per_second) for at in group]
        steps = _Steps(model, model.remember(model.encode(mel), read))
        for at, found in zip(group, search(steps, model.prompt, model.end, limits, beam), strict=True):
            texts[at] = model.tokenizer.decode(list(found.tokens)).strip()
    return texts


class _Steps:
    def __init__(self, model: Transcriber, memory: Memory) -> None:
        self._model, self._memory, self._cache = model, memory, list[KeysValues]()
        self._clips = np.arange(len(memory.audio[0].keys))  # which clip each row of the memory belongs to

    def __call__(self, tokens: Ints, parents: Ints) -> Floats:
        device = self._model.whisper.device
        rows = torch.from_numpy(parents).to(device)

        def picked(kept: Sequence[KeysValues]) -> list[KeysValues]:
            return [KeysValues(keys[rows], values[rows]) for keys, values in kept]

        if not np.array_equal(self._clips, self._clips[parents]):
            audio, guides, masks = self._memory
            self._memory = Memory(picked(audio), list(map(picked, guides)), [mask[rows] for mask in masks])
            self._clips = self._clips[parents]
        decoded = self._model.step(torch.from_numpy(tokens).to(device), self._memory, picked(self._cache))
        self._cache = decoded.cache
        logits: Floats = decoded.logits[:, -1].float().cpu().numpy()
        return logits
