"""Anybody's Whisper, through faster-whisper."""

import json
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from statistics import fmean

import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.transcribe import Segment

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
        """`language` is the code of one that is not Hokkien. It times that one's words, if it can."""
        workers, cores = engine.threads()
        with engine.loading(folder):
            self._model = WhisperModel(
                str(folder),
                num_workers=workers,
                cpu_threads=cores,
                local_files_only=True,
                **device.ctranslate2,
            )
            config = json.loads((folder / engine.CONFIG).read_bytes())
        if not self._model.model.is_multilingual and language != "en":
            raise PackError(f"{folder}: this Whisper model knows only English")
        # Without a preprocessor_config.json, faster-whisper would give large-v3 too few bands.
        self._model.feature_extractor = FeatureExtractor(feature_size=self._model.model.n_mels)
        self._is_timed = bool(language and config.get("alignment_heads"))
        # Where it has no token for the language, it picks the one that it was tuned with, if it can pick.
        self._token = self._token_for(language) or (None if config.get("lang_ids") else "en")

    def _token_for(self, language: str | None) -> str | None:
        if not language:
            return "zh"  # Whisper has no token for Hokkien, so its fine-tunes use this one
        for code in (language, _OTHER_CODES.get(language)):
            if code in self._model.supported_languages and self._model.hf_tokenizer.token_to_id(
                f"<|{code}|>"
            ):
                return code
        return None

    def _first_window(self, segments: Iterable[Segment]) -> Iterator[Segment]:
        """Once it has the last word's time, faster-whisper goes on from there and invents a second text."""
        last_token = self._model.hf_tokenizer.token_to_id("<|notimestamps|>")
        for segment in takewhile(lambda segment: not segment.seek, segments):
            yield segment
            if max(segment.tokens) <= last_token:  # with no timestamp in it, it is the window's only one
                return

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
        segments = list(self._first_window(found) if self._is_timed else found)
        score = fmean(segment.avg_logprob for segment in segments) if segments else 0.0
        stamps = tuple(
            Stamp(word.word, round(1000 * word.start), round(1000 * word.end), float(word.probability))
            for segment in segments
            for word in segment.words or ()
        )
        return Writing(" ".join(segment.text for segment in segments), score, stamps)
