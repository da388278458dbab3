"""From whatever a user names to the document that they mean, and its video."""

import glob
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from jiboo import annotations
from jiboo.cue import Cue
from jiboo.delivery import results_of
from jiboo.document import Document, Entry, Source
from jiboo.editing import storage
from jiboo.editing.errors import NoSubtitlesError
from jiboo.editing.history import rejudged
from jiboo.errors import MediaError, OutputError, UsageError
from jiboo.inputs import MEDIA_SUFFIXES
from jiboo.languages import Language, Languages
from jiboo.outputs import JSON_SUFFIX, OutputSet
from jiboo.profile import Profile
from jiboo.records import sha256
from jiboo.rules import Rules
from jiboo.settings import SettingsError, project_settings
from jiboo.sidecars import MANDARIN_TAGS, Folder, fold

if TYPE_CHECKING:
    from jiboo.media import Media
    from jiboo.parting import Line
    from jiboo.reading import SubtitleFile

IMPORTED = "imported"  # in a document: the name, hash and format of the subtitle file that it was made from


class Opened(NamedTuple):
    json: Path
    unwritten: Document | None = None  # made from a subtitle file, and not saved until it is edited
    notes: tuple[str, ...] = ()
    known: storage.Reading | None = None  # if it has been read already


def find(path: Path, video: Path | None) -> Opened:
    if not path.is_file():
        raise UsageError(f"{path}: {'is not a file' if path.exists() else 'does not exist'}")
    if path.suffix.lower() == ".json":
        if not path.name.endswith(JSON_SUFFIX):
            raise UsageError(f"{path}: is not named NAME{JSON_SUFFIX}")
        return Opened(path)
    if path.suffix.lower() in MEDIA_SUFFIXES:
        return _of_video(path)
    if (found := OutputSet.beside(path)) and path.name in (found.path(end).name for end in found.recorded):
        return Opened(found.json)
    if path.suffix.lower() in annotations.SUFFIXES:
        from jiboo.annotations.documents import opened

        return opened(path, video)
    return _of_subtitles(path, video or _video_of(path))


def _of_video(video: Path) -> Opened:
    """Of several results, the last that someone worked on, so that a new run does not hide their edits."""
    from jiboo.reading import SUFFIXES

    beside = sorted(video.parent.glob(f"{glob.escape(video.stem)}.*jiboo.json"))
    if beside == [OutputSet(video.parent, video.stem).json]:
        known = storage.read(beside[0])  # so a damaged result is named, and not passed over for another file
        if (source := known[1].source) and source.path == video.name and not _has_out(video.parent):
            return Opened(beside[0], known=known)
    if results := results_of(video):
        chosen = max(results, key=_worked_on) if len(results) > 1 else results[0]
        imported = (json for json in beside if json.name.endswith(f".edited{JSON_SUFFIX}"))
        others = (json for json in dict.fromkeys([*results, *imported]) if json != chosen)
        return Opened(chosen, notes=tuple(f"{json}: is another version" for json in others))
    named = (
        path
        for path in sorted(video.parent.iterdir())
        if path.suffix.lower() in (*SUFFIXES, *annotations.SUFFIXES) and _video_of(path) == video
    )
    # Ours come last: they are written from the others.
    candidates = [
        *sorted(named, key=lambda path: ".edited." in path.name),
        *Folder(video.parent).sidecars(video),
    ]
    if not candidates:
        raise NoSubtitlesError(f"{video}: has no subtitles yet; `jiboo subtitle` makes them")
    return find(candidates[0], video)


def _has_out(folder: Path) -> bool:
    with suppress(SettingsError):  # whatever needs the settings reports that
        return project_settings(folder).out is not None
    return False


def _worked_on(json: Path) -> tuple[bool, int]:
    """In the editor, or in a subtitle file whose edits have not been taken in yet."""
    found = OutputSet(json.parent, json.name.removesuffix(JSON_SUFFIX))
    assert found.document
    touched = [found.path(end) for end in found.recorded if not found.is_untouched(end)]
    return found.document.edited or bool(touched), max(path.stat().st_mtime_ns for path in (json, *touched))


def _video_of(subtitles: Path) -> Path | None:
    """The one with the longest name that the subtitles' name starts with."""
    name = fold(subtitles.name)
    videos = (
        path
        for path in sorted(subtitles.parent.iterdir())
        if path.suffix.lower() in MEDIA_SUFFIXES and name.startswith(f"{fold(path.stem)}.")
    )
    return max(videos, key=lambda path: len(path.stem), default=None)


