"""The published htdemucs, through the demucs package. Only this module of the runtime uses torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from jiboo.deferring import ABSENT, deferred
from jiboo.errors import PackError
from jiboo.recogniser import SAMPLE_RATE, Floats
from jiboo.separation import PUBLISHED
from jiboo.terminal import complain

REPOSITORY = "adefossez/HTDemucs"
_BAG = f"{PUBLISHED}.yaml"


def fetched() -> Path:
    """The folder of its weights."""
    if not (find_spec("demucs") and find_spec("torch")):
        raise PackError(
            f'{PUBLISHED} needs the demucs extra; in a clone of Jiboo, run: pip install ".[demucs]"'
        )
    return downloaded() or (ABSENT if deferred(f"download {PUBLISHED}") else _download())


def downloaded() -> Path | None:
    """Its folder in the hub client's cache. The package's own loader would ask the hub on every run."""
    from huggingface_hub import try_to_load_from_cache

    bag = try_to_load_from_cache(REPOSITORY, _BAG)
    return Path(bag).parent if isinstance(bag, str) and any(Path(bag).parent.glob("*.safetensors")) else None


def _download() -> Path:
    from huggingface_hub import snapshot_download

    complain(f"{PUBLISHED} is being downloaded from the Hugging Face hub; it is for scientific use only")
    with _failing("cannot be downloaded", "`--separator small` needs no network"):
        return Path(snapshot_download(REPOSITORY, allow_patterns=[_BAG, "*.safetensors"]))


@contextmanager
def _failing(what: str, advice: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the libraries' errors share no base
        cause = str(error).strip().split("\n")[0] or type(error).__name__
        raise PackError(f"{PUBLISHED}: {what} ({cause}); {advice}") from error


class Published:
    def __init__(self, device_name: str) -> None:
        """`device_name` is as `--device` gives it. Torch may have a GPU that the recogniser cannot use."""
        import torch
        import yaml
        from demucs.apply import BagOfModels
        from demucs.hf import load_safetensors_model

        folder = fetched()
        on_gpu = device_name != "cpu" and torch.cuda.is_available()
        self._device = f"cuda:{device_name.partition(':')[2] or 0}" if on_gpu else "cpu"
        with _failing("cannot be loaded", f"delete {folder} to download it again"):
            bag = yaml.safe_load((folder / _BAG).read_bytes())
            models = [load_safetensors_model(folder / f"{name}.safetensors") for name in bag["models"]]
            self._model = BagOfModels(models, bag.get("weights"), bag.get("segment"))
        self._model.to(self._device).eval()

    def speech(self, samples: Floats) -> Floats:
        import torch
        from demucs.apply import apply_model
        from julius.resample import resample_frac

        model, level = self._model, float(samples.std()) + 1e-9
        mix = resample_frac(torch.tensor(samples / level), SAMPLE_RATE, model.samplerate)
        # A shift is drawn at random, and two runs must give the same subtitles.
        stems = apply_model(model, mix.expand(1, model.audio_channels, -1), shifts=0, device=self._device)
        voice = resample_frac(stems[0, model.sources.index("vocals")].mean(0), model.samplerate, SAMPLE_RATE)
        heard: Floats = voice.cpu().numpy()[: len(samples)] * level
        return np.pad(heard, (0, len(samples) - len(heard)))
