"""What became of one source."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from jiboo.errors import GuideError, JibooError

# "rendered": the source was unchanged, and a missing or stale file was written from the JSON.
Status = Literal["subtitled", "rendered", "skipped", "failed"]


@dataclass(frozen=True)
class Result:
    source: Path
    status: Status
    json: Path | None = None
    written: tuple[Path, ...] = ()
    kept: tuple[Path, ...] = ()  # edited, or not ours, and so left as they were
    cues: int = 0
    needs_review: int = 0
    error: JibooError | None = None
    notes: tuple[str, ...] = ()
    project: tuple[Path, ...] = ()  # the jiboo.toml files that applied, nearest last
    reason: str = ""  # why it was not skipped, or why it was
    duration_ms: int = 0
    worker: str = ""  # of a cluster
    # The rest are set only if the file was recognised in this run.
    resumed_ms: int = 0  # how far an earlier run had got
    cached_ms: int = 0  # of speech that came from the cache
    device: str = ""  # as --device would name it
    device_note: str = ""  # which was used and why, in words, if there is a GPU
    track: str = ""  # as --track would name it
    audio: str = ""  # which was heard and why, in words, if there was a choice
    guide: Path | None = None  # the source itself, if the guide was in a track or the picture
    guide_part: str = ""  # which of those
    retimed: str = ""  # what was done to the guide's times
    passed_over: tuple[GuideError, ...] = ()  # likelier subtitles that were no guide