def _of_subtitles(path: Path, video: Path | None) -> Opened:
    """The file itself is never written: its styling would be lost."""
    from jiboo.language import spoken_in
    from jiboo.reading import SubtitleFile, read_bytes

    content = read_bytes(path)
    for stem in (path.stem, path.name):
        json = OutputSet(path.parent, f"{stem}.edited").json
        if not json.exists():
            break
        made_from = Document.open(json, with_cues=False).added.get(IMPORTED)
        if isinstance(made_from, dict) and made_from.get("name") == path.name:
            stale = f"{path}: has changed since it was first edited; to start again, move {json.name} away"
            return Opened(json, notes=() if made_from.get("sha256") == sha256(content) else (stale,))
    else:
        raise OutputError(f"{json}: was made from another file; move it away")
    file, media, notes = SubtitleFile.parse(content, path), None, []
    if video:
        from jiboo.media import Media

        try:
            media = Media.open(video)
        except MediaError as error:
            notes.append(str(error))
    named = project_settings(path.parent).profile
    spoken = spoken_in([line for cue in file.cues for line in cue.lines], path.stem)
    profile = Profile.read(named if isinstance(named, str) else Path(named), spoken.script)
    document = Document(
        (),
        source_of(media, path.parent) if media else None,
        settings={"profile": profile.settings()},
        added={IMPORTED: {"name": path.name, "sha256": sha256(content), "format": file.format}},
        languages=Languages() if spoken.is_hokkien else Languages(spoken, None),
    )
    entries = rejudged((), tuple(_entries(file, media, spoken)), Rules(profile, document.frame_rate))
    return Opened(json, replace(document, entries=entries, edited=True), tuple(notes))


def source_of(media: "Media", folder: Path) -> Source:
    """Without a hash, for which the whole video would have to be read."""
    status, path = media.path.stat(), media.path.absolute()
    if path.drive == folder.absolute().drive:
        path = Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve()))
    return Source(
        path.as_posix(),
        "",
        status.st_size,
        status.st_mtime_ns,
        media.duration_ms or 0,
        str(media.frame_rate) if media.frame_rate else None,
        media.feeds[0].track,
        len(media.tracks),
        media.timecode,
    )


def _entries(file: "SubtitleFile", media: "Media | None", spoken: Language) -> Iterator[Entry]:
    from jiboo.parting import HOKKIEN, MANDARIN, ROMAN, Line

    file.shown()  # which refuses a cue that ends before it starts
    # ASS draws outlines by repeating a cue.
    shown = sorted({cue[:3]: cue for cue in file.cues}.values(), key=lambda cue: cue.start_ms)
    zero_ms = media.zero_ms(shown[len(shown) // 2].start_ms) if media and shown else 0
    lines = [Line(cue.start_ms, cue.end_ms, cue.lines, "", file.speaker(cue), cue.lane) for cue in shown]
    speakers = {line[:2]: line.speaker for line in lines if line.speaker}
    for number, (times, texts) in enumerate(sorted(_parted(lines, file.path, spoken).items()), 1):
        start_ms, end_ms = (max(0, ms - zero_ms) for ms in times)
        text, roman, translation = ("\n".join(texts[name]) for name in (HOKKIEN, ROMAN, MANDARIN))
        cue = Cue(start_ms, end_ms, text, roman, translation, 1.0, (), bool(translation))
        yield Entry(number, cue, added={"speaker": speakers[times]} if times in speakers else {})


def _parted(lines: "list[Line]", path: Path, spoken: Language) -> dict[tuple[int, int], dict[str, list[str]]]:
    """By their times, the lines of each language. Those in none join the first, so that nothing is lost."""
    from jiboo.parting import HOKKIEN, MANDARIN, by_language

    tags = set(fold(path.stem).replace("-", ".").split(".")[1:])
    named = [HOKKIEN] * ("nan" in tags) + [MANDARIN] * bool(tags & MANDARIN_TAGS - {"tw", "hant"})
    found = by_language(lines, named) if spoken.is_hokkien else {}
    first = MANDARIN if MANDARIN in found and HOKKIEN not in found else HOKKIEN
    parted: dict[tuple[int, int], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    placed: Counter[tuple[int, int, str]] = Counter()
    for language, its in found.items():
        for line in its:
            parted[line[:2]][language] += line.lines
            placed.update((*line[:2], text) for text in line.lines)
    for line in lines:
        for text in line.lines:
            placed[*line[:2], text] -= 1
            if placed[*line[:2], text] < 0:
                parted[line[:2]][first].append(text)
    return parted
