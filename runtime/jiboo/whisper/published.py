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
from jiboo.whisper.writer import WINDOW_MS, Stamp, Writing

_PEAK = 0.5  # Whisper's own features depend on the level, and field recordings are often faint
_OTHER_CODES = {"cmn": "zh", "yue": "zh", "fil": "tl", "jv": "jw", "nb": "no"}  # as Whisper has them


class PublishedWriter:
    longest_ms, padded, takes_guide = WINDOW_MS, True, False

    def __init__(self, folder: Path, device: Device = CPU, language: str | None = None) -> None:
        """`language` is the code of one that is not Hokkien. Its words are timed, since no aligner will."""
        workers, cores = engine.threads()
        with engine.loading(folder):
            self._model = WhisperModel(
                str(folder),
                num_workers=workers,
                cpu_threads=cores,
                local_files_only=True,
                **device.ctranslate2,
            )
        if not self._model.model.is_multilingual and language != "en":
            raise PackError(f"{folder}: this Whisper model knows only English")
        # Without a preprocessor_config.json, faster-whisper would give large-v3 too few bands.
        self._model.feature_extractor = FeatureExtractor(feature_size=self._model.model.n_mels)
        self._is_timed, self._token = bool(language), self._token_for(language)

    def _token_for(self, language: str | None) -> str | None:
        """For a language that Whisper has none for, it chooses the one that it was tuned with."""
        if not language:
            return "zh"  # Whisper has no token for Hokkien, so its fine-tunes use this one
        for code in (language, _OTHER_CODES.get(language)):
            if code in self._model.supported_languages and self._model.hf_tokenizer.token_to_id(
                f"<|{code}|>"
            ):
                return code
        return None

    def write(self, samples: Floats, guide: str) -> Writing:
        found, _ = self._model.transcribe(
            samples * np.float32(_PEAK / max(float(np.abs(samples).max()), 1e-6)),
            language=self._token,
            word_timestamps=self._is_timed,
            temperature=0,  # sampling would make two runs differ; loops are cut afterwards
            no_speech_threshold=None,  # fine-tuning leaves it meaningless, and the aligner heard speech
            without_timestamps=True,
            max_new_tokens=most_tokens(len(samples), engine.POSITIONS // 2),
        )
        segments = list(found)
        score = fmean(segment.avg_logprob for segment in segments) if segments else 0.0
        stamps = tuple(
            Stamp(word.word, round(1000 * word.start), round(1000 * word.end), float(word.probability))
            for segment in segments
            for word in segment.words or ()
        )
        return Writing(" ".join(segment.text for segment in segments), score, stamps)
