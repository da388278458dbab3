"""How a Whisper model is opened in CTranslate2, whoever trained it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jiboo.errors import PackError
from jiboo.workers import MOST_WORKERS, usable_cores

WEIGHTS, CONFIG, TOKENIZER = "model.bin", "config.json", "tokenizer.json"
POSITIONS = 448  # of Whisper's decoder. CTranslate2 writes at most half as many tokens.


def threads() -> tuple[int, int]:
    """How many stretches are written at once, and the cores for each. The weights are held only once."""
    workers = min(usable_cores(), MOST_WORKERS)
    return workers, usable_cores() // workers


@contextmanager
def loading(folder: Path, what: str = "Whisper model") -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the tokenizer's errors have no narrower class
        cause = " ".join(str(error).split())
        raise PackError(f"{folder}: its {what} cannot be loaded ({cause})") from error
