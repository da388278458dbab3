"""Where a source's results go, and which files there may be replaced.

A result is a set of files with one stem. A file that someone edited, or that Jiboo did not write, is never
replaced: a new result then takes the next stem (ep1.v2, ep1.v3), so every set stays true to its own JSON.
"""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, pairwise
from pathlib import Path
from typing import Any, NamedTuple, Self

from jiboo import formats
from jiboo.atomic import check_writable, remove, write_all
from jiboo.backups import backup_path
from jiboo.captions import TAGS, tags
from jiboo.document import Document, Origin, read_stored, with_outputs
from jiboo.errors import JibooError, OutputError
from jiboo.fingerprint import Fingerprint
from jiboo.languages import Languages
from jiboo.records import Record, Target, sha256
from jiboo.rendering import Rendering

JSON_SUFFIX = ".jiboo.json"
COPIES = "copies"  # among a document's outputs: the hashes of the files written to other folders


def targets(asked: Rendering, languages: Languages | None = None) -> dict[str, Target]:
    """By the end of its name, each file asked for."""
    views = asked.views_in(languages or Languages())
    every = (Target(name, view) for name in asked.formats for view in views)
    return {target.suffix: target for target in every}


def rendered(document: Document, wanted: Mapping[str, Target]) -> dict[str, bytes]:
    """No file without cues, since players report an empty subtitle file as broken."""
    return {
        suffix: formats.render(target.format, document, target.view)
        for suffix, target in wanted.items()
        if target.shows_any(document)
    }


class Update(NamedTuple):
    written: list[Path]
    left: list[Path]  # with someone's work in them that the document lacks
    backups: list[Path]


