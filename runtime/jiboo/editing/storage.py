"""A document on the disk, which someone else may change at any time."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from jiboo import folders
from jiboo.atomic import remove, write_all
from jiboo.document import Document, Entry, read_stored
from jiboo.editing.history import Entries, Patch, by_id, difference, ordered, patched
from jiboo.errors import OutputError
from jiboo.records import sha256

REVISION = "revision"  # names each save, so that a copy that comes back shows which one it was made from
_REMEMBERED = 1000  # saves


class ChangedError(OutputError):
    """The file changed between reading and writing it."""


class Storage:
    def __init__(self, json: Path, unwritten: Document | None = None) -> None:
        """`unwritten` is a document that gets its file with its first edit."""
        self.json = json
        self._stored = None if unwritten else read_stored(json)
        document = unwritten or Document.parse(self._stored or b"", json)
        self.document = replace(document, entries=ordered(document.entries))  # as others last left it
        self.saved = self.document.entries
        self._base = self.saved  # what the edits that are not in the file were made to
        self._versions = {_revision(document): self.saved}
        self._writer, self._saves = os.urandom(4).hex(), 0
        self._rescue = folders.home() / "unsaved" / f"{sha256(os.fsencode(json.resolve()))[:16]}.json"
        self._is_rescued = False

    def rescued(self) -> Entries:
        """The cues with any edits that an earlier session could not save. They are merged as news is."""
        if not self._rescue.is_file():
            return self.saved
        rescue = Document.open(self._rescue)
        absent: Patch = dict.fromkeys(entry.id for entry in (*rescue.entries, *rescue.replaced))
        self._base = patched(self.saved, absent | by_id(rescue.replaced))
        self._versions[_revision(self.document)] = self._base
        self._stored, self._is_rescued = b"", True
        return patched(self.saved, absent | by_id(rescue.entries))

    def rescue(self, entries: Entries) -> None:
        """Keep the edits somewhere else, for as long as the file cannot take them."""
        before, after = (tuple(filter(None, side.values())) for side in difference(self._base, entries))
        if before or after:
            write_all({self._rescue: Document(after, edited=True, replaced=before).to_bytes()})
            self._is_rescued = True
        else:
            self.drop_rescue()

    def drop_rescue(self) -> None:
        if self._is_rescued:
            with suppress(OutputError):
                remove(self._rescue)
            self._is_rescued = False

    def news(self) -> tuple[bytes, Document, Entries] | None:
        """If someone else changed the file: its content, its document, and the cues that they began with."""
        if (stored := self._changed()) is None:
            return None
        document = Document.parse(stored, self.json)
        revision = _revision(document)
        # Another editor takes our last save in before it writes. A text editor writes back what it read.
        unknown = next(iter(self._versions.values())) if revision.startswith(self._writer) else self.saved
        self._base = self._versions.get(revision, unknown)
        known = by_id(self._base)
        entries = (old if (old := known.get(new.id)) and _same(old, new) else new for new in document.entries)
        return stored, replace(document, entries=ordered(entries)), self._base

    def accept(self, stored: bytes, document: Document, losers: Sequence[Entry]) -> None:
        self._stored, self.document = stored, replace(document, replaced=(*document.replaced, *losers))
        self.saved = self._base = self._versions[_revision(document)] = document.entries

    def document_with(self, entries: Entries) -> Document:
        """The cues that were reworded or deleted join `replaced`, as do those edited for the first time."""
        document, now = self.document, by_id(entries)
        changed = [(old, now.get(old.id)) for old in document.entries if old is not now.get(old.id)]
        if not changed and len(entries) == len(document.entries):
            return document
        lost = (
            old
            for old, new in changed
            if not new
            or (new.edited and not old.edited)
            or (old.cue.text, old.cue.translation) != (new.cue.text, new.cue.translation)
        )
        return replace(document, entries=entries, edited=True, replaced=(*document.replaced, *lost))

    def write(self, entries: Entries) -> None:
        document = self.document_with(entries)
        if document.edited:
            self._saves += 1
            document = replace(document, added=document.added | {REVISION: f"{self._writer}-{self._saves}"})
        stored = document.to_bytes()
        write_all({self.json: stored}, self._check)
        self._stored = stored
        self.saved = self._base = self._versions[_revision(document)] = entries
        if len(self._versions) > _REMEMBERED:
            del self._versions[list(self._versions)[1]]

    def _changed(self) -> bytes | None:
        """A file that is gone has nothing to overwrite."""
        stored = read_stored(self.json) if self.json.exists() else None
        return None if stored == self._stored else stored

    def _check(self) -> None:
        if self._changed() is not None:
            raise ChangedError(f"{self.json}: keeps changing, so it was not written")


def _revision(document: Document) -> str:
    return str(document.added.get(REVISION, ""))


def _same(old: Entry, new: Entry) -> bool:
    return old == new or old.line == new.line  # a confidence is rounded as it is stored
