"""A stage's curves, for TensorBoard."""

import os
from collections.abc import Mapping
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter


class Curves:
    def __init__(self, folder: Path, done: int, sizes: Mapping[str, int]) -> None:
        """Cuts the files back to the `sizes` that a checkpoint recorded, as the rest is done again."""
        self._folder = folder
        for path in folder.glob("events.*"):
            if path.name not in sizes:
                path.unlink()
            elif path.stat().st_size > sizes[path.name]:
                os.truncate(path, sizes[path.name])
        # The purge is for a TensorBoard that is open and has read them already.
        self._writer = SummaryWriter(str(folder), purge_step=done + 1, flush_secs=30)

    def add(self, step: int, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self._writer.add_scalar(name, value, step)

    def sizes(self) -> dict[str, int]:
        self._writer.flush()
        return {path.name: path.stat().st_size for path in self._folder.glob("events.*")}

    def close(self) -> None:
        self._writer.close()
