"""A result while it is open: its video, sound and models, and the subtitle files that follow its edits."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from jiboo.annotations import RECORD
from jiboo.captions import FIELDS
from jiboo.editing import opening
from jiboo.editing.assistant import Assistant
from jiboo.editing.draft import Draft
from jiboo.editing.storage import REVISION, Storage
from jiboo.errors import JibooError
from jiboo.records import Record
from jiboo.rendering import ROMAN, SCHEMES, Rendering
from jiboo.settings import StrPath, project_settings

if TYPE_CHECKING:
    from jiboo.editing.sound import Sound


class Workpiece(Draft):
    def __init__(self, opened: opening.Opened, video: Path | None, autosave: bool) -> None:
        super().__init__(Storage(opened.json, opened.unwritten, opened.known), autosave)
        document = self._storage.document
        self.notes = list(opened.notes)  # lines for the user about what was opened
        self._is_record = RECORD in document.added
        self.video = video or (self.json.parent / document.source.path if document.source else None)
        if self.video and not self.video.is_file():
            self.notes.append(f"{self.video}: is not there, so there is no sound or picture")
            self.video = None
        self.folder = (self.video or self.json).parent  # whose jiboo.toml applies
        self.languages = document.languages
        separation = str(document.settings.get("separate", "off")) if document.pack else None
        self.assistant = Assistant(
            self.folder, document.pack, document.profile, self.languages.spoken, separation
        )
        self.has_hokkien = (
            bool(document.pack)
            or not self.languages.translation
            or 2 * sum(bool(cue.text) for cue in document.cues) >= len(self.entries)
        )
        # An earlier session may have been killed before it wrote the subtitle files.
        self._published = None if document.outputs and REVISION in document.added else self.entries

    @classmethod
    def open(cls, path: StrPath, video: StrPath | None = None, *, autosave: bool = True) -> Self:
        """`path` is a NAME.jiboo.json, a video or a subtitle file. Without `autosave`, call `save`."""
        named = Path(video) if video else None
        return cls(opening.find(Path(path), named), named, autosave)

    def publish(self) -> None:
        """Save, and bring the subtitle files up to date if there are new edits. An imported file gets one."""
        with self._writing:
            if (entries := self.entries) is not self._published or not self.is_saved:
                imported = opening.IMPORTED in self.document.added and not self.document.outputs
                self.render(self.rendering() if imported else Rendering(formats=()))
                self._published = entries

    def close(self) -> None:
        try:
            self.publish()
        finally:
            if sound := self.__dict__.get("sound"):
                sound.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def rendering(self) -> Rendering:
        """What to write by default: as before, or else as the original or the project has it."""
        document, rendering = self.document, project_settings(self.folder).rendering
        records = (Record.read(fields, self.languages) for fields in document.outputs.values())
        if written := [record.target for record in records if record]:
            view = max((target.view for target in written), key=lambda view: view.is_bilingual)
            formats = tuple(target.format for target in written if target.view == view)
            roman = SCHEMES[view.poj] if ROMAN in view.lines else None
            return Rendering(formats, view.lines, roman=roman, verbatim=view.verbatim)
        if isinstance(imported := document.added.get(opening.IMPORTED), dict):
            filled = {
                line: sum(bool(getattr(cue, name)) for cue in document.cues) for line, name in FIELDS.items()
            }
            filled[ROMAN] *= 2 * filled[ROMAN] > len(document.entries)  # not for the few that were edited
            lines = tuple(line for line in FIELDS if filled[line])
            return Rendering((str(imported.get("format")),), lines or rendering.lines)
        return rendering

    @cached_property
    def sound(self) -> "Sound | None":
        """Decoding starts when this is first read."""
        from jiboo.editing.sound import Sound

        return (
            Sound(self.video, str(self._storage.document.added.get("heard", "auto"))) if self.video else None
        )

    def shot_changes(self) -> Iterator[int]:
        """Those that recognition did not look for, since the cues were imported. It reads the whole video."""
        source = self._storage.document.source
        if self.video and source and source.frame_rate and opening.IMPORTED in self._storage.document.added:
            from jiboo.picture.shots import shot_changes

            with suppress(JibooError):  # the sound reports what is wrong with the file
                yield from shot_changes(self.video)

    @property
    def can_be_spelt(self) -> bool:
        return self.has_hokkien and self.languages.spoken.is_hokkien

    def prepare(self) -> None:
        """Do now what the first save and the first word typed would otherwise wait for."""
        for entry in self.entries:
            _ = entry.line
        if self.can_be_spelt:
            self.assistant.spelling()
            if self._storage.document.pack and not all(entry.cue.from_guide for entry in self.entries):
                self.assistant.translate("好")
