"""From a Whisper model's hub name or folder to a folder that CTranslate2 can open."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from jiboo import folders
from jiboo.deferring import ABSENT, deferred
from jiboo.errors import PackError
from jiboo.terminal import complain
from jiboo.whisper.engine import CONFIG, TOKENIZER, WEIGHTS

HUB_NAME = re.compile(r"[A-Za-z0-9][\w-]{0,95}/\w[\w.-]{0,95}", re.ASCII)
_TEXT_FILES = ["*.json", "merges.txt", "vocabulary.txt"]
# In order of preference. CTranslate2's own comes first, since it needs no conversion.
_WEIGHT_FILES = (
    WEIGHTS,
    "model.safetensors",
    "model-*.safetensors",
    "pytorch_model.bin",
    "pytorch_model-*.bin",
)
_STAMP = "source.txt"


def hub_name(model: str) -> str | None:
    """None for what is likelier a mistyped folder: anything whose first part is a folder here."""
    if HUB_NAME.fullmatch(model):
        return None if os.path.lexists(model.split("/")[0]) else model
    from faster_whisper.utils import _MODELS

    name: str | None = _MODELS.get(model)
    return name


def is_here(name: str) -> bool:
    return kept_folder(name).is_dir() or downloaded(name) is not None


def from_hub(name: str) -> Path:
    if (kept := kept_folder(name)).is_dir():
        return kept
    if not (found := downloaded(name)) and deferred(f"download {name}"):
        return ABSENT
    folder = found or _download(name)
    return _ready(folder, name) if (folder / WEIGHTS).exists() else _converted(folder, name, kept)


def from_folder(folder: Path) -> Path:
    if (folder / WEIGHTS).exists():
        return _ready(folder, str(folder))
    place = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
    return _converted(folder, str(folder), kept_folder(place))


def kept_folder(name: str) -> Path:
    return folders.home() / "whisper" / name.replace("/", "--")


def _weights(folder: Path) -> list[Path]:
    return next(filter(None, (sorted(folder.glob(pattern)) for pattern in _WEIGHT_FILES)), [])


def downloaded(name: str) -> Path | None:
    """Its folder in the hub client's cache, unless the download was cut short."""
    from huggingface_hub import try_to_load_from_cache

    if not isinstance(config := try_to_load_from_cache(name, CONFIG), str):
        return None
    folder = Path(config).parent
    weights = _weights(folder)
    shards = re.search(r"-of-(\d+)", weights[0].name) if weights else None
    return folder if len(weights) == (int(shards[1]) if shards else 1) and _has_tokenizer(folder) else None


def _has_tokenizer(folder: Path) -> bool:
    return (folder / TOKENIZER).is_file() or (folder / "vocab.json").is_file()


def _download(name: str) -> Path:
    """The small files come first, so that no weights are fetched that could not be used."""
    from huggingface_hub import errors, list_repo_files, snapshot_download

    complain(f"{name} is not on this computer yet, so it is being downloaded from the Hugging Face hub")
    try:
        files = [Path(file) for file in list_repo_files(name) if "/" not in file]
        weights = next((each for each in _WEIGHT_FILES if any(file.match(each) for file in files)), None)
        if not weights or Path(CONFIG) not in files:
            raise PackError(f"{name}: is not a Whisper model in transformers' or CTranslate2's form")
        folder = Path(snapshot_download(name, allow_patterns=_TEXT_FILES))
        if weights != WEIGHTS:
            _check_convertible(folder, name, weights)
        return Path(snapshot_download(name, allow_patterns=[*_TEXT_FILES, weights]))
    except PackError:
        raise
    except errors.RepositoryNotFoundError as error:
        raise PackError(f"{name}: is no folder here, and no model that the hub lets you have") from error
    except Exception as error:  # the client passes on the errors of whichever HTTP library it uses
        cause = str(error).strip().split("\n")[0] or type(error).__name__
        advice = "without a network, copy the model's folder here and name that"
        raise PackError(f"{name}: cannot be downloaded ({cause}); {advice}") from error


def _ready(folder: Path, name: str) -> Path:
    if not (folder / TOKENIZER).is_file():  # faster-whisper would fetch one without a word
        raise PackError(f"{name}: has no {TOKENIZER}; copy it into {folder} from the model it was made from")
    return folder


def _is_plain(folder: Path, weights: str) -> bool:
    """Whether it can be converted without transformers."""
    return weights.endswith(".safetensors") and (folder / TOKENIZER).is_file()


def _check_convertible(folder: Path, name: str, weights: str) -> None:
    try:
        is_whisper = json.loads((folder / CONFIG).read_bytes())["model_type"] == "whisper"
    except (OSError, ValueError, KeyError, TypeError):
        is_whisper = False
    if not is_whisper:
        raise PackError(f"{name}: is neither a model pack nor a whole Whisper model")
    if not _has_tokenizer(folder):
        raise PackError(f"{name}: has no {TOKENIZER}; copy it from the model that this was trained from")
    if not (_is_plain(folder, weights) or (find_spec("torch") and find_spec("transformers"))):
        raise PackError(
            f"{name}: lacks safetensors or a {TOKENIZER}, so converting it needs the train extra; "
            'in a clone of Jiboo, run: pip install ".[train]"'
        )


def _converted(folder: Path, name: str, kept: Path) -> Path:
    """In another process, so that this one never holds torch. It is done again only if the weights change."""
    weights = _weights(folder)
    stamp = "".join(f"{file.name} {file.stat().st_size} {file.stat().st_mtime_ns}\n" for file in weights)
    if (kept / _STAMP).is_file() and (kept / _STAMP).read_text("utf-8") == stamp:
        return kept
    _check_convertible(folder, name, weights[0].name if weights else "model.safetensors")
    if not weights:
        raise PackError(f"{name}: has no model.safetensors; copy the model again")
    if deferred(f"convert {name}"):
        return ABSENT
    complain(f"converting {name} for CTranslate2, once; it will be kept in {kept}")
    try:
        kept.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".converting-", dir=kept.parent) as scratch:
            made = Path(scratch, "model")
            _convert(folder, name, made)
            (made / _STAMP).write_text(stamp, "utf-8")
            shutil.rmtree(kept, ignore_errors=True)
            made.rename(kept)
    except OSError as error:
        raise PackError(f"{name}: cannot be kept in {kept.parent} ({error.strerror})") from error
    return kept


def _convert(folder: Path, name: str, target: Path) -> None:
    package = "jiboo.whisper" if _is_plain(folder, _weights(folder)[0].name) else "jiboo_exporter"
    # -P, so that no module is imported from the folder that the user happens to be in.
    command = [sys.executable, "-P", "-m", f"{package}.conversion", str(folder.absolute()), str(target)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode:
        cause = done.stderr.strip().split("\n")[-1] or "it may have run out of memory"
        raise PackError(f"{name}: cannot be converted ({cause})")
