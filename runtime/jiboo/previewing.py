"""What can be told of a file without listening to it: its length, tracks, guide and earlier result."""

from dataclasses import dataclass
from pathlib import Path

from jiboo.document import Document
from jiboo.errors import GuideError, MediaError
from jiboo.fingerprint import Fingerprint
from jiboo.guide_search import GuideSearch
from jiboo.media import Media, Track
from jiboo.outputs import Outputs
from jiboo.recognisers import expected_languages
from jiboo.settings import StrPath, project_settings
from jiboo.sidecars import Folder


@dataclass(frozen=True)
class Preview:
    duration_ms: int | None
    tracks: tuple[Track, ...]
    has_picture: bool
    has_subtitle_tracks: bool
    guide_mode: str  # as its jiboo.toml has it: "auto", "picture" or "none"
    guide: Path | None  # the file that would be tried first; only a run can tell whether it fits
    passed_over: tuple[GuideError, ...]
    json: Path | None  # its result, and of several the one that the editor opens
    cues: int
    needs_review: int
    reads_picture: bool = True  # whether a guide would be sought there


def preview(source: StrPath) -> Preview:
    """Loads no model and writes nothing. A file that cannot be used raises `JibooError`."""
    path = Path(source)
    media, settings, folder = Media.open(path), project_settings(path.parent), Folder(path.parent)
    try:
        out = Path(settings.out or path.parent)
        languages = expected_languages(settings.model, settings.model_writes)
        outputs = Outputs(out, Fingerprint(path), folder.has_twin(path), settings.rendering, languages)
        search = GuideSearch.start(settings.guide, path, folder, outputs.written_hashes(), languages.spoken)
        json = _latest(path) if len(outputs.results) > 1 else next(iter(outputs.results), None)
    except OSError as error:
        raise MediaError(f"{error.filename or path}: {error.strerror or error}") from error
    entries = Document.open(json).entries if json else ()
    return Preview(
        media.duration_ms,
        media.tracks,
        media.has_picture,
        media.has_subtitles,
        search.mode,
        next((found.path for found in search.usable), None),
        tuple(each for each in search.files if isinstance(each, GuideError)),
        json,
        len(entries),
        sum(entry.needs_review for entry in entries),
        media.has_picture and search.reads_picture,
    )


def _latest(source: Path) -> Path:
    from jiboo.editing.opening import find

    return find(source, None).json
