"""What the application remembers from one day to the next."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from jiboo import atomic, folders
from jiboo.errors import JibooError

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Preferences:
    light: bool = False

    @classmethod
    def read(cls) -> "Preferences":
        """Nothing here is worth refusing to start for."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            return cls(json.loads(_file().read_bytes())["light"] is True)
        return cls()

    def save(self) -> None:
        with suppress(JibooError):
            atomic.write_all({_file(): json.dumps({"version": FORMAT_VERSION, **asdict(self)}).encode()})


def _file() -> Path:
    return folders.home() / "tui.json"
