"""The audio files that a table names, perhaps on another system."""

import os
import unicodedata
from pathlib import Path

from jiboo.sidecars import fold


def lasting_name(recording: Path) -> str:
    """It tells two seasons' first episodes apart, and stays the same when the corpus is moved."""
    return unicodedata.normalize("NFC", f"{recording.absolute().parent.name}/{recording.stem}")


class Finder:
    """Lists each folder once, which on a network share is far quicker than asking for each file."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._found: dict[str, Path | None] = {}
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def find(self, name: str) -> Path | None:
        name = name.replace("\\", "/")
        if name not in self._found:
            self._found[name] = self._look(name)
        return self._found[name]

    def _look(self, name: str) -> Path | None:
        above, slash, last = name.rpartition("/")
        folder = self.find(above or "/") if slash and last else self._root
        if folder and last and (names := self._listing(folder).get(fold(last))):
            return folder / last if last in names else folder / names[0] if len(names) == 1 else None
        path = self._root / name  # such as .., a drive or the root
        return path if os.path.exists(path) else None  # noqa: PTH110 (which never raises)

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            self._listings[folder] = {}
            for name in os.listdir(folder) if os.access(folder, os.R_OK) and folder.is_dir() else ():  # noqa: PTH208
                self._listings[folder].setdefault(fold(name), []).append(name)
        return self._listings[folder]
