"""A house style: the limits and the punctuation that cues keep to."""

import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any, Self

from jiboo.errors import JibooError

FORMAT_VERSION = 1
BUILT_IN = ("default", "children", "taiwan")
# The kinds of script. A profile's file may have a table for each, with what differs there.
SCRIPTS = HAN, ALPHABET, UNSPACED = "han", "alphabet", "unspaced"

_FOLDER = Path(__file__).parent / "profiles"
_POSITIVE = ("line_characters", "max_lines", "characters_per_second", "max_duration_ms", "utterance_pause_ms")


class ProfileError(JibooError):
    """A profile cannot be read."""


@dataclass(frozen=True)
class Profile:
    line_characters: int
    max_lines: int
    roman_line_letters: int
    characters_per_second: float
    min_duration_ms: int
    max_duration_ms: int
    gap_frames: int
    close_gaps_under_ms: int
    in_frames: int
    out_ms: int
    shot_change_ms: int
    comma_pause_ms: int
    utterance_pause_ms: int
    long_silence_ms: int
    guided_silence_ms: int
    comma: str
    never_shown: str
    never_last: str
    full_width_marks: bool
    avoid_break_before: str
    avoid_break_after: str
    script: str = HAN  # follows from the language, and is no setting

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.type is str:
                if not isinstance(value, str):
                    raise ValueError(f"{field.name} must be text in quotes")
            elif field.type is bool:
                if not isinstance(value, bool):
                    raise ValueError(f"{field.name} must be true or false")
            elif type(value) not in (int, field.type) or not 0 <= value < math.inf:
                raise ValueError(f"{field.name} must be a {'whole ' * (field.type is int)}number, 0 or more")
        for name in _POSITIVE:
            if not getattr(self, name):
                raise ValueError(f"{name} must be more than 0")
        if self.min_duration_ms > self.max_duration_ms:
            raise ValueError("min_duration_ms is more than max_duration_ms")

    @classmethod
    def read(cls, name: Path | str = "default", script: str = HAN) -> Self:
        """A built-in style by its name, or a file. Whatever that leaves out keeps the script's default."""
        path = _FOLDER / f"{name}.toml" if name in BUILT_IN else Path(name)
        try:
            return cls.from_settings(tomllib.loads(path.read_text("utf-8-sig")), script)
        except OSError as error:
            raise ProfileError(f"{path}: {error.strerror}; built in are {', '.join(BUILT_IN)}") from error
        except UnicodeDecodeError as error:
            raise ProfileError(f"{path}: a profile must be saved as UTF-8") from error
        except ValueError as error:
            raise ProfileError(f"{path}: {error}") from error

    @classmethod
    def from_settings(cls, own: Mapping[str, Any], script: str = HAN) -> Self:
        default = _for_script(_defaults(), script)
        named = {name for each in SCRIPTS for name in _for_script(own, each)}
        if unknown := sorted(named - default.keys() - {"script"}):
            raise ValueError(f"there is no setting called {unknown[0]}")
        settings: dict[str, Any] = default | _for_script(own, script) | {"script": script}
        if settings.pop("version") != FORMAT_VERSION:
            raise ValueError(f"this release reads only profiles with version = {FORMAT_VERSION}")
        return cls(**settings)

    def settings(self) -> dict[str, Any]:
        """As a document stores it."""
        return {name: value for name, value in vars(self).items() if name != "script"}

    @property
    def is_narrow(self) -> bool:
        """Whether its limits count letters, and not full-width characters."""
        return self.script != HAN

    @property
    def character_columns(self) -> int:
        return 1 if self.is_narrow else 2

    @property
    def line_columns(self) -> int:
        return self.character_columns * self.line_characters

    def speed(self, columns: float, ms: int) -> float:
        """In characters a second."""
        return 1000 * columns / self.character_columns / ms

    def reading_ms(self, columns: float) -> float:
        return 1000 * columns / self.character_columns / self.characters_per_second


@cache
def _defaults() -> Mapping[str, Any]:
    return tomllib.loads((_FOLDER / "default.toml").read_text("utf-8"))


def _for_script(settings: Mapping[str, Any], script: str) -> dict[str, Any]:
    if not isinstance(table := settings.get(script, {}), dict):
        raise ValueError(f"{script} must be a table, under [{script}]")
    return {name: value for name, value in settings.items() if name not in SCRIPTS} | table
