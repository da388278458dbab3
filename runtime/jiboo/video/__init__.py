"""What muxing and burn-in share. Nothing heavy is imported here, since every folder run asks `is_output`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from jiboo.errors import OutputError
from jiboo.languages import Languages

Kind: TypeAlias = Literal["mux", "burn"]
OnProgress: TypeAlias = Callable[[float], None]  # given the share that is done, from 0 to 1

BURN_LIBRARIES = ("libass", "libx264")

_OUTPUT_NAME = re.compile(r".*\.([a-z]{2,3}(?:-[a-z0-9]+)*)\.(?:mux|burn)\.\w+", re.DOTALL | re.IGNORECASE)


class VideoError(OutputError):
    """A video with subtitles cannot be made."""


@dataclass(frozen=True)
class Video:
    path: Path
    written: bool  # False if the file was already up to date
    notes: tuple[str, ...] = ()  # a line for each of the source's tracks that was converted or left out


def output_path(stem: Path, kind: Kind, suffix: str, languages: Languages | None = None) -> Path:
    return stem.with_name(f"{stem.name}.{(languages or Languages()).own_tag}.{kind}{suffix}")


def is_output(path: Path) -> bool:
    """Whether a file is named as Jiboo names its muxed and burned videos, which are no sources."""
    if not (named := _OUTPUT_NAME.fullmatch(path.name)):
        return False
    from jiboo.video.seal import sealed_recipe

    # A short word is a language's code too, as in Feel.the.Burn.mp4.
    return named[1].lower() == Languages().own_tag or sealed_recipe(path) is not None
