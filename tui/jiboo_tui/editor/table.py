"""The list of cues. Only the rows on the screen are ever drawn."""

from typing import ClassVar

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.cache import LRUCache
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from jiboo.cue import LOW_CONFIDENCE
from jiboo.document import Entry
from jiboo.editing import Session
from jiboo.editing.history import difference, positions
from jiboo.editing.syllables import places, reading_speed
from jiboo_tui.editor.words import fitted, headings, ink, label, marked, visible
from jiboo_tui.translation import tr
from jiboo_tui.words import fence

_ROOMY, _WIDE = 110, 150  # columns that leave room for the Tâi-lô, and for the end time
_ROWS, _INKS = ("cursor", "selected"), ("quiet", "doubt", "broken", "reviewed")
_FIGURES = ("number", "length", "speed")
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
        self._lines = list(headings(session.languages))
        self._spoken_by = sum(bool(entry.speaker) for entry in self.entries)  # the cues with a speaker
        self._layout: tuple[int, tuple[tuple[str, int], ...]] | None = None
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
        before, after = difference(self.entries, entries := self._session.entries)
        for sign, side in (-1, before), (1, after):
            self._spoken_by += sign * sum(bool(entry and entry.speaker) for entry in side.values())
        was, self.entries, self._layout = self._layout, entries, None
        cursor, anchor = (-1 if each is None else each for each in (ends if number is None else [number] * 2))
        indexes = {entries[at].id: at for at in positions(entries, {cursor, anchor})}
        self.virtual_size = Size(0, len(entries) + 1)
        if self._laid_out() != was:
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
        if stale := [row for row in range(top, top + self.page) if not self._is_drawn(row)]:
            width = self._laid_out()[0]
            self.refresh(*(Region(0, row - top + 1, width, 1) for row in stale))

    def _is_drawn(self, index: int) -> bool:
        drawn, now = self._drawn.get(index), self._state(index)
        return drawn is not None and drawn[0] is now[0] and drawn[1] == now[1]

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
        self._layout = None
        self.refresh()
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
        (width, columns), index = self._laid_out(), round(self.scroll_y) + y - 1
        if not y:
            names = {"number": "#", "start": tr("Start"), "end": tr("End"), "length": tr("Dur")}
            names |= {"speed": tr("CPS"), "speaker": tr("Speaker")}
            names |= headings(self._session.languages)
            text = " ".join(_cell(name, names.get(name, ""), size) for name, size in columns)
            return Strip([Segment(fitted(text, width), self.get_component_rich_style("cues--heading"))])
        entry, kind = self._drawn[index] = self._state(index)
        if not self._styles:
            self._styles = {name: ink(self, f"cues--{name}") for name in _INKS} | {"": self.rich_style}
            self._styles |= {name: self.get_component_rich_style(f"cues--{name}") for name in _ROWS}
        if entry is None:
            return Strip.blank(width, self._styles[""])
        style = self._styles[kind]
        key = index, id(entry), style, columns  # the entry is kept with its row, so no other gets its id
        if key not in self._rows:
            self._rows[key] = (
                entry,
                Strip(Segment.simplify(self._row(index, style))).adjust_cell_length(width, style),
            )
        return self._rows[key][1]

    def _laid_out(self) -> tuple[int, tuple[tuple[str, int], ...]]:
        """The width, and that of each column."""
        if not self._layout:
            width = self.scrollable_content_region.width
            self._layout = width, tuple(self._columns(width).items())
        return self._layout

    def _columns(self, width: int) -> dict[str, int]:
        time = len(label(0, self._zero))
        columns = {"mark": 1, "number": len(str(len(self.entries))), "start": time}
        columns |= {"end": time} if width >= _WIDE else {}
        columns |= {"length": 4, "speed": 4}
        columns |= {"speaker": 12 if width >= _WIDE else 7} if self._spoken_by else {}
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
        has_doubts = not entry.reviewed and any(each.confidence < LOW_CONFIDENCE for each in cue.characters)
        for name, width in self._laid_out()[1]:
            text, own = cells[name]
            text = _cell(name, text, width)
            doubts = places(cue) if has_doubts and name == "text" else ()
            shown = len(text.rstrip(" …"))
            marks = (
                (each.start, each.stop, doubt) for each in doubts if each.is_doubtful and each.stop <= shown
            )
            edge = fence(text)
            segments += [*[Segment(edge, style)] * bool(edge), *marked(f"{text} {edge}", style + own, marks)]
        return segments


def _cell(column: str, text: str, width: int) -> str:
    return fitted(" " * (width - cell_len(text)) + text if column in _FIGURES else visible(text), width)


def _short(number: float) -> str:
    return f"{number:.1f}" if number < 99.9 else f"{min(number, 9999):.0f}"
