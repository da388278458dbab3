"""The cue under the cursor, in full: to read, or to edit."""

from collections.abc import Callable, Mapping
from typing import ClassVar

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from jiboo.cue import LOW_CONFIDENCE, Cue
from jiboo.document import Entry
from jiboo.editing import Session
from jiboo.editing.syllables import Place, most_doubtful, places, reading_speed
from jiboo.revision import SYLLABLE
from jiboo_tui.editor.field import Field, HanField, offers_for
from jiboo_tui.editor.words import LABEL, fault, fitted, headings, ink, label, marked, visible
from jiboo_tui.translation import later, tr


class CueView(Widget):
    """One character is the one that alternatives, splitting and editing start from."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {
        "cue--quiet",
        "cue--doubt",
        "cue--broken",
        "cue--cursor",
        "cue--said",
    }
    ALLOW_SELECT = False

    class Opened(Message):
        def __init__(self, field: str) -> None:
            super().__init__()
            self.field = field

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._zero = session, session.document.timecode
        self._entry: Entry | None = None
        self._message, self._lines = "", list(headings(session.languages))
        self.places: list[Place] = []
        self.at = 0  # among the places
        self.was_placed = False  # by the user

    @property
    def place(self) -> Place | None:
        return self.places[self.at] if self.places else None

    def show(self, entry: Entry | None) -> None:
        is_other = not (entry and self._entry and entry.id == self._entry.id)
        self._entry, self.places = entry, places(entry.cue) if entry else []
        if is_other:
            self.at, self.was_placed, self._message = most_doubtful(entry.cue) if entry else 0, False, ""
        self.at = max(0, min(self.at, len(self.places) - 1))
        self.refresh()

    def point(self, at: int) -> None:
        self.at, self.was_placed, self._message = max(0, min(at, len(self.places) - 1)), True, ""
        self.refresh()

    def say(self, message: str) -> None:
        """In the last line, until the cursor moves."""
        if message or self._message:
            self._message = visible(message)
            self.refresh()

    def on_click(self, event: events.Click) -> None:
        if not self._entry or event.y >= len(self._lines):
            return
        if not event.y:
            text = visible(self._entry.cue.text)
            x = event.x + self._hidden() - LABEL
            self.point(sum(cell_len(text[: place.stop]) <= x for place in self.places))
        if event.y or event.chain > 1:
            self.post_message(self.Opened(self._lines[event.y]))

    def _style(self, name: str) -> Style:
        return self.visual_style.rich_style + ink(self, f"cue--{name}")

    def render_line(self, y: int) -> Strip:
        if y < len(self._lines) and self._entry:
            segments = self._language(self._entry, self._lines[y])
        elif y == len(self._lines):
            segments = self._remarks()
        else:
            segments = []
        return Strip(segments).adjust_cell_length(self.size.width, self.visual_style.rich_style)

    def _language(self, entry: Entry, name: str) -> list[Segment]:
        text, marks = visible(getattr(entry.cue, name)), []
        doubt, cursor = (ink(self, f"cue--{n}") for n in ("doubt", "cursor"))
        if name != "translation" and (name == "text" or (self.place and self.place.roman)):
            for at, (place, found) in enumerate(
                zip(self.places, SYLLABLE.finditer(getattr(entry.cue, name)), strict=True)
            ):
                if place.is_doubtful and not entry.reviewed:
                    marks.append((*found.span(2), doubt))
                if at == self.at:
                    marks.append(
                        (*found.span(2), cursor if name == "text" else Style(bold=True, underline=True))
                    )
        heading = Segment(fitted(f" {headings(self._session.languages)[name]}", LABEL), self._style("quiet"))
        line = Strip(marked(text, self.visual_style.rich_style, marks))
        return [heading, *line.crop(self._hidden() if name == "text" else 0)]

    def _hidden(self) -> int:
        """The columns cut from the start of a long line, so that the character pointed at stays in sight."""
        before = visible(self._entry.cue.text)[: self.place.stop] if self._entry and self.place else ""
        return max(0, cell_len(before) + LABEL + 2 - self.size.width)

    def _remarks(self) -> list[Segment]:
        if self._message or not (entry := self._entry):
            return [
                Segment(
                    f" {self._message or tr('There are no cues. Press i to insert one.')}",
                    self._style("said"),
                )
            ]
        cue = entry.cue
        faults = [fault(rule, self._session.languages) for rule in cue.broken_rules]
        if self._session.is_doubtful(entry) and not cue.text:
            faults.append(tr("no Hokkien") if self._session.languages.spoken.is_hokkien else tr("no words"))
        elif cue.confidence < LOW_CONFIDENCE and not entry.reviewed:
            faults.append(tr("confidence {share:.0%}", share=cue.confidence))
        facts = [
            f"{label(cue.start_ms, self._zero)} → {label(cue.end_ms, self._zero)}",
            tr(
                "{seconds:.2f} s, {speed:.1f} a second",
                seconds=(cue.end_ms - cue.start_ms) / 1000,
                speed=reading_speed(cue, self._session.rules.profile),
            ),
            entry.speaker,
        ]
        return [
            Segment(" " + visible("; ".join(faults)) + "  " * bool(faults), self._style("broken")),
            Segment(visible("  ".join(facts)), self._style("quiet")),
        ]


class CueForm(Vertical):
    KEYS_TITLE = later("Editor: typing")
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "finish(True)", "Keep", tooltip="Keep the changes to the cue"),
        Binding("escape", "finish(False)", "Cancel"),
        Binding("down,tab", "turn(1)", "Next line"),
        Binding("up,shift+tab", "turn(-1)", "Previous line", show=False),
        Binding("f5", "listen", "Play"),
    ]

    def __init__(
        self,
        session: Session,
        done: Callable[[Mapping[str, str], Mapping[str, str]], None],
        listen: Callable[[], None],
    ) -> None:
        """`done` gets the fields that were changed, and the readings of the characters that were picked."""
        super().__init__()
        self._done, self.action_listen = done, listen
        self._offers, self._headings = offers_for(session), headings(session.languages)
        self._han = HanField(session, self._offers)
        self._fields = {name: self._han if name == "text" else Field() for name in self._headings}
        self._cue: Cue | None = None

    @property
    def is_open(self) -> bool:
        return self._cue is not None

    @property
    def readings(self) -> Mapping[str, str]:
        return self._han.readings

    def compose(self) -> ComposeResult:
        yield from (*self._fields.values(), self._offers)

    def render_line(self, y: int) -> Strip:
        """Each line's name, beside its field."""
        name, style = "".join([*self._headings.values()][y : y + 1]), self.visual_style.rich_style
        return Strip([Segment(fitted(f" {name}", LABEL), style)]).adjust_cell_length(self.size.width, style)

    def open(self, cue: Cue, field: str, cursor: int | None) -> None:
        self._cue, self.display = cue, True
        for name, each in self._fields.items():
            each.load(getattr(cue, name), cursor if name == "text" else None)
        self.screen.set_focus(self._fields[field], scroll_visible=False)

    def action_turn(self, step: int) -> None:
        fields = list(self._fields.values())
        at = next((at for at, field in enumerate(fields) if field is self.screen.focused), 0)
        self.screen.set_focus(fields[(at + step) % len(fields)], scroll_visible=False)

    def changes(self) -> dict[str, str]:
        cue = self._cue
        return {
            name: field.text
            for name, field in self._fields.items()
            if cue and field.text != getattr(cue, name)
        }

    def action_finish(self, keep: bool) -> None:
        if self._cue:
            changes, self._cue, self.display = self.changes() if keep else {}, None, False
            self._done(changes, self.readings)
