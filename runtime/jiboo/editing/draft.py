"""The cues as they stand, with their history, kept in step with the files."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from threading import RLock
from typing import Final, Literal

from jiboo import delivery
from jiboo.atomic import remove, write_all
from jiboo.document import Document, read_stored
from jiboo.editing import history
from jiboo.editing.errors import Disagreement, EditError
from jiboo.editing.history import Entries, Files, Patch, Step
from jiboo.editing.merging import merge
from jiboo.editing.storage import ChangedError, Storage
from jiboo.errors import JibooError
from jiboo.formats import ARCHIVAL, EDITABLE
from jiboo.outputs import JSON_SUFFIX, OutputSet
from jiboo.records import Record, sha256
from jiboo.rendering import Rendering
from jiboo.rules import Rules

MINE: Final = "mine"
Side = Path | Literal["mine"]

_TRIES = 3


class Draft:
    """One thread may edit while others save. `entries` is replaced whole, and is always in order of time."""

    def __init__(self, storage: Storage, autosave: bool) -> None:
        self._storage, self._autosave = storage, autosave
        self.json, self.entries = storage.json, storage.rescued()
        document = storage.document
        self.rules = Rules(
            document.profile, document.frame_rate, document.source.cuts_ms if document.source else ()
        )
        self._done: list[Step] = []
        self._undone: list[Step] = []
        self._editing, self._writing = RLock(), RLock()  # whoever takes both takes `_writing` first
        self.is_at_risk = False  # some edits are in no file at all
        self._last_id = 0
        self._note_ids(document)
        self._stamps = self._seen = self._stamped()

    @property
    def document(self) -> Document:
        """As it is saved, or is about to be."""
        return self._storage.document_with(self.entries)

    @property
    def is_saved(self) -> bool:
        return self.entries is self._storage.saved

    def undo(self) -> Step:
        """Returns the step that was taken back."""
        with self._editing:
            if not self._done:
                raise EditError("There is nothing to undo.")
            step = self._travel(self._done, self._undone)
        self._changed()
        return step

    def redo(self) -> Step:
        with self._editing:
            if not self._undone:
                raise EditError("There is nothing to redo.")
            step = self._travel(self._undone, self._done)
        self._changed()
        return step

    def save(self, prefer: Side | None = None) -> int:
        """Write the JSON, after taking in what others changed in it. Returns how many cues they changed.

        If that raises, the edits are kept elsewhere, and come back when the file is next opened.
        """
        with self._writing:
            try:
                taken, self.is_at_risk = self._save(prefer), False
            except JibooError:
                self.is_at_risk = not self.is_saved
                with suppress(JibooError):
                    self._storage.rescue(self.entries)
                    self.is_at_risk = False
                raise
            finally:
                self._stamps[self.json] = _stamp(self.json)
            self._storage.drop_rescue()
            return taken

    def has_news(self) -> bool:
        """Whether a file has changed, and was the same at the last call: it may still be half written."""
        seen, self._seen = self._seen, self._stamped()
        return seen == self._seen != self._stamps

    def refresh(self, prefer: Side | None = None) -> int:
        """As `save`, and take in what others changed in the SRT, VTT or ASS too."""
        with self._writing:
            try:
                taken = self.save(prefer)
                if self._touched():
                    taken += self._render(Rendering(formats=()), None, prefer)[1]
                return taken
            finally:
                self._stamps = self._stamped()

    def render(self, rendering: Rendering, out: Path | None = None) -> delivery.Delivery:
        """As `jiboo render`: these formats are written, and those written before are brought up to date."""
        with self._writing:
            self.save()
            if not self.json.exists():
                self._storage.write(self.entries)
            return self._render(rendering, out, None)[0]

    def _render(
        self, rendering: Rendering, out: Path | None, prefer: Side | None
    ) -> tuple[delivery.Delivery, int]:
        from jiboo.edits import ConflictError

        try:
            made = delivery.render(self.json, rendering, out, self.json if prefer == MINE else prefer)
        except ConflictError as error:
            raise Disagreement(self._touched() or [self.json], error.conflicts) from error
        taken = self.save()
        self._stamps = self._stamped()
        return made, taken

    def _save(self, prefer: Side | None) -> int:
        taken = 0
        for tries_left in reversed(range(_TRIES)):
            taken += self._take_in(prefer)
            try:
                if not self.is_saved:
                    self._storage.write(self.entries)
                break
            except ChangedError:
                if not tries_left:
                    raise
        return taken

    def _take_in(self, prefer: Side | None) -> int:
        if not (news := self._storage.news()):
            return 0
        stored, document, base = news
        with self._editing:
            self._note_ids(document)
            merged = merge(base, self.entries, document.entries, prefer == MINE, self._new_ids())
            if merged.conflicts and prefer not in (MINE, self.json):
                raise Disagreement([self.json], merged.conflicts)
            self._storage.accept(stored, document, merged.losers)
            entries = history.patched(self.entries, merged.patch)
            is_theirs = entries == document.entries and not merged.losers  # which must be saved
            self.entries = (
                document.entries if is_theirs else history.rejudged(self.entries, entries, self.rules)
            )
            # Undoing must not take back someone else's work.
            self._done = history.without(self._done, merged.patch)
            self._undone = history.without(self._undone, merged.patch)
        return len(merged.patch.keys() & {entry.id for entry in (*base, *document.entries)})

    def _change(self, name: str, make: Callable[[], Patch], files: Files | None = None) -> tuple[int, ...]:
        """`make` sees the cues while nobody else changes them. Returns the ids of those that it gave."""
        with self._editing:
            made = make()
            old = history.by_id(self.entries[at] for at in history.positions(self.entries, made))
            patch = {number: entry for number, entry in made.items() if entry != old.get(number)}
            if not (patch or files):
                return ()
            entries = history.rejudged(self.entries, history.patched(self.entries, patch), self.rules)
            was = {path: _content(path) for path in files or {}}
            step = Step(name, tuple(patch), *history.difference(self.entries, entries), was, files or {})
            self._take(step, entries)
            self._done.append(step.reversed())
            self._undone.clear()
        self._changed()
        return step.ids

    def _travel(self, steps: list[Step], back: list[Step]) -> Step:
        step = steps[-1]  # it stays if the disk refuses it
        if any(_content(path) != content for path, content in step.files_before.items()):
            steps.pop()
            raise EditError("The glossary has changed since, so it was left as it is.")
        self._take(step, history.patched(self.entries, step.after))
        back.append(steps.pop().reversed())
        return step

    def _changed(self) -> None:
        if self._autosave:
            self.save()

    def _take(self, step: Step, entries: Entries) -> None:
        write_all({path: content for path, content in step.files_after.items() if content is not None})
        for path in (path for path, content in step.files_after.items() if content is None):
            remove(path)
        if step.after:
            self.entries = entries

    def _note_ids(self, document: Document) -> None:
        every = (*self.entries, *document.entries, *document.replaced)
        self._last_id = max([self._last_id, *(entry.id for entry in every)])

    def _new_id(self) -> int:
        """One that stays this cue's: saving would change it if someone else had just taken it."""
        with suppress(JibooError):
            if self._autosave and (news := self._storage.news()):
                self._note_ids(news[1])
        return next(self._new_ids())

    def _new_ids(self) -> Iterator[int]:
        for number in count(self._last_id + 1):
            self._last_id = number
            yield number

    def _subtitles(self) -> Iterable[tuple[Path, str]]:
        """Those whose edits can be taken in, with the hashes that they were written with."""
        names = OutputSet(self.json.parent, self.json.name.removesuffix(JSON_SUFFIX))
        document = self._storage.document
        for record in (Record.read(fields, document.languages) for fields in _without_digests(document)):
            if record and record.target.format in (*EDITABLE, *ARCHIVAL):
                yield names.path(record.target.suffix), record.sha256

    def _touched(self) -> list[Path]:
        return [
            p
            for p, written in self._subtitles()
            if (now := _content(p)) is not None and sha256(now) != written
        ]

    def _stamped(self) -> dict[Path, tuple[int, int] | None]:
        return {path: _stamp(path) for path in (self.json, *(path for path, _ in self._subtitles()))}


def _without_digests(document: Document) -> list[dict[str, object]]:
    """They are most of a record, and slow to read."""
    return [fields | {"cues": ""} for fields in document.outputs.values() if isinstance(fields, dict)]


def _content(path: Path) -> bytes | None:
    return read_stored(path) if path.exists() else None


def _stamp(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns
    return None
