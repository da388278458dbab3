"""SpeechBrain's ECAPA-TDNN, which both identifies a language and embeds an utterance."""

import pickle
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

import torch
from huggingface_hub import snapshot_download

from jiboo.recogniser import Floats
from jiboo_trainer.errors import TrainingError

_SETTINGS = "hyperparams.yaml"
# SpeechBrain calls whatever that file names, so it may name only the parts of such a model.
_PARTS = re.compile(
    r"!ref|!name:torch\.nn\.(Leaky)?ReLU|!new:speechbrain\.("
    r"lobes\.features\.Fbank|processing\.features\.InputNormalization|dataio\.encoder\.CategoricalEncoder"
    r"|lobes\.models\.(ECAPA_TDNN|Xvector)\.(ECAPA_TDNN|Classifier)|utils\.parameter_transfer\.Pretrainer)"
)


@contextmanager
def _without_torchaudio() -> Iterator[None]:
    """SpeechBrain imports it, and ECAPA never calls it. PyPI's fails to load beside a PyTorch for the CPU."""
    stand_in = ModuleType("torchaudio")
    vars(stand_in)["__version__"] = torch.__version__  # without one, SpeechBrain warns
    real = sys.modules.setdefault("torchaudio", stand_in)
    try:
        yield
    finally:
        if real is stand_in:
            del sys.modules["torchaudio"]


class Ecapa:
    @_without_torchaudio()
    def __init__(self, name: str, device: str) -> None:
        try:
            import yaml
            from speechbrain.inference.classifiers import EncoderClassifier
        except ModuleNotFoundError as error:
            advice = 'in a clone of Jiboo, run: pip install ".[train,ecapa]"'
            raise TrainingError(f"{name}: needs {error.name}; {advice}") from error
        try:
            folder = _folder(name)
            for event in yaml.parse((folder / _SETTINGS).read_bytes()):
                if (tag := getattr(event, "tag", None)) and not _PARTS.fullmatch(tag):
                    raise ValueError(f"its {_SETTINGS} would run {tag}")
            self._model = EncoderClassifier.from_hparams(
                str(folder),
                overrides={"pretrained_path": str(folder)},  # as published, it names the hub
                overrides_must_match=False,
                run_opts={"device": device},
            )
            labels = self._model.hparams.label_encoder.ind2lab
        except (OSError, ValueError, KeyError, RuntimeError, pickle.PickleError, yaml.YAMLError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise TrainingError(f"{name}: cannot be opened as SpeechBrain's ECAPA ({cause})") from error
        self._codes: list[str] = [labels[at].partition(":")[0] for at in sorted(labels)]  # "si: Sinhala"

    @torch.inference_mode()
    def embed(self, samples: Floats) -> Floats:
        """[1, width]."""
        embedding: Floats = self._model.encode_batch(torch.tensor(samples))[0].cpu().numpy()
        return embedding

    def identify(self, samples: Floats) -> dict[str, float]:
        with torch.inference_mode():
            scores = self._model.mods.classifier(self._model.encode_batch(torch.tensor(samples)))
        return dict(zip(self._codes, scores.flatten().softmax(0).tolist(), strict=True))


def _folder(name: str) -> Path:
    if Path(name).is_dir():
        return Path(name).absolute()
    return Path(snapshot_download(name, allow_patterns=[_SETTINGS, "*.ckpt", "label_encoder.txt"]))
