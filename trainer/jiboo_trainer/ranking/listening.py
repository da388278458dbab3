"""What the models make of clips. A model is loaded only for what the cache lacks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from jiboo.devices import DeviceError
from jiboo.recogniser import Floats
from jiboo_trainer.guides.pretrained import digest
from jiboo_trainer.progress import Reporter
from jiboo_trainer.ranking.speech import LONGEST_MS, Clip, sounds
from jiboo_trainer.ranking.store import Store

if TYPE_CHECKING:
    from jiboo_trainer.ranking.ecapa import Ecapa
    from jiboo_trainer.ranking.encoders import Encoder, WhisperIdentifier

_POSTERIOR = np.dtype([("code", "U16"), ("chance", "f4")])


def is_ecapa(model: str) -> bool:
    return Path(model, "hyperparams.yaml").is_file() if Path(model).is_dir() else "ecapa" in model.lower()


class Listener:
    def __init__(self, cache_folder: Path, device: str, reporter: Reporter) -> None:
        self._cache, self._device, self._reporter = cache_folder, device, reporter
        self._encoder = cache(self._open_encoder)

    def embeddings(self, label: str, clips: Sequence[Clip], models: Sequence[str]) -> dict[str, Floats]:
        """By model, [clips, layers, width]."""
        stores = {model: Store.of(self._cache, "embeddings", model) for model in models}
        found = {
            (model, clip): stored
            for model in models
            for clip in clips
            if (stored := stores[model].get(clip.key)) is not None
        }
        lacking = [clip for clip in clips if any((model, clip) not in found for model in models)]
        with self._reporter.steps(f"{label}: embedding", 0, len(lacking)) as advance:
            for clip, samples in sounds(lacking):
                for model in models:
                    if (model, clip) not in found:
                        found[model, clip] = stores[model].put(clip.key, self._encoder(model).embed(samples))
                advance()
        return {model: np.stack([found[model, clip] for clip in clips]) for model in models}

    def posteriors(self, label: str, clips: Sequence[Clip], model: str) -> dict[str, float]:
        """The mean over the clips, by the identifier's own codes."""
        store = Store.of(self._cache, "posteriors", model)
        # Whisper takes as long over one clip as over a full window, and is unreliable on a shortened one.
        groups = [[clip] for clip in clips] if is_ecapa(model) else list(_windows(clips))
        keyed = [(digest([clip.key for clip in group]), group) for group in groups]
        found = {key: stored for key, _ in keyed if (stored := store.get(key)) is not None}
        if lacking := {key: group for key, group in keyed if key not in found}:
            identifier = self._open_identifier(model)
            samples = dict(sounds(clip for group in lacking.values() for clip in group))
            with self._reporter.steps(f"{label}: identifying", 0, len(lacking)) as advance:
                for key, group in lacking.items():
                    chances = identifier.identify(np.concatenate([samples[clip] for clip in group]))
                    found[key] = store.put(key, np.array(list(chances.items()), _POSTERIOR))
                    advance()
        means: Counter[str] = Counter()
        for key, group in keyed:
            means.update({code: chance * len(group) / len(clips) for code, chance in found[key].tolist()})
        return dict(means)

    def _open_encoder(self, model: str) -> "Encoder | Ecapa":
        if is_ecapa(model):
            return self._open_ecapa(model)
        from jiboo_trainer.ranking.encoders import Encoder

        return Encoder(model, self._torch_device())

    def _open_identifier(self, model: str) -> "WhisperIdentifier | Ecapa":
        if is_ecapa(model):
            return self._open_ecapa(model)
        from jiboo_trainer.ranking.encoders import WhisperIdentifier

        return WhisperIdentifier(model, self._torch_device())

    def _open_ecapa(self, model: str) -> "Ecapa":
        from jiboo_trainer.ranking.ecapa import Ecapa

        return Ecapa(model, self._torch_device())

    def _torch_device(self) -> str:
        import torch

        kind, _, index = self._device.partition(":")
        if kind == "cpu" or (kind == "auto" and not torch.cuda.is_available()):
            return "cpu"
        if kind == "tensorrt" or int(index or 0) >= torch.cuda.device_count():
            raise DeviceError(f"{self._device} cannot be used: PyTorch has no such device")
        return f"cuda:{index or 0}"


def _windows(clips: Sequence[Clip]) -> Iterator[list[Clip]]:
    window: list[Clip] = []
    for clip in clips:
        if sum(each.length_ms for each in (*window, clip)) > LONGEST_MS:
            yield window
            window = []
        window.append(clip)
    yield window
