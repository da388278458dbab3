"""The subtitle files that belong to a video, told by their names."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from itertools import chain
from pathlib import Path

from jiboo.inputs import MEDIA_SUFFIXES, is_subtitle_folder

UNREADABLE_SUFFIXES = (".smi", ".stl", ".sub", ".sup")  # found only so that the user can be told
GUIDE_SUFFIXES = (".srt", ".ass", ".ssa", ".vtt", ".ttml", ".dfxp", ".itt", ".xml", *UNREADABLE_SUFFIXES)

# The tags that may follow the video's name, best first. Any other (en, forced, nan, 2) rules a file out.
_TRADITIONAL = {
    "tw",
    "hant",
    "cht",
    "tc",
    "zht",
    "big5",
    "traditional",
    "繁體",
    "繁体",
    "繁中",
    "繁",
    "繁體中文",
    "正體中文",
}
_SIMPLIFIED = {
    "cn",
    "hans",
    "chs",
    "sc",
    "zhs",
    "sg",
    "gb",
    "simplified",
    "简体",
    "簡體",
    "简中",
    "簡中",
    "简",
    "简体中文",
}
_CHINESE = {
    "zh",
    "zho",
    "chi",
    "cmn",
    "hk",
    "chinese",
    "mandarin",
    "中文",
    "華語",
    "國語",
    "中字",
    "中文字幕",
}
NEUTRAL_TAGS = {"default", "sdh", "cc", "utf8", "taiwan", "字幕"}
MANDARIN_TAGS = _TRADITIONAL | _SIMPLIFIED | _CHINESE
_TAGS = MANDARIN_TAGS | NEUTRAL_TAGS
_SEPARATOR = re.compile(r"[-._ ()\[\]（）]+")


def fold(name: str) -> str:
    """Windows ignores case, and macOS decomposes accents."""
    return unicodedata.normalize("NFC", name).casefold()


def tags_of(ending: str) -> list[str]:
    return list(filter(None, _SEPARATOR.split(fold(ending))))


class Folder:
    """One listing of a folder, which serves all of the videos in it."""

    def __init__(self, path: Path, other_tags: Iterable[str] = ()) -> None:
        """`other_tags` admit files in other languages."""
        self._path, self._tags = path, _TAGS.union(other_tags)

    @cached_property
    def _files(self) -> list[Path]:
        return sorted(self._path.iterdir())

    @cached_property
    def _videos(self) -> dict[str, list[Path]]:
        videos: dict[str, list[Path]] = {}
        for file in self._files:
            if file.suffix.lower() in MEDIA_SUFFIXES:
                videos.setdefault(fold(file.stem), []).append(file)
        return videos

    @cached_property
    def _subtitle_files(self) -> list[Path]:
        below = (sorted(folder.glob("*")) for folder in self._files if is_subtitle_folder(folder))
        files = chain(self._files, *below)
        return [file for file in files if file.suffix.lower() in GUIDE_SUFFIXES and file.is_file()]

    @cached_property
    def _endings(self) -> dict[str, list[tuple[Path, str]]]:
        """By each name that a subtitle file's starts with, the file and the rest of its stem."""
        endings: dict[str, list[tuple[Path, str]]] = {}
        for file in self._subtitle_files:
            stem = fold(file.stem)
            for at in range(len(stem), 0, -1):
                if at == len(stem) or _SEPARATOR.match(stem, at):
                    endings.setdefault(stem[:at], []).append((file, stem[at:]))
                    if stem[:at] in self._videos:
                        break  # ep1.tw.srt is for ep1.tw.mp4, if there is one, and not for ep1.mp4
        return endings

    def has_twin(self, video: Path) -> bool:
        """Whether another video here differs only in its extension."""
        return any(other.name != video.name for other in self._videos.get(fold(video.stem), ()))

    def sidecars(self, video: Path) -> list[Path]:
        """The files that may be a video's Mandarin subtitles, likeliest first."""
        return [file for file, _ in self.tagged(video)]

    def tagged(self, video: Path) -> list[tuple[Path, set[str]]]:
        """Each sidecar with the tags in its name."""
        tagged = ((file, set(tags_of(ending))) for file, ending in self.named_after(video))
        return [(file, tags) for file, tags in tagged if tags <= self._tags]

    def named_after(self, video: Path) -> list[tuple[Path, str]]:
        """Every subtitle file whose name starts with the video's, with the rest of its stem."""
        return [
            (file, ending)
            for name in dict.fromkeys([fold(video.name), fold(video.stem)])
            for file, ending in sorted(self._endings.get(name, ()), key=_likeliest_first)
            if not ending or tags_of(ending)
        ]


def _likeliest_first(found: tuple[Path, str]) -> tuple[int, int]:
    return _rank(set(tags_of(found[1]))), GUIDE_SUFFIXES.index(found[0].suffix.lower())


def _rank(tags: set[str]) -> int:
    if tags & _TRADITIONAL:
        return 0
    if tags & _SIMPLIFIED:
        return 3
    return 1 if tags & _CHINESE else 2
