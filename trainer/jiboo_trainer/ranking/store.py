"""Arrays that were slow to compute, kept on disk under the content that they came from."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from jiboo.errors import OutputError
from jiboo_trainer.guides.pretrained import cache_folder

_VERSION = 1  # of everything that decides what is stored


@dataclass(frozen=True)
class Store:
    folder: Path

    @classmethod
    def of(cls, cache: Path, what: str, model: str = "") -> Self:
        return cls(cache_folder(cache / "ranking" / what, model or what, _VERSION))

    def get(self, key: str) -> NDArray[Any] | None:
        """A file that was cut short is as good as none."""
        with suppress(OSError, ValueError, EOFError):
            found: NDArray[Any] = np.load(self.folder / f"{key}.npy")
            return found
        return None

    def put(self, key: str, array: NDArray[Any]) -> NDArray[Any]:
        """Without waiting for the disk, which for so many small files can take longer than the models."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            np.save(self.folder / f"{key}.npy", array)
        except OSError as error:
            advice = "name another cache with --cache"
            raise OutputError(f"{self.folder}: cannot be written ({error.strerror}); {advice}") from error
        return array
