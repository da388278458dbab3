"""The list of cues. Only the rows on the screen are ever drawn."""

from typing import ClassVar

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.cache import LRUCache
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from jiboo.document import Entry
from jiboo.editing import Session
from jiboo.editing.syllables import places, reading_speed
from jiboo_tui.editor.words import fitted, headings, ink, label, marked, visible
from jiboo_tui.translation import tr
from jiboo_tui.words import fence

_ROOMY, _WIDE = 110, 150  # columns that leave room for the Tâi-lô, and for the end time
_ROWS, _INKS = ("cursor", "selected"), ("quiet", "doubt", "broken", "reviewed")
_CONTEXT = 2  # rows that stay in sight beyond the cursor


class CueTable(ScrollView, can_focus=False, inherit_bindings=False):
    COMPONENT_CLASSES: ClassVar[set[str]] = {f"cues--{name}" for name in ("heading", *_ROWS, *_INKS)}
    ALLOW_SELECT = False

    class Moved(Message):
        """By the mouse."""

        def __init__(self, is_opened: bool) -> None:
            super().__init__()
            self.is_opened = is_opened

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._zero = session, session.document.timecode
        self.entries = session.entries  # as they are shown, whatever another thread does to the session's
        self.cursor = self.anchor_row = 0
        self._has_speakers, self._lines = False, list(headings(session.languages))
        self._drawn: dict[int, tuple[Entry | None, str]] = {}  # by row, what is on the screen
        self._rows: LRUCache[object, tuple[Entry, Strip]] = LRUCache(500)
        self._styles: dict[str, Style] = {}

    @property
    def current(self) -> Entry | None:
        return self.entries[self.cursor] if self.entries else None

    @property
    def selected(self) -> range:
        first, last = sorted((self.cursor, self.anchor_row))
        return range(first, min(last + 1, len(self.entries)))

    @property
    def page(self) -> int:
        return max(1, self.size.height - 1)

    def reload(self, number: int | None = None) -> None:
        """Show the session's cues, with the cursor on this id, or else on the cue that it was on."""
        ends = [self.entries[at].id if self.entries else None for at in (self.cursor, self.anchor_row)]
        columns, self.entries = self._columns(), self._session.entries
        indexes = {entry.id: at for at, entry in enumerate(self.entries)}
        cursor, anchor = (-1 if each is None else each for each in (ends if number is None else [number] * 2))
        self._has_speakers = any(entry.speaker for entry in self.entries if entry.added)
        self.virtual_size = Size(0, len(self.entries) + 1)
        if self._columns() != columns:
            self.refresh()
        at = indexes.get(cursor, self.cursor if anchor in indexes else min(self.cursor, self.anchor_row))
        self.anchor_row = indexes.get(anchor, at)
        self.move(at, extend=anchor in indexes)

    def move(self, index: int, *, extend: bool = False) -> None:
        self.cursor = max(0, min(index, len(self.entries) - 1))
        if not extend:
            self.anchor_row = self.cursor
        self._reveal()
        top = self.scroll_offset.y
        for row in range(top, top + self.page):
            if self._drawn.get(row) != self._state(row):
                self.refresh_line(row + 1)

    def _state(self, index: int) -> tuple[Entry | None, str]:
        kind = "cursor" if index == self.cursor else "selected" if index in self.selected else ""
        return self.entries[index] if index < len(self.entries) else None, kind

    def _reveal(self) -> None:
        if self.size.height:
            is_far = not self.scroll_y - 2 <= self.cursor <= self.scroll_y + self.page + 1
            context = (self.page - 1) // 2 if is_far else min(_CONTEXT, (self.page - 1) // 2)
            around = Region(0, self.cursor - context, 1, 2 * context + 2)
            self.scroll_to_region(around, animate=False, immediate=True, x_axis=False)

    def on_resize(self) -> None:
        self._reveal()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._styles = {}

    def on_click(self, event: events.Click) -> None:
        index = self.scroll_offset.y + event.y - 1
        if event.chain > 1:  # the first click may have scrolled another row under the pointer
            self.post_message(self.Moved(True))
        elif event.y and index < len(self.entries):
            self.move(index, extend=event.shift or event.ctrl)
            self.post_message(self.Moved(False))

    def render_line(self, y: int) -> Strip:
        width, index = self.scrollable_content_region.width, self.scroll_offset.y + y - 1
        if not y:
            names = {"number": "#", "start": tr("Start"), "end": tr("End"), "length": tr("Dur")}
            names |= {"speed": tr("CPS"), "speaker": tr("Speaker")}
            names |= headings(self._session.languages)
            text = " ".join(fitted(names.get(name, ""), size) for name, size in self._columns().items())
            return Strip([Segment(fitted(text, width), self.get_component_rich_style("cues--heading"))])
        entry, kind = self._drawn[index] = self._state(index)
        if not self._styles:
            self._styles = {name: ink(self, f"cues--{name}") for name in _INKS} | {"": self.rich_style}
            self._styles |= {name: self.get_component_rich_style(f"cues--{name}") for name in _ROWS}
        if entry is None:
            return Strip.blank(width, self._styles[""])
        style, columns = self._styles[kind], tuple(self._columns().items())
        key = index, id(entry), style, columns  # the entry is kept with its row, so no other gets its id
        if key not in self._rows:
            self._rows[key] = entry, Strip(self._row(index, style)).adjust_cell_length(width, style)
        return self._rows[key][1]

    def _columns(self) -> dict[str, int]:
        width, time = self.scrollable_content_region.width, len(label(0, self._zero))
        columns = {"mark": 1, "number": len(str(len(self.entries))), "start": time}
        columns |= {"end": time} if width >= _WIDE else {}
        columns |= {"length": 4, "speed": 4}
        columns |= {"speaker": 12 if width >= _WIDE else 7} if self._has_speakers else {}
        room = width - sum(columns.values()) - len(columns)
        first, *others = self._lines
        if not others:
            return columns | {first: room}
        if width < _ROOMY or len(others) == 1:
            return columns | {first: room // 2, others[-1]: room - room // 2 - 1}
        han = min(room * 3 // 10, self._session.rules.profile.line_columns + 4)
        roman = min(room - 2 * han - 2, 2 * han)
        return columns | {"text": han, "roman": roman, "translation": room - han - roman - 2}

    def _row(self, index: int, style: Style) -> list[Segment]:
        entry, segments = self.entries[index], []
        cue, broken = entry.cue, set(entry.cue.broken_rules)
        quiet, doubt, red, green = (self._styles[name] for name in _INKS)
        mark = (
            ("?", doubt + Style(underline=False))
            if self._session.is_doubtful(entry)
            else ("*" * entry.edited, quiet)
        )
        cells = {
            "mark": ("✓", green) if entry.reviewed else ("!", red) if broken else mark,
            "number": (str(index + 1), quiet),
            "start": (label(cue.start_ms, self._zero), quiet),
            "end": (label(cue.end_ms, self._zero), quiet),
            "length": (
                _short((cue.end_ms - cue.start_ms) / 1000),
                red if broken & {"min_duration", "max_duration"} else quiet,
            ),
            "speed": (
                _short(reading_speed(cue, self._session.rules.profile)),
                red if "reading_speed" in broken else quiet,
            ),
            "speaker": (entry.speaker, quiet),
            "text": (cue.text, Style()),
            "roman": (cue.roman, quiet),
            "translation": (cue.translation, Style()),
        }
        for name, width in self._columns().items():
            text, own = cells[name]
            text = fitted(
                text.rjust(width) if name in ("number", "length", "speed") else visible(text), width
            )
            doubts = places(cue) if name == "text" and not entry.reviewed else ()
            shown = len(text.rstrip(" …"))
            marks = (
                (each.start, each.stop, doubt) for each in doubts if each.is_doubtful and each.stop <= shown
            )
            mark = fence(text)
            segments += [*[Segment(mark, style)] * bool(mark), *marked(f"{text} {mark}", style + own, marks)]
        return segments


def _short(number: float) -> str:
    return f"{number:.1f}" if number < 99.9 else f"{min(number, 9999):.0f}"
