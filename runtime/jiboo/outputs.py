"""Where a source's results go, and which files there may be replaced.

A result is a set of files with one stem. A file that someone edited, or that Jiboo did not write, is never
replaced: a new result then takes the next stem (ep1.v2, ep1.v3), so every set stays true to its own JSON.
"""

import hashlib
import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from jiboo.atomic import check_writable, remove, write_all
from jiboo.document import Document, Origin, with_outputs
from jiboo.fingerprint import Fingerprint
from jiboo.formats import FORMATS

LANGUAGES = "nan-zh"


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _render(document: Document, formats: Collection[str]) -> dict[str, bytes]:
    """Nothing without cues, since players report an empty subtitle file as broken."""
    cues = document.cues
    return {name: FORMATS[name](cues).encode(errors="replace") for name in formats} if cues else {}


@dataclass(frozen=True)
class OutputSet:
    """The files with one stem, as they were when first looked at."""

    folder: Path
    stem: str

    @property
    def json(self) -> Path:
        return self.folder / f"{self.stem}.jiboo.json"

    def path(self, format_name: str) -> Path:
        return self.folder / f"{self.stem}.{LANGUAGES}.{format_name}"

    @cached_property
    def document(self) -> Document | None:
        return Document.open(self.json) if self.json.is_file() else None

    @cached_property
    def hashes(self) -> dict[str, str]:
        """Of the subtitle files that exist, by format."""
        return {name: _sha256(path.read_bytes()) for name in FORMATS if (path := self.path(name)).is_file()}

    @property
    def recorded(self) -> dict[str, str]:
        return self.document.outputs if self.document else {}

    def formats(self, asked: Collection[str]) -> list[str]:
        """Those asked for, and those written earlier, which must not be left stale."""
        return [name for name in FORMATS if name in asked or (name in self.recorded and name in self.hashes)]

    def others_work(self, asked: Collection[str], rendered: Mapping[str, bytes]) -> list[str]:
        """The formats whose file holds something that we neither wrote nor are about to write."""
        ours = {*self.recorded.values(), *map(_sha256, rendered.values())}
        return [name for name in self.formats(asked) if name in self.hashes and self.hashes[name] not in ours]

    def protected(self, asked: Collection[str], rendered: Mapping[str, bytes]) -> list[Path]:
        edited_json = [self.json] if self.document and self.document.edited else []
        return [*map(self.path, self.others_work(asked, rendered)), *edited_json]

    def update(self, asked: Collection[str]) -> tuple[list[Path], list[Path]]:
        """Render what is missing, or behind the JSON. Returns the files written and those left alone."""
        document = self.document
        assert document is not None
        rendered = _render(document, self.formats(asked))
        left = self.others_work(asked, rendered)
        due = {
            name: content
            for name, content in rendered.items()
            if name not in left and self.hashes.get(name) != _sha256(content)
        }
        files = {self.path(name): content for name, content in due.items()}
        written = list(files)
        outputs = self.recorded | {name: _sha256(content) for name, content in due.items()}
        if outputs != self.recorded:
            files[self.json] = with_outputs(self.json.read_bytes(), outputs)
        write_all(files)
        return written, [self.path(name) for name in left]

    def write(self, document: Document, asked: Collection[str]) -> list[Path]:
        formats = self.formats(asked)
        rendered = _render(document, formats)
        document = replace(document, outputs={name: _sha256(content) for name, content in rendered.items()})
        # The JSON goes last, because it is what marks the source as done.
        files = {self.path(name): content for name, content in rendered.items()} | {
            self.json: document.to_bytes()
        }
        for name in set(formats) - set(rendered):
            remove(self.path(name))
        write_all(files)
        return list(files)


class Outputs:
    """The sets of files that one source has in a folder, or may have."""

    def __init__(
        self, folder: Path, fingerprint: Fingerprint, has_twin: bool, asked: Collection[str]
    ) -> None:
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
        for candidate in self._versions(stem):
            if not (candidate.document or candidate.hashes):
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

    def written_hashes(self) -> set[str]:
        return {sha256 for found in self._own for sha256 in found.recorded.values()}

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
            rendered = (
                _render(document, candidate.formats(self._asked)) if document and candidate.hashes else {}
            )
            if candidate.document and not self._is_own(candidate):
                passed.append(candidate.json)
            elif protected := candidate.protected(self._asked, rendered):
                passed += protected
            else:
                break
        return candidate, passed

    def check(self) -> None:
        vacant, _ = self._vacant(None)
        check_writable(self._folder, [*map(vacant.path, vacant.formats(self._asked)), vacant.json])

    def write(self, document: Document) -> tuple[list[Path], list[Path]]:
        """Returns the files written and those left alone. It looks afresh: people edit while we listen."""
        vacant, passed = self._vacant(document)
        return vacant.write(document, self._asked), passed
