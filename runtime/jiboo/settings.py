"""The options of a run, and the jiboo.toml files that set them for a series."""

import os
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self, TypedDict

from jiboo import devices, feeds, recognisers, separation, store, voices
from jiboo.errors import JibooError, UsageError, no_such
from jiboo.profile import BUILT_IN
from jiboo.rendering import Rendering

FILE_NAME = "jiboo.toml"
FORMAT_VERSION = 1
GUIDE_MODES = ("auto", "none", "picture")

StrPath = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """What is left out, or None, comes from a project's jiboo.toml, or else has its default."""

    out: StrPath | None
    guide: StrPath | None
    script: StrPath | None
    glossary: StrPath | None
    model: StrPath | None
    model_writes: str | None
    speech_translator: StrPath | None
    device: str | None
    separate: str | None
    separator: StrPath | None
    profile: StrPath | None
    track: str | int | None
    speakers: bool | None
    speaker_count: int | str | None
    formats: Sequence[str] | None
    lines: Sequence[str] | None
    roman: str | None
    split: bool | None
    verbatim: bool | None
    cache: bool | None
    mux: bool | None
    burn: bool | None
    font: StrPath | None


_FLAGS = ("split", "verbatim", "cache", "speakers", "mux", "burn")
_LISTS = ("formats", "lines")
# The options that name a file, each with the words that it takes in place of one.
_FILES = {
    "out": (),
    "glossary": ("none",),
    "model": ("starter",),
    "speech_translator": ("none",),
    "profile": BUILT_IN,
    "font": (),
    "separator": separation.SEPARATORS,
}
_PROJECT_KEYS = sorted(Options.__optional_keys__ - {"script"})
_REMOTE = re.compile(r"[/\\]{2}|[a-z][a-z0-9+.-]+:[/\\]", re.I)


class SettingsError(JibooError):
    """A project's jiboo.toml cannot be used."""


@dataclass(frozen=True)
class Settings:
    out: StrPath | None = None
    guide: StrPath = "auto"
    script: StrPath | None = None
    glossary: StrPath = "none"
    model: StrPath = "starter"
    model_writes: str | None = None  # None for what a Whisper model was last said to write
    speech_translator: StrPath = "none"
    device: str = "auto"
    separate: str = "auto"
    separator: StrPath = separation.SMALL
    profile: StrPath = "default"
    track: tuple[feeds.Feed, ...] = ()  # empty to choose by listening
    speakers: bool = False
    speaker_count: int | None = None  # None to tell by listening
    rendering: Rendering = field(default_factory=Rendering)
    lines_chosen: bool = False  # if not, a file that is already there keeps the lines that it has
    cache: bool = True
    mux: bool = False
    burn: bool = False
    font: StrPath | None = None
    project: tuple[Path, ...] = ()  # the files that had a say, nearest last

    def overridden(self, options: Options) -> Self:
        if unknown := sorted(options.keys() - Options.__optional_keys__):
            raise UsageError(no_such("setting", unknown[0], sorted(Options.__optional_keys__)))
        given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        for name in given.keys() & _LISTS:
            names = given[name] if isinstance(given[name], str) else " ".join(given[name])
            given[name] = tuple(names.lower().replace(",", " ").split())
        if "model_writes" in given:
            given["model_writes"] = recognisers.language(given["model_writes"])
        elif given.get("model", self.model) != self.model:
            given["model_writes"] = None  # that was said of another model
        if "device" in given:
            given["device"] = devices.spelled(given["device"])
        if "separate" in given:
            given["separate"] = separation.mode(given["separate"])
        if "track" in given:
            given["track"] = feeds.parse(given["track"])
        if not isinstance(given.get("speakers", False), bool):
            raise UsageError("speakers must be True or False; their number is speaker_count")
        if "speaker_count" in given:
            given["speaker_count"] = voices.count(given["speaker_count"])
            given.setdefault("speakers", self.speakers or bool(given["speaker_count"]))
        shown = {each.name: given.pop(each.name) for each in fields(Rendering) if each.name in given}
        given["lines_chosen"] = self.lines_chosen or bool(shown.keys() - {"formats"})
        return replace(self, rendering=replace(self.rendering, **shown), **given)


