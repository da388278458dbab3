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
SAVES = "saves"  # by session, how many of its saves the document has taken in
_REMEMBERED = 1000  # saves
_SESSIONS = 100  # the latest, which are all that `SAVES` names


class ChangedError(OutputError):
    """The file changed between reading and writing it."""


Reading = tuple[bytes, Document]


def read(json: Path) -> Reading:
    """The checksum can wait: a document is marked as edited if it changes, and else keeps these bytes."""
    stored = read_stored(json)
    return stored, Document.parse(stored, json, summed=False)


class Storage:
    def __init__(self, json: Path, unwritten: Document | None = None, known: Reading | None = None) -> None:
        """`unwritten` gets its file with its first edit. `known` is the file, just read."""
        self.json = json
        self._stored: bytes | None
        self._stored, document = (None, unwritten) if unwritten else known or read(json)
        self.document = replace(document, entries=ordered(document.entries))  # as others last left it
        self._as_left = self._stored
        self.saved = self.document.entries
        self._base = self.saved  # what the edits that are not in the file were made to
        self._versions = {_revision(document): self.saved}
        self._writer, self._saves = os.urandom(4).hex(), _saves(document)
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
        self._base = self._origin(document)
        known = by_id(self._base)
        entries = (old if (old := known.get(new.id)) and _same(old, new) else new for new in document.entries)
        return stored, replace(document, entries=ordered(entries)), self._base

    def _origin(self, theirs: Document) -> Entries:
        """The cues that someone else's document was made from, as far as that can be told."""
        is_watching = self._writer not in self._saves and self._base is self.saved
        if is_watching and not theirs.edited and "" in self._versions:
            return self.saved  # another editor undid all that it had done, and we have done nothing
        if (revision := _revision(theirs)) in self._versions:
            return self._versions[revision]  # a text editor writes back what it read
        saves = _saves(theirs)
        for revision, entries in reversed(self._versions.items()):
            writer, number = _parted(revision)
            if saves.get(writer, 0) >= number:
                return entries
        # A copy from before this session. Against the cues as they were made, no edit gives way unasked.
        document = self.document_with(self.saved)
        made = (entry for entry in (*document.replaced[::-1], *document.entries) if not entry.edited)
        return ordered(replace(entry, added={}) for entry in by_id(made).values())

    def accept(self, stored: bytes, document: Document, losers: Sequence[Entry]) -> None:
        self._stored = self._as_left = stored
        self.document = replace(
            document, edited=document.edited or bool(losers), replaced=(*document.replaced, *losers)
        )
        self.saved = self._base = self._versions[_revision(document)] = document.entries
        self._saves |= {w: n for w, n in _saves(document).items() if n > self._saves.get(w, 0)}

    def document_with(self, entries: Entries) -> Document:
        """The cues that were reworded or deleted join `replaced`, as do those edited for the first time."""
        document = self.document
        before, after = difference(document.entries, entries)
        if not before:
            return document
        changed = [(old, after[number]) for number, old in before.items() if old]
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
            self._saves[self._writer] = number = self._saves.pop(self._writer, 0) + 1
            lineage = {REVISION: f"{self._writer}-{number}", SAVES: dict([*self._saves.items()][-_SESSIONS:])}
            document = replace(document, added=document.added | lineage)
        stored = (not document.edited and self._as_left) or document.to_bytes()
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


def _parted(revision: str) -> tuple[str, int]:
    writer, _, number = revision.partition("-")
    return writer, int(number) if number.isdecimal() and len(number) < 10 else 0


def _saves(document: Document) -> dict[str, int]:
    stored, (writer, number) = document.added.get(SAVES), _parted(_revision(document))
    saves = {w: n for w, n in stored.items() if type(n) is int} if isinstance(stored, dict) else {}
    return saves | ({writer: number} if number else {})


def _same(old: Entry, new: Entry) -> bool:
    return old == new or old.line == new.line  # a confidence is rounded as it is stored
