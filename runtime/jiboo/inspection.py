"""Checks and repairs subtitle files, with what their video or their document says of the picture."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

from jiboo.atomic import write_all
from jiboo.backups import backup_path
from jiboo.captions import BILINGUAL, TAGS, tags
from jiboo.checking import Check, Violation
from jiboo.errors import JibooError, MediaError, OutputError
from jiboo.inputs import MEDIA_SUFFIXES
from jiboo.language import spoken_in
from jiboo.listing import files
from jiboo.profile import Profile
from jiboo.reading import SUFFIXES, SubtitleError, SubtitleFile, read_bytes
from jiboo.rendering import ROMAN
from jiboo.settings import Settings, project_settings
from jiboo.timecode import Timecode, timestamp


def subtitle_files(inputs: Iterable[str]) -> list[Path]:
    named = files(inputs, SUFFIXES, "subtitle file")
    # A shell's * also matches these, and must give what a wildcard that Jiboo expands would.
    beside = (*MEDIA_SUFFIXES, ".json", ".toml", ".csv", ".bak")
    return [path for path in named if not (path.suffix.lower() in beside and path.is_file())] or named


@dataclass(frozen=True)
class Report:
    path: Path
    cues: int
    frame_rate: Fraction | None
    timecode: Timecode | None  # of the first frame, if the picture is known
    bilingual: bool
    violations: tuple[Violation, ...]  # after a repair, those that are left
    repaired: int = 0
    written: Path | None = None
    backup: Path | None = None

    def label(self, ms: int) -> str:
        return str(self.timecode.after(ms)) if self.timecode else timestamp(ms)


@dataclass(frozen=True)
class _Setting:
    profile: Profile
    frame_rate: Fraction | None = None
    timecode: Timecode | None = None
    cuts_ms: tuple[int, ...] = ()
    bilingual: bool | None = None
    glossed: bool | None = None


@dataclass(frozen=True)
class Inspector:
    """What is not given comes from a jiboo.toml, the JSON beside a file that Jiboo wrote, or the file."""

    profile: Path | str | None = None  # a built-in style's name, or a file
    video: Path | None = None
    frame_rate: Fraction | None = None
    bilingual: bool | None = None

    def check(self, path: Path) -> Report:
        file = SubtitleFile.open(path)
        return _report(*self._check(file))

    def fix(self, path: Path, out: Path | None = None) -> Report:
        """Repairs the file where it is, beside a copy of it as it was, or else into the new file `out`."""
        original = read_bytes(path)
        check, setting = self._check(SubtitleFile.parse(original, path))
        if not (check.repairs or out):
            return _report(check, setting)
        content = check.file.changed(check.repairs) if check.repairs else original
        file = SubtitleFile.parse(content, path)
        if [cue.lines for cue in file.cues] != [
            check.repairs.get(index, cue).lines for index, cue in enumerate(check.file.cues)
        ]:
            raise OutputError(
                f"{path}: cannot be repaired without harm to its markup, so it is left as it is"
            )
        again = Check(
            file, setting.profile, check.rules.rate, setting.cuts_ms, check.bilingual, setting.glossed
        )
        after = _report(again, setting, with_repairs=False)
        if out and os.path.lexists(out) and not (out.is_file() and read_bytes(out) == content):
            raise OutputError(f"{out}: exists already; name a new file")
        backup = None if out else backup_path(path)
        write_all(({backup: original} if backup else {}) | {out or Path(os.path.realpath(path)): content})
        left = {(violation.cue - 1, violation.rule) for violation in after.violations}
        repaired = sum((index, rule) not in left for index, rule, _ in check.broken)
        return replace(after, repaired=repaired, written=out or path, backup=backup)

    def _check(self, file: SubtitleFile) -> tuple[Check, _Setting]:
        if not file.source.strip():  # as a failed export leaves it
            raise SubtitleError(f"{file.path}: is empty")
        setting = _as_made(file.path) or _as_found(file)
        named = self.profile or project_settings(file.path.parent).profile
        if self.profile or named != Settings.profile:
            profile = Profile.read(named if isinstance(named, str) else Path(named), setting.profile.script)
            setting = replace(setting, profile=profile)
        if self.video:
            setting = _with_picture(setting, self.video)
        if self.frame_rate and self.frame_rate != setting.frame_rate:
            setting = replace(setting, frame_rate=self.frame_rate, timecode=Timecode(0, self.frame_rate))
        bilingual = setting.bilingual if self.bilingual is None else self.bilingual
        return Check(
            file, setting.profile, setting.frame_rate, setting.cuts_ms, bilingual, setting.glossed
        ), setting


def _report(check: Check, setting: _Setting, with_repairs: bool = True) -> Report:
    file, violations = check.file, tuple(check.violations(with_repairs))
    return Report(file.path, len(file.cues), check.rules.rate, setting.timecode, check.bilingual, violations)


def _as_made(path: Path) -> _Setting | None:
    if "." not in path.stem:
        return None
    from jiboo.document import Document
    from jiboo.outputs import OutputSet
    from jiboo.records import Record

    if not (found := OutputSet.beside(path)):
        return None
    with suppress(JibooError):  # the file can be checked without it, and the report says at which rate
        document, suffix = Document.open(found.json, with_cues=False), path.name[len(found.stem) + 1 :]
        if view := tags(document.languages).get(suffix.rpartition(".")[0]):
            record = Record.read(document.outputs.get(suffix), document.languages)
            is_told = document.languages.spoken.is_hokkien  # Tâi-lô can be told from its spelling
            glossed = None if is_told else ROMAN in (record.target.view if record else view).lines
            cuts_ms = document.source.cuts_ms if document.source else ()
            picture = document.frame_rate, document.timecode, cuts_ms
            return _Setting(document.profile, *picture, view.is_bilingual, glossed)
    return None


def _as_found(file: SubtitleFile) -> _Setting:
    stem = file.path.stem
    if stem.endswith(tuple(f".{tag}" for tag in TAGS)):
        return _Setting(Profile.read(), bilingual=stem.endswith(BILINGUAL))
    return _Setting(Profile.read(script=spoken_in([cue.lines[0] for cue in file.cues], stem).script))


def _with_picture(setting: _Setting, video: Path) -> _Setting:
    from jiboo.container import open_container, picture_stream, start_timecode, steady_rate
    from jiboo.picture.shots import shot_changes

    with open_container(video) as container:
        if (picture := picture_stream(container)) is None:
            raise MediaError(f"{video}: has no picture")
        rate, start = steady_rate(picture), start_timecode(container, picture)
    cuts_ms = tuple(shot_changes(video))
    return replace(
        setting, frame_rate=rate, timecode=start or (Timecode(0, rate) if rate else None), cuts_ms=cuts_ms
    )