def anywhere(options: Options) -> dict[str, Any]:
    """The same options for a process that runs in another folder."""
    given: dict[str, Any] = dict(options)
    for name, words in {**_FILES, "guide": GUIDE_MODES, "script": ()}.items():
        value = given.get(name)
        if value is not None and value not in words:
            is_file = os.path.lexists(value) and (name != "model" or store.find(value) == Path(value))
            given[name] = str(Path(value).absolute()) if is_file or name == "out" else os.fspath(value)
    return given


def project_settings(folder: Path) -> Settings:
    """For the videos in a folder: every jiboo.toml from there upwards. The nearest has the last word."""
    settings, folder = Settings(), Path(os.path.abspath(folder))  # noqa: PTH100 (a link is in its own series)
    for path in reversed(list(project_files(folder))):
        try:
            options = _read(path)
            if out := options.get("out"):  # subfolders are mirrored, so that two seasons do not meet
                options["out"] = Path(out, folder.relative_to(path.parent))
            settings = replace(settings.overridden(options), project=(*settings.project, path))
        except (ValueError, UsageError) as error:
            raise SettingsError(f"{path}: {error}") from error
    return settings


def project_files(folder: Path) -> Iterator[Path]:
    return (path for above in (folder, *folder.parents) if os.path.lexists(path := above / FILE_NAME))


def _read(path: Path) -> Options:
    from jiboo import textfile  # which takes a tenth of a second to import

    try:
        written = tomllib.loads(textfile.read(path, SettingsError).text)
    except tomllib.TOMLDecodeError as error:
        advice = "; write / in paths" if re.search(r"escape|hex value", str(error)) else ""
        raise ValueError(f"is not valid TOML: {error}{advice}") from error
    if (version := written.pop("version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise ValueError(f"has version = {version!r}, and this release reads only version = {FORMAT_VERSION}")
    options: Any = {key: _checked(key, value, path.parent) for key, value in written.items()}
    checked: Options = options
    return checked


def _checked(key: str, value: object, folder: Path) -> object:
    if key == "script":
        raise ValueError("a script belongs to one video; give it with --script")
    if key in ("cluster", "keys"):
        raise ValueError(f"only the command line may name a cluster, with --{key}")
    if key not in _PROJECT_KEYS:
        if isinstance(value, dict):
            raise ValueError(f"has a [{key}] section; settings go at the top, without one")
        raise ValueError(no_such("setting", key, ["version", *_PROJECT_KEYS]))
    if key in _FLAGS:
        if not isinstance(value, bool):
            raise ValueError(f"{key} must be true or false, without quotes")
    elif key in _LISTS:
        if not isinstance(value, str | list) or not all(isinstance(item, str) for item in value):
            raise ValueError(f"{key} must be a list of names in quotes")
    elif key == "track" and type(value) is int:
        pass
    elif key == "speaker_count":
        voices.count(value)
    elif not isinstance(value, str) or not value or "\0" in value:
        raise ValueError(f"{key} must be text in quotes")
    elif key == "separator" and value.lower() == separation.PUBLISHED and not _has_published():
        raise ValueError(f"separator names {value}, which is not here; only --separator may download it")
    elif key == "roman" or value.lower() in {**_FILES, "guide": GUIDE_MODES}.get(key, ()):
        return value.lower()
    elif key == "guide":
        raise ValueError(f"guide must be one of {', '.join(GUIDE_MODES)}; a file goes beside its video")
    elif key in _FILES:
        return _located(key, value, folder)
    return value


def _has_published() -> bool:
    from jiboo.separation.published import downloaded

    return bool(downloaded())


def _located(key: str, value: str, folder: Path) -> StrPath:
    # Whoever sent a folder of videos wrote this file, and Windows would log on to any host that it names.
    if _REMOTE.match(value.strip()):
        raise ValueError(f"{key} names something on the network, which only the command line may do")
    path = folder / os.path.expanduser(value.replace("\\", "/"))  # noqa: PTH111 (Path's would raise)
    if key == "model" and not store.holds_model(path) and (pack := store.installed(value)):
        return pack
    if key == "out" or os.path.lexists(path):
        return path
    if key == "font" and not path.suffix:
        return value  # an installed family
    if key in ("model", "speech_translator"):
        if recognisers.is_on_this_computer(value):
            return value
        option = key.replace("_", "-")
        raise ValueError(f"{key} names {path}, which does not exist; only --{option} may download one")
    built_in = f"; built in are {', '.join(BUILT_IN)}" * (key == "profile")
    raise ValueError(f"{key} names {path}, which does not exist{built_in}")
