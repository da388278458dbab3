"""A pack's own Whisper, on CTranslate2 directly: faster-whisper knows only Whisper's features and tokens."""

from typing import NamedTuple

import ctranslate2
import numpy as np
from tokenizers import Tokenizer

from jiboo import features
from jiboo.ctc.emissions import frames_for, model_input
from jiboo.devices import CPU, Device
from jiboo.pack import Pack
from jiboo.pgca.search import TOKENS_PER_SECOND, most_tokens
from jiboo.recogniser import Floats
from jiboo.recognisers import too_new
from jiboo.whisper import engine
from jiboo.whisper.writer import WINDOW_MS, Writing


class Settings(NamedTuple):
    """As the pack's manifest has them."""

    prompt: list[int]
    padded: bool
    squeezed: bool
    longest_ms: int
    beam: int = 1
    tokens_per_second: int = TOKENS_PER_SECOND  # the most; a script that Whisper spells in bytes needs more


class TrainedWriter:
    takes_guide = False

    def __init__(self, pack: Pack, device: Device = CPU) -> None:
        try:
            self._settings = settings = Settings(**pack.component("recogniser").settings)
        except TypeError as error:
            raise too_new(pack) from error
        self.padded, self.longest_ms = settings.padded, min(settings.longest_ms, WINDOW_MS)
        folder, (workers, cores) = pack.path("recogniser").parent, engine.threads()
        with engine.loading(pack.folder):
            self._tokenizer = Tokenizer.from_buffer((folder / engine.TOKENIZER).read_bytes())
            self._model = ctranslate2.models.Whisper(
                str(folder), inter_threads=workers, intra_threads=cores, **device.ctranslate2
            )

    def write(self, samples: Floats, guide: str) -> Writing:
        prompt, padded, squeezed, _, beam, per_second = self._settings
        frames = WINDOW_MS // features.FRAME_MS if padded else frames_for(len(samples))
        mel = model_input(samples, self._model.n_mels, frames)
        mel = features.squeeze(mel) if squeezed else mel
        # Not `encode` and then `generate`, which takes an output with as many steps as bands for features.
        (result,) = self._model.generate(
            ctranslate2.StorageView.from_array(np.ascontiguousarray(mel.T[None], np.float32)),
            [prompt],
            beam_size=beam,
            max_length=2 * most_tokens(len(samples), engine.POSITIONS - len(prompt), per_second),
            suppress_blank=False,
            suppress_tokens=[],
            return_scores=True,
        )
        return Writing(self._tokenizer.decode(result.sequences_ids[0]), result.scores[0])
