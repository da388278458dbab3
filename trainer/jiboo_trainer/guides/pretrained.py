"""Frozen text models: how they are opened, and where their results are kept."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from jiboo_trainer.errors import TrainingError

BERT = "google-bert/bert-base-multilingual-cased"
TRANSLATOR = "facebook/m2m100_418M"
_CACHE_VERSION = 1


@contextmanager
def opening(name: str, what: str) -> Iterator[None]:
    from transformers import logging

    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        yield
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise TrainingError(f"{name}: cannot be opened as {what} ({cause})") from error


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]


def cache_folder(cache: Path, model: str, *settings: object) -> Path:
    """A model in a folder may be retrained under the same name, so its files count too."""
    files = sorted(Path(model).glob("*")) if Path(model).is_dir() else []
    stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]
    return cache / digest(_CACHE_VERSION, model, stamps, *settings)


def by_length(texts: Iterable[str], size: int) -> list[Sequence[str]]:
    """Each text once, in groups that need little padding. Their order does not depend on that given."""
    ordered = sorted(set(texts), key=lambda text: (len(text), text))
    return [ordered[start : start + size] for start in range(0, len(ordered), size)]
