"""From the files, folders and wildcards that a user names to a list of jobs."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from jiboo.errors import JibooError, MediaError, UsageError
from jiboo.listing import matches, natural
from jiboo.video import is_output

_AUDIO = """
    aac ac3 aif aifc aiff amr ape au bwf caf dts eac3 flac m4a m4b mka mp2 mp3 oga ogg opus w64 wav wma wv
"""
_VIDEO = """
    3gp asf avi dv f4v flv gxf m2t m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv rm rmvb ts vob webm wmv wtv
"""
_SUBTITLES = "ass bak csv dfxp eaf itt json pfsx srt ssa textgrid toml tsv ttml txt vtt xml"
AUDIO_SUFFIXES = frozenset(f".{name}" for name in _AUDIO.split())
MEDIA_SUFFIXES = AUDIO_SUFFIXES | {f".{name}" for name in _VIDEO.split()}
HIDDEN = (".", "$", "@")  # how the names of bins and thumbnail folders begin
_MEDIA_ENDINGS = tuple(MEDIA_SUFFIXES)
SUBTITLE_FOLDERS = frozenset({"sub", "subs", "subtitle", "subtitles", "字幕"})
# What a shell's * also matches in a folder of videos.
_COMPANIONS = frozenset(f".{name}" for name in _SUBTITLES.split())
NO_MEDIA = "holds no video or audio files"


@dataclass(frozen=True)
class Job:
    source: Path
    folder: Path  # where its subtitles go
    error: JibooError | None = None  # set if the input gave no file to work on
    named: bool = True  # alone, and so wanted even if it is a video that Jiboo wrote


def plan(
    inputs: Iterable[str | os.PathLike[str]],
    out: str | os.PathLike[str] | None = None,
    *,
    growing: bool = False,
) -> list[Job]:
    """A job for each file, once, in the order given. `growing` folders may yet get files of one name."""
    names = [os.fspath(each) for each in inputs]
    if "" in names:  # as from a variable that is not set; Path would make it the current folder
        raise UsageError("an input's name is empty")
    given = list(map(Path, names))
    named = [path for each in given for path in _expand(each)]
    named = [path for path in named if not _is_companion(path)] or named
    found: dict[Path, tuple[Path, Path, MediaError | None]] = {}
    real = cache(_real)
    for path in named:
        for root, source, cause in _search(path):
            error = MediaError(f"{source}: {cause}") if cause else None
            found.setdefault(real(source.parent) / source.name, (root, source, error))
    if out is None:
        return [Job(source, source.parent, error, given == [source]) for _, source, error in found.values()]
    files = ((root, source) for root, source, error in found.values() if not error)
    apart = _keep_apart(((root, root / "any") for root in named) if growing else files)
    return [
        Job(source, Path(out, apart.get(root, ""), source.relative_to(root).parent), error, given == [source])
        for root, source, error in found.values()
    ]


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # unlike Path.resolve, it never raises


def _expand(path: Path) -> list[Path]:
    return [match for match in matches(path) or () if match.is_dir() or is_media(match)] or [path]


def is_media(path: Path) -> bool:
    # macOS leaves a hidden ._NAME.mp4 beside every video on a shared disk.
    return path.suffix.lower() in MEDIA_SUFFIXES and not path.name.startswith(".") and not is_output(path)


def is_subtitle_folder(path: Path) -> bool:
    """With videos of its own, its subtitles would be theirs."""
    return path.name.lower() in SUBTITLE_FOLDERS and path.is_dir() and not any(map(is_media, path.rglob("*")))


def _is_companion(path: Path) -> bool:
    if is_subtitle_folder(path):
        return True
    return (path.suffix.lower() in _COMPANIONS or is_output(path)) and os.path.lexists(path)


def _search(path: Path) -> Iterator[tuple[Path, Path, str | None]]:
    """(The folder that --out stands for, a file, why it cannot be used.)"""
    try:
        if not path.is_dir():
            missing = (
                "no video or audio file matches"
                if re.search(r"[*?]", path.name)
                else "no such file or folder"
            )
            yield path.parent, path, _unusable(path, missing)
        elif found := list(_walk(path, set())):
            yield from ((path, source, cause) for source, cause in found)
        else:
            yield path, path, NO_MEDIA
    except OSError as error:
        yield path.parent, path, f"cannot be read ({error.strerror})"


def _unusable(path: Path, missing: str) -> str | None:
    if path.is_file():
        return None
    return "is not an ordinary file" if path.exists() else missing


def _walk(folder: Path, seen: set[Path]) -> Iterator[tuple[Path, str | None]]:
    seen.add(_real(folder))
    try:
        with os.scandir(folder) as listing:  # which tells a plain file without asking the server again
            plain = {each.name: each.is_file(follow_symlinks=False) for each in listing}
        names = (name for name in plain if not plain[name] or name.lower().endswith(_MEDIA_ENDINGS))
        for path in sorted((folder / name for name in names), key=natural):
            if plain[path.name] or not path.is_dir():
                if is_media(path):
                    yield path, None if plain[path.name] else _unusable(path, "is a broken link")
            elif not path.name.startswith(HIDDEN) and _real(path) not in seen:
                yield from _walk(path, seen)
    except OSError as error:
        yield folder, f"cannot be read ({error.strerror})"


def _keep_apart(files: Iterable[tuple[Path, Path]]) -> dict[Path, Path]:
    """A subfolder of --out for each root whose files would meet another's, as two seasons' ep1 would."""
    roots_at = defaultdict(set)
    for root, source in files:
        roots_at[str(source.relative_to(root).with_suffix("")).casefold()].add(root)
    clashing = {root: _real(root).parts for roots in roots_at.values() if len(roots) > 1 for root in roots}
    shared = len(os.path.commonprefix(list(clashing.values())))  # noqa: RUF071
    # On different drives nothing is shared, and the drive's letter becomes a folder.
    return {root: Path(*(part.strip(":\\/") for part in parts[shared:])) for root, parts in clashing.items()}
