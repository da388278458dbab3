"""The files of one folder."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message

from jiboo_tui.news import Facts
from jiboo_tui.queue.details import guide_word
from jiboo_tui.queue.listing import Item, listing
from jiboo_tui.queue.survey import Survey
from jiboo_tui.translation import later, tr
from jiboo_tui.widgets.cells import REST, Cell, fitted
from jiboo_tui.widgets.rows import Menu
from jiboo_tui.words import clock, place, plain

_ROOM_FOR_ALL = 66


class Browser(Menu):
    KEYS_TITLE = later("Files")
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "enter",
            "choose",
            "Open",
            tooltip="Open a folder; edit a file, or queue it if it is new",
        ),
        Binding("a,insert", "add", "Queue it", tooltip="Queue this file, or this folder and those in it"),
        Binding("A,ctrl+n", "add_all", "Queue the whole of the folder that is open", show=False),
        Binding("e,ctrl+e", "edit", "Edit this file's subtitles", show=False),
        Binding("right,l", "descend", "Open this folder", show=False),
        Binding("left,h,backspace", "ascend", "Go to the folder above", show=False),
        Binding("full_stop", "everything", "Show or hide each video's subtitle files", show=False),
    ]
    HEADED: ClassVar = True

    @dataclass
    class Add(Message):
        path: Path

    @dataclass
    class Edit(Message):
        path: Path

    def __init__(self, folder: Path, survey: Survey) -> None:
        super().__init__()
        self.folder, self._survey = folder, survey
        self._items: list[Item] = []
        self._everything = False
        self._chosen: Item | None = None
        self._turn = asyncio.Lock()

    @property
    def item(self) -> Item | None:
        return self._items[self.cursor] if self._items else None

    async def open(self, folder: Path | None = None, at: Path | None = None) -> None:
        """Without a folder, this one is read again."""
        async with self._turn:
            folder = folder or self.folder
            try:
                items = await asyncio.to_thread(listing, folder, self._everything)
            except OSError as error:
                self.notify(f"{folder}: {error.strerror}", severity="error")
                return
            is_same = bool(folder == self.folder and self._items)
            at = at or (self.item.path if is_same and self.item else None)
            row = next((n for n, item in enumerate(items) if item.path == at), self.cursor if is_same else 1)
            self.folder, self._items, self.cursor = folder, items, 0
            self._entitle()
            self.changed()
            self.move_to(row)

    def on_resize(self) -> None:
        self._entitle()

    def _entitle(self) -> None:
        title = fitted(plain(place(self.folder)), max(10, self.size.width - 4), "tail")
        self.border_title = Content(title.rstrip())

    def count(self) -> int:
        return len(self._items)

    def heading(self, width: int) -> Sequence[Cell]:
        titles = tr("Name"), tr("Length"), tr("Tracks"), tr("Guide"), tr("Doubts")
        return _columns(width, *map(Cell, titles))

    def cells(self, row: int, width: int) -> Sequence[Cell]:
        path, kind = self._items[row]
        if kind in ("parent", "folder"):
            return [Cell("../" if kind == "parent" else f"{path.name}/", "accent", REST)]
        if kind == "subtitles" or not (facts := self._survey.facts(path)):
            return [Cell(path.name, "quiet" if kind == "subtitles" else "", REST)]
        if facts.error:
            return [Cell(path.name, "", REST), Cell(tr("unusable"), "bad")]
        length = Cell(clock(facts.duration_ms) if facts.duration_ms else "")
        return _columns(
            width,
            Cell(path.name),
            length,
            Cell(str(len(facts.tracks))),
            Cell(guide_word(facts)),
            _review(facts),
        )

    async def action_choose(self) -> None:
        if not self.item or self.item.kind in ("parent", "folder"):
            await self.action_descend()
            return
        facts = self._survey.known.get(self.item.path)
        if self.item.kind == "subtitles" or (facts and facts.json):
            self.action_edit()
        elif facts:
            self.action_add()
        else:  # to guess could replace its subtitles
            self._chosen = self.item

    def found(self, source: Path) -> None:
        """The survey has news of this file."""
        self.refresh()
        if self.item and self.item.path == source:
            self.post_message(self.Moved(self))
        if self._chosen and self._chosen.path == source:
            if self._chosen == self.item:
                self.call_later(self.action_choose)
            self._chosen = None

    async def action_descend(self) -> None:
        if self.item and self.item.kind in ("parent", "folder"):
            await self.open(self.item.path, self.folder if self.item.kind == "parent" else None)

    async def action_ascend(self) -> None:
        await self.open(self.folder.parent, self.folder)

    async def action_everything(self) -> None:
        self._everything = not self._everything
        await self.open()

    def action_add(self) -> None:
        if self.item and self.item.kind in ("media", "folder"):
            self.post_message(self.Add(self.item.path))
            self.action_move(1)

    def action_add_all(self) -> None:
        self.post_message(self.Add(self.folder))

    def action_edit(self) -> None:
        if self.item and self.item.kind in ("media", "subtitles"):
            self.post_message(self.Edit(self.item.path))


def _review(facts: Facts) -> Cell:
    if not facts.json:
        return Cell("")
    return Cell(str(facts.needs_review), "warning") if facts.needs_review else Cell("✓", "good")


def _columns(width: int, name: Cell, length: Cell, tracks: Cell, guide: Cell, review: Cell) -> list[Cell]:
    middle = [tracks._replace(width=7, align="right"), guide._replace(text=f" {guide.text}", width=10)]
    return [
        name._replace(width=REST),
        length._replace(width=7, align="right"),
        *(middle if width >= _ROOM_FOR_ALL else []),
        review._replace(width=6, align="right"),
    ]
