"""A line of input in which typed Tâi-lô offers Han words."""

import re
from typing import TYPE_CHECKING, ClassVar

import regex
from rich.cells import cell_len
from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import Input, Static
from textual.widgets.input import Selection

from jiboo.editing import Session
from jiboo.errors import JibooError
from jiboo.lines import has_han
from jiboo_tui import pace
from jiboo_tui.editor.dialog import run_binding
from jiboo_tui.editor.words import LINE_BREAK, visible
from jiboo_tui.translation import later, tr

if TYPE_CHECKING:
    from jiboo.editing.spelling import Candidate

_TYPED = regex.compile(r"\p{Latin}[\p{Latin}\p{M}\d-]*$")
_GRAPHEME = regex.compile(r"\X")
_FULL_WIDTH = dict(zip(",?!", "，？！", strict=True))


class Field(Input):
    """The cursor keeps out from between a letter and its tone mark."""

    KEYS_TITLE = later("Editor: typing")
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+j", "line_break", "Break the line", show=False)]

    def __init__(self, text: str = "", name: str | None = None) -> None:
        super().__init__(visible(text), name=name, compact=True, select_on_focus=False)
        self._given = text
        self.cursor_blink = False  # which costs a redraw twice a second, over any connection

    @property
    def text(self) -> str:
        """What could not be shown stays as it was, unless the line was changed."""
        return self._given if self.value == visible(self._given) else self.value.replace(LINE_BREAK, "\n")

    def load(self, text: str, cursor: int | None = None) -> None:
        self._given, self.value = text, visible(text)
        self.cursor_position = len(text) if cursor is None else cursor

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action not in ("submit", "scroll_up", "scroll_down")  # those keys are the form's

    async def on_key(self, event: events.Key) -> None:
        await run_binding(self, event, self._take)

    def _take(self, event: events.Key) -> bool:
        """Whether a subclass has dealt with the key."""
        return False

    def action_line_break(self) -> None:
        self.insert_text_at_cursor(LINE_BREAK)

    def validate_selection(self, selection: Selection) -> Selection:
        start, end = super().validate_selection(selection)
        edges = [0, *(match.end() for match in _GRAPHEME.finditer(self.value))]
        forwards = end >= self.selection.end
        edge = min(at for at in edges if at >= end) if forwards else max(at for at in edges if at <= end)
        return Selection(edge if start == end else start, edge)

    def action_delete_right(self) -> None:
        if self.selection.is_empty and (following := _GRAPHEME.match(self.value, self.cursor_position)):
            self.delete(*following.span())
        else:
            super().action_delete_right()


def offers_for(session: Session) -> Static:
    """Where a `HanField` shows its words."""
    hint = tr("Type Tâi-lô or POJ for Han words, such as gau5 or tshit-tho.")
    return Static(hint * session.languages.spoken.is_hokkien, markup=False, classes="offers")


class HanField(Field):
    """In any language but Hokkien, letters stay letters."""

    KEYS_TITLE = later("Editor: typing Tâi-lô for Han words")
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "choose", "Take the Han word that typed Tâi-lô offers", show=False),
        Binding("tab,down", "browse(1)", "Next word", show=False),
        Binding("shift+tab,up", "browse(-1)", "Previous word", show=False),
        Binding("escape", "keep_letters", "Keep the letters", show=False),
    ]

    def __init__(self, session: Session, offers: Static, text: str = "", name: str | None = None) -> None:
        """The words on offer are shown in `offers`."""
        self._session, self._offers = session, offers
        self._typed_from: int | None = None
        self._candidates: list[Candidate] = []
        self._chosen = 0
        self.readings: dict[str, str] = {}  # of the characters that were taken
        super().__init__(text, name)

    def load(self, text: str, cursor: int | None = None) -> None:
        self.action_keep_letters()
        self.readings = {}
        super().load(text, cursor)

    def on_focus(self) -> None:
        if self._session.languages.spoken.is_hokkien and not self._session.assistant.can_spell:
            self.run_worker(self._prepare, thread=True, exit_on_error=False)

    def _prepare(self) -> None:
        try:
            with pace.loading():
                self._session.assistant.spelling()
            self.call_later(self._offer)
        except JibooError as error:
            self.notify(visible(str(error)), severity="error", markup=False)

    def on_blur(self) -> None:
        self.action_keep_letters()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        is_for_offers = action in ("choose", "browse", "keep_letters")
        return bool(self._candidates) if is_for_offers else super().check_action(action, parameters)

    def _take(self, event: events.Key) -> bool:
        character, before = event.character or "", self.value[: self.cursor_position]
        if event.key == "space" and not self._session.assistant.can_spell and self._typed():
            self._prepare()
            self._offer()
        if character in _FULL_WIDTH and self.selection.is_empty and has_han(before[-1:]):
            self.insert_text_at_cursor(_FULL_WIDTH[character])
            return True
        if self._typed_from is None and character.isalpha() and self._session.languages.spoken.is_hokkien:
            self._typed_from = min(self.selection)
        return False

    def watch_selection(self) -> None:
        if self._typed_from is not None and self.cursor_position < self._typed_from:
            self._typed_from = None
        self._offer()

    def action_browse(self, step: int) -> None:
        self._chosen = (self._chosen + step) % len(self._candidates)
        self._show()

    def action_choose(self) -> None:
        candidate, end = self._candidates[self._chosen], self.cursor_position
        start = end - len(self._typed())
        self.readings |= candidate.readings
        self.action_keep_letters()
        self.replace(candidate.text, start, end)

    def action_keep_letters(self) -> None:
        self._typed_from = None
        self._offer()

    def _typed(self) -> str:
        """Capitals are an abbreviation."""
        if self._typed_from is None:
            return ""
        found = _TYPED.search(self.value[self._typed_from : self.cursor_position])
        return found[0] if found and not re.search("[A-Z]{2}", found[0]) else ""

    def _offer(self) -> None:
        typed, assistant, had = self._typed(), self._session.assistant, self._candidates
        before = self.value[: self.cursor_position - len(typed)]
        self._candidates = (
            assistant.spelling().candidates(typed, before) if typed and assistant.can_spell else []
        )
        if self._candidates != had:
            self._chosen = 0
            self._show()

    def _show(self) -> None:
        """A page of them, with the chosen one's reading."""
        self._offers.set_class(bool(self._candidates), "-offering")
        if not self._candidates:
            self._offers.update(Content(tr("Type Tâi-lô or POJ for Han words, such as gau5 or tshit-tho.")))
            return
        chosen = self._candidates[self._chosen]
        each = max(1, (self.size.width - 36) // (cell_len(chosen.text) + 2))
        page = self._candidates[self._chosen // each * each :][:each]
        words = ((f" {visible(word.text)} ", "reverse bold" if word is chosen else "") for word in page)
        place, keys = f" {self._chosen + 1}/{len(self._candidates)} ", tr("Space takes it, Tab the next")
        self._offers.update(Content.assemble(*words, place, chosen.roman, (f"  {keys}", "dim")), layout=False)