@dataclass(frozen=True)
class OutputSet:
    """The files with one stem, as they were when first looked at."""

    folder: Path
    stem: str

    @classmethod
    def beside(cls, path: Path) -> Self | None:
        """The set that this is the JSON, the video or a subtitle file of."""
        stems = [path.name.removesuffix(JSON_SUFFIX), path.stem]
        stems += [path.stem.removesuffix(f".{tag}") for tag in (*TAGS, "jiboo")]
        sets = (cls(path.parent, stem) for stem in stems)
        return next((found for found in sets if found.json.is_file()), None) or cls._in_language(path)

    @classmethod
    def _in_language(cls, path: Path) -> Self | None:
        """Only the document can tell whether the end of a name is the tag of its language."""
        stem = path.stem.rpartition(".")[0]
        for found in (cls(path.parent, each) for each in dict.fromkeys([stem.removesuffix(".jiboo"), stem])):
            with suppress(JibooError):
                if found.json.is_file():
                    languages = Document.open(found.json, with_cues=False).languages
                    if path.stem.removeprefix(f"{found.stem}.") in tags(languages):
                        return found
        return None

    @property
    def json(self) -> Path:
        return self.folder / f"{self.stem}{JSON_SUFFIX}"

    def path(self, suffix: str) -> Path:
        return self.folder / f"{self.stem}.{suffix}"

    @cached_property
    def stored(self) -> bytes | None:
        return read_stored(self.json) if self.json.is_file() else None

    @cached_property
    def document(self) -> Document | None:
        return None if self.stored is None else Document.parse(self.stored, self.json)

    @property
    def script(self) -> str | None:
        """The hash of the script whose wording the cues have, which is someone's work as an edit is."""
        return self.document.settings.get("script") if self.document else None

    @property
    def named_guide(self) -> Origin | None:
        """The guide, if the user named it: a later run would not find it again."""
        return (
            self.document.guide if self.document and self.document.settings.get("guide") == "file" else None
        )

    @cached_property
    def recorded(self) -> dict[str, Record]:
        document = self.document
        records = (
            [Record.read(each, document.languages) for each in document.outputs.values()] if document else []
        )
        return {record.target.suffix: record for record in records if record}

    @cached_property
    def _contents(self) -> dict[str, bytes | None]:
        return {}

    def content(self, suffix: str) -> bytes | None:
        if suffix not in self._contents:
            path = self.path(suffix)
            self._contents[suffix] = path.read_bytes() if path.is_file() else None
        return self._contents[suffix]

    def is_untouched(self, suffix: str) -> bool:
        """Whether the file is as it was when the document last knew all that it says."""
        content, record = self.content(suffix), self.recorded.get(suffix)
        return content is None or (record is not None and record.sha256 == sha256(content))

    def targets(self, asked: Rendering, languages: Languages | None = None) -> dict[str, Target]:
        """Those asked for, and those written earlier, which must not be left stale.

        `languages` are those of a document that is to take this one's place.
        """
        languages = languages or (self.document.languages if self.document else Languages())
        earlier = (Target(name, view.within(languages)) for name, view in self._there().values())
        return {target.suffix: target for target in earlier} | targets(asked, languages)

    def _there(self) -> dict[str, Target]:
        return {end: record.target for end, record in self.recorded.items() if self.path(end).is_file()}

    def protected(
        self, asked: Rendering, document: Document | None, languages: Languages | None = None
    ) -> list[Path]:
        """What writing this new document would destroy."""
        wanted = self.targets(asked, document.languages if document else languages)
        others = [
            suffix
            for suffix in self._there() | wanted
            if self.content(suffix) is not None
            and (not self.is_untouched(suffix) or self.recorded[suffix].theirs)
        ]
        new = rendered(document, {end: wanted[end] for end in others if end in wanted}) if document else {}
        paths = [self.path(suffix) for suffix in others if new.get(suffix) != self.content(suffix)]
        unscripts = self.script and document and not document.settings.get("script")
        unguides = (
            self.named_guide and document and document.settings.get("guide") == "auto" and not document.guide
        )
        return (
            [*paths, self.json]
            if self.document and (self.document.edited or unscripts or unguides)
            else paths
        )

    def update(self, asked: Rendering) -> tuple[list[Path], list[Path]]:
        """Render what is missing, or behind the JSON. Returns the files written and those left alone."""
        assert self.document
        update = self.bring_up_to(self.document, asked, {})
        return update.written + update.backups, update.left

    def bring_up_to(
        self,
        document: Document,
        asked: Rendering,
        taken: Mapping[str, Collection[str]],
        copies: Mapping[Path, bytes] | None = None,
        notes: Mapping[str, Any] | None = None,
    ) -> Update:
        """`taken` has the edited files whose edits the document holds, each with the digests of its cues.

        `copies` for other folders are written in the same step, and `notes` on them join the records.
        """
        wanted, records = self.targets(asked), dict(self.recorded)
        new, files, backups, left, emptied = rendered(document, wanted), dict(copies or {}), {}, [], []
        for suffix, target in wanted.items():
            path, old, content = self.path(suffix), self.content(suffix), new.get(suffix)
            record = target.record(content or b"", document)
            if old is not None and old != content:
                if suffix not in taken and not self.is_untouched(suffix):
                    left.append(path)
                    continue
                if suffix in taken or records[suffix].theirs:
                    shown = taken[suffix] if suffix in taken else records[suffix].digests.values()
                    if (sorted(shown), records[suffix].cast) == (
                        sorted(record.digests.values()),
                        record.cast,
                    ):
                        records[suffix] = replace(record, sha256=sha256(old), theirs=True)
                        continue
                    backups[backup_path(path)] = old
            if content is None:
                records.pop(suffix, None)
                emptied += [path] * (old is not None)
            else:
                records[suffix] = record
                files |= {path: content} if content != old else {}
        json, read = {}, self.stored
        outputs = document.outputs | {suffix: record.fields() for suffix, record in records.items()}
        outputs.update(notes or {})
        if document is not self.document:
            json[self.json] = replace(document, outputs=outputs).to_bytes()
        elif records != self.recorded or notes:
            json[self.json] = with_outputs(read := self.json.read_bytes(), outputs)

        def check() -> None:
            if json and read is not None and self.json.read_bytes() != read:
                raise OutputError(
                    f"{self.json}: someone saved it just now, so nothing was written; try again"
                )

        # The JSON goes last: it marks the source as done, and the edits as taken in.
        write_all(backups | files | json, check)
        for path in emptied:
            remove(path)
        return Update(list(files), left, list(backups))

    def write(self, document: Document, asked: Rendering) -> list[Path]:
        wanted = self.targets(asked, document.languages)
        new = rendered(document, wanted)
        records = {s: wanted[s].record(new[s], document).fields() for s in new}
        if self.document and COPIES in self.document.outputs:
            records[COPIES] = self.document.outputs[COPIES]
        # The JSON goes last, because it is what marks the source as done.
        files = {self.path(suffix): content for suffix, content in new.items()}
        files[self.json] = replace(document, outputs=records).to_bytes()
        for suffix in (self._there() | wanted).keys() - new.keys():
            remove(self.path(suffix))
        write_all(files)
        return list(files)


