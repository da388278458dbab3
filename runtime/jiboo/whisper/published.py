"""Anybody's Whisper, through faster-whisper."""

from pathlib import Path
from statistics import fmean

import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.feature_extractor import FeatureExtractor

from jiboo.devices import CPU, Device
from jiboo.errors import PackError
from jiboo.pgca.search import most_tokens
from jiboo.recogniser import Floats
from jiboo.whisper import engine
from jiboo.whisper.writer import WINDOW_MS, Writing

_PEAK = 0.5  # Whisper's own features depend on the level, and field recordings are often faint


class PublishedWriter:
    longest_ms, padded, takes_guide = WINDOW_MS, True, False

    def __init__(self, folder: Path, device: Device = CPU) -> None:
        workers, cores = engine.threads()
        with engine.loading(folder):
            self._model = WhisperModel(
                str(folder),
                num_workers=workers,
                cpu_threads=cores,
                local_files_only=True,
                **device.ctranslate2,
            )
        if not self._model.model.is_multilingual:
            raise PackError(f"{folder}: this Whisper model knows only English")
        # Without a preprocessor_config.json, faster-whisper would give large-v3 too few bands.
        self._model.feature_extractor = FeatureExtractor(feature_size=self._model.model.n_mels)

    def write(self, samples: Floats, guide: str) -> Writing:
        found, _ = self._model.transcribe(
            samples * np.float32(_PEAK / max(float(np.abs(samples).max()), 1e-6)),
            language="zh",  # Whisper has no token for Hokkien, so its fine-tunes use this one
            temperature=0,  # sampling would make two runs differ; loops are cut afterwards
            no_speech_threshold=None,  # fine-tuning leaves it meaningless, and the aligner heard speech
            without_timestamps=True,
            max_new_tokens=most_tokens(len(samples), engine.POSITIONS // 2),
        )
        segments = list(found)
        score = fmean(segment.avg_logprob for segment in segments) if segments else 0.0
        return Writing(" ".join(segment.text for segment in segments), score)
