"""A programme's translated subtitles, read as plain text in its own words."""

import hashlib
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from jiboo.errors import GuideError
from jiboo.language import as_guide
from jiboo.languages import HOKKIEN, MANDARIN, UNKNOWN, Language
from jiboo.reading import LARGEST_BYTES, SubtitleError, SubtitleFile, read_bytes
from jiboo.recogniser import GuideCue
from jiboo.sidecars import UNREADABLE_SUFFIXES

__all__ = ["LARGEST_BYTES", "Guide", "UnsuitableGuideError", "read_cues", "sidecar_guides"]

OWN_OUTPUT = "is Jiboo's own output"


class UnsuitableGuideError(GuideError):
    """The file is sound, but is in no language that a guide may be in."""


@dataclass(frozen=True)
class Guide:
    path: Path
    sha256: str
    cues: tuple[GuideCue, ...]
    language: Language = MANDARIN

    @classmethod
    def open(
        cls, path: Path, own_outputs: Container[str] = (), spoken: Language = HOKKIEN, code: str = UNKNOWN
    ) -> Self:
        """`own_outputs` are the hashes of files that Jiboo is known to have written. `code` is its name's."""
        try:
            data = read_bytes(path)
        except SubtitleError as error:
            raise GuideError(str(error)) from error
        sha256 = hashlib.sha256(data).hexdigest()
        cues = read_cues(data, path)
        found = OWN_OUTPUT if sha256 in own_outputs else as_guide([cue.text for cue in cues], spoken, code)
        if isinstance(found, str):
            raise UnsuitableGuideError(f"{path}: {found}, so it is no guide")
        one_line = (GuideCue(cue.start_ms, cue.end_ms, cue.text.replace("\n", " ")) for cue in cues)
        return cls(path, sha256, tuple(one_line), found)


def sidecar_guides(
    sidecars: Iterable[Path],
    own_outputs: Container[str],
    spoken: Language = HOKKIEN,
    codes: Mapping[Path, str] | None = None,
) -> list[Guide | GuideError]:
    """Each file as a guide, or why it is none. If none is, a broken one raises: it was meant to be."""
    found: list[Guide | GuideError] = []
    broken = None
    for path in sidecars:
        try:
            if path.suffix.lower() in UNREADABLE_SUFFIXES:
                raise UnsuitableGuideError(f"{path}: cannot be a guide in this format; convert it to SRT")
            found.append(Guide.open(path, own_outputs, spoken, (codes or {}).get(path, UNKNOWN)))
        except UnsuitableGuideError as error:
            found.append(error)
        except GuideError as error:
            found.append(error)
            if path.suffix.lower() != ".xml":  # cameras and editors keep their own notes under that name
                broken = broken or error
    if broken and not any(isinstance(each, Guide) for each in found):
        raise GuideError(f"{broken} (--guide none goes on without it)") from broken
    return found


def read_cues(data: bytes, path: Path) -> list[GuideCue]:
    """The text that a subtitle file shows, in order of time, with its line breaks."""
    try:
        shown = SubtitleFile.parse(data, path).shown()
    except SubtitleError as error:
        raise GuideError(str(error)) from error
    return [GuideCue(max(0, start_ms), end_ms, text) for start_ms, end_ms, text in shown if end_ms > 0]
