"""A house style: the limits and the punctuation that cues keep to."""

import tomllib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

from jiboo.errors import JibooError

FORMAT_VERSION = 1
DEFAULT = Path(__file__).parent / "profiles" / "default.toml"


class ProfileError(JibooError):
    """A profile cannot be read."""


@dataclass(frozen=True)
class Profile:
    line_characters: int
    characters_per_second: float
    min_duration_ms: int
    max_duration_ms: int
    gap_frames: int
    close_gaps_under_ms: int
    in_frames: int
    out_ms: int
    comma_pause_ms: int
    utterance_pause_ms: int
    long_silence_ms: int
    guided_silence_ms: int
    comma: str
    never_shown: str
    never_last: str
    avoid_break_before: str
    avoid_break_after: str

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.type is str:
                if not isinstance(value, str):
                    raise ValueError(f"{field.name} must be text in quotes")
            elif type(value) not in (int, field.type) or not value >= 0:
                raise ValueError(f"{field.name} must be a {'whole ' * (field.type is int)}number, 0 or more")
        for name in ("line_characters", "characters_per_second", "max_duration_ms", "utterance_pause_ms"):
            if not getattr(self, name):
                raise ValueError(f"{name} must be more than 0")
        if self.min_duration_ms > self.max_duration_ms:
            raise ValueError("min_duration_ms is more than max_duration_ms")

    @classmethod
    def read(cls, path: Path = DEFAULT) -> Self:
        """Whatever the file leaves out keeps its default."""
        try:
            default, own = (tomllib.loads(file.read_text("utf-8-sig")) for file in (DEFAULT, path))
            if unknown := sorted(own.keys() - default.keys()):
                raise ValueError(f"there is no setting called {unknown[0]}")
            settings = default | own
            if settings.pop("version") != FORMAT_VERSION:
                raise ValueError(f"this release reads only profiles with version = {FORMAT_VERSION}")
            return cls(**settings)
        except OSError as error:
            raise ProfileError(f"{path}: {error.strerror}") from error
        except UnicodeDecodeError as error:
            raise ProfileError(f"{path}: a profile must be saved as UTF-8") from error
        except ValueError as error:
            raise ProfileError(f"{path}: {error}") from error

    @property
    def line_columns(self) -> int:
        return 2 * self.line_characters

    def reading_ms(self, columns: float) -> float:
        return 1000 * columns / 2 / self.characters_per_second