class Outputs:
    """The sets of files that one source has in a folder, or may have."""

    def __init__(
        self,
        folder: Path,
        fingerprint: Fingerprint,
        has_twin: bool,
        asked: Rendering,
        languages: Languages | None = None,
    ) -> None:
        """`languages` are those that a new result is expected to have."""
        self._languages = languages or Languages()
        self._folder, self._fingerprint, self._asked = folder, fingerprint, asked
        source = fingerprint.path
        real = source.parent.resolve() / source.name
        try:
            self.source_path = Path(os.path.relpath(real, folder.resolve())).as_posix()
        except ValueError:  # on another drive
            self.source_path = real.as_posix()
        # A source keeps the stem that it has. Otherwise ep1.mp4 and ep1.mkv each take their whole name.
        short, long = self._existing(source.stem), self._existing(source.name)
        if any(map(self._is_own, long)):
            self._stem = source.name
        elif any(map(self._is_own, short)):
            self._stem = source.stem
        else:
            self._stem = source.name if has_twin else source.stem
        self._own = [found for found in (long if self._stem == source.name else short) if self._is_own(found)]

    def _versions(self, stem: str) -> Iterator[OutputSet]:
        for version in count(1):
            yield OutputSet(self._folder, stem if version == 1 else f"{stem}.v{version}")

    def _existing(self, stem: str) -> list[OutputSet]:
        found = []
        for candidate, following in pairwise(self._versions(stem)):
            # The next version knows the names that sent it there, in whatever language it is.
            if not (
                candidate.document
                or any(candidate.path(end).is_file() for end in targets(self._asked, self._languages))
                or any(candidate.path(end).is_file() for end in following.recorded)
            ):
                break
            found.append(candidate)
        return found

    def _is_own(self, found: OutputSet) -> bool:
        """Made from the file in this place, or from this file before it was moved or renamed."""
        source = found.document and found.document.source
        if not source:
            return False
        if source.path == self.source_path:
            return True
        made_from = self._folder.resolve() / source.path
        if made_from.exists() and not made_from.samefile(self._fingerprint.path):
            return False
        return self._fingerprint.matches(source, same_path=False)

    @property
    def results(self) -> list[Path]:
        """The JSON of each set that was made from the source, oldest first."""
        return [found.json for found in self._own]

    @property
    def scripts(self) -> list[str]:
        return [found.script for found in self._own if found.script]

    @property
    def named_guides(self) -> list[Origin]:
        return [found.named_guide for found in self._own if found.named_guide]

    def written_hashes(self) -> set[str]:
        return {record.sha256 for found in self._own for record in found.recorded.values()}

    def current(
        self, pack: Origin, guide: Origin | None, settings: dict[str, Any]
    ) -> tuple[OutputSet, Document] | None:
        """The set that was made from the source as it is now, with this pack, guide and settings."""
        for found in self._own:
            document = found.document
            assert document and document.source
            if (document.pack, document.guide, document.settings) == (
                pack,
                guide,
                settings,
            ) and self._fingerprint.matches(document.source, document.source.path == self.source_path):
                return found, document
        return None

    def _vacant(self, document: Document | None) -> tuple[OutputSet, list[Path]]:
        """The first set that holds nobody's work, and the files that ruled out those before it."""
        passed: list[Path] = []
        for candidate in self._versions(self._stem):
            if candidate.document and not self._is_own(candidate):
                passed.append(candidate.json)
            elif protected := candidate.protected(self._asked, document, self._languages):
                passed += protected
            else:
                break
        return candidate, passed

    def check(self) -> tuple[list[Path], list[Path]]:
        """What `write` is likely to return."""
        vacant, passed = self._vacant(None)
        paths = [*map(vacant.path, vacant.targets(self._asked, self._languages)), vacant.json]
        check_writable(self._folder, paths)
        return paths, passed

    def write(self, document: Document) -> tuple[list[Path], list[Path]]:
        """Returns the files written and those left alone. It looks afresh: people edit while we listen."""
        vacant, passed = self._vacant(document)
        return vacant.write(document, self._asked), passed
