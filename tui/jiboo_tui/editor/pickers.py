"""The dialogs in which something is chosen: a word, a place to split, or a side."""

from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar

from rich.cells import cell_len
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import OptionList, Static

from jiboo.cue import Cue
from jiboo.editing import MINE, Disagreement, cutting
from jiboo.editing.draft import Side
from jiboo.editing.syllables import places
from jiboo.languages import Languages
from jiboo_tui.editor.dialog import Dialog, explained
from jiboo_tui.editor.words import fitted, headings, visible
from jiboo_tui.translation import tr

if TYPE_CHECKING:
    from jiboo.editing.alternatives import Alternative, Alternatives

_AROUND = 6  # characters shown on each side of an alternative
_MOST_CONFLICTS = 3


class AlternativePicker(Dialog["Alternative"]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right", "character(1)", "Next character", priority=True),
        Binding("left", "character(-1)", "Previous character", priority=True),
        Binding("space,f5", "listen", "Play"),
    ]

    def __init__(
        self, cue: Cue, at: int, load: Callable[[], "Alternatives"], listen: Callable[[], None]
    ) -> None:
        super().__init__(
            tr("Alternatives and homophones"),
            tr("1-9 or enter take · ←→ character · space play · esc cancel"),
        )
        self._cue, self._places, self.at, self._load, self.action_listen = cue, places(cue), at, load, listen
        self._alternatives: Alternatives | None = None
        self._found: list[Alternative] = []
        self._is_busy = False
        self._line, self._list = Static(), OptionList(markup=False, compact=True)

    def contents(self) -> ComposeResult:
        yield self._line
        yield self._list

    def on_mount(self) -> None:
        self.action_character(0)

    def action_character(self, step: int) -> None:
        self.at, self._found = max(0, min(self.at + step, len(self._places) - 1)), []
        start, stop = self._places[self.at][:2]
        text = visible(self._cue.text)
        self._line.update(
            Content.assemble(
                text[:start],
                (text[start:stop], "reverse bold"),
                text[stop:],
                "  ",
                (visible(self._cue.translation), "$text-muted"),
            )
        )
        self._list.set_options([tr("Listening…")])
        self._ask()

    def _ask(self) -> None:
        if not self._is_busy:
            self._is_busy, at = True, self.at
            self.run_worker(lambda: self._find(at), thread=True)

    def _find(self, at: int) -> None:
        try:
            self._alternatives = self._alternatives or self._load()
            self.call_later(
                self._show, at, self._alternatives.at(at), tr("There is none for this character.")
            )
        except Exception as error:
            self.call_later(self._show, at, [], explained(error))

    def _show(self, at: int, found: list["Alternative"], otherwise: str) -> None:
        self._is_busy = False
        if at != self.at:
            self._ask()
            return
        self._found = found
        self._list.set_options([self._option(*each) for each in enumerate(found, 1)] or [Content(otherwise)])
        self._list.highlighted = 0 if found else None

    def _option(self, number: int, found: "Alternative") -> Content:
        text, (start, stop) = visible(self._cue.text), self._places[self.at][:2]
        return Content.assemble(
            f"{number if number < 10 else ' '} {text[max(0, start - _AROUND) : found.start]}",
            (found.word.text, "bold underline"),
            f"{text[found.stop : stop + _AROUND]}  {fitted(found.word.roman, 20)}",
            tr("homophone") if found.is_homophone else tr("also heard"),
        )

    def on_key(self, event: events.Key) -> None:
        if (digit := event.character or "").isdecimal() and 0 < int(digit) <= len(self._found):
            self.action_leave(self._found[int(digit) - 1])

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if event.option_index < len(self._found):
            self.action_leave(self._found[event.option_index])


class SplitPicker(Dialog[tuple[int, int]]):
    """The Mandarin's cut follows the Hokkien's until the user moves it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right", "move(1)", "Next character", priority=True),
        Binding("left", "move(-1)", "Previous character", priority=True),
        Binding("down,up,tab", "turn", "Next line", priority=True),
        Binding("enter,s,ctrl+x", "split", "Split", priority=True),
    ]

    def __init__(self, cue: Cue, at: int | None, languages: Languages) -> None:
        super().__init__(tr("Split"), tr("←→ move the cut · ↑↓ other language · enter split · esc cancel"))
        self._texts = cue.text, cue.translation
        at = at if at in cutting.offsets(cue.text) else None
        self._cuts = [cutting.likeliest_cut(cue.text, cue.roman) if at is None else at, 0]
        self._row, self._follows = int(not cue.text and bool(languages.translation)), True
        self._headings = [heading for name, heading in headings(languages).items() if name != "roman"]
        self._lines = [Static() for _ in self._headings]

    def contents(self) -> ComposeResult:
        yield from self._lines

    def on_mount(self) -> None:
        self._show()

    def action_move(self, step: int) -> None:
        text, at = self._texts[self._row], self._cuts[self._row]
        further = [each for each in (0, *cutting.offsets(text), len(text)) if (each - at) * step > 0]
        self._cuts[self._row] = min(further, key=lambda each: abs(each - at), default=at)
        self._follows &= not self._row
        self._show()

    def action_turn(self) -> None:
        self._row = (self._row + 1) % len(self._lines)
        self._show()

    def action_split(self) -> None:
        self.action_leave((self._cuts[0], self._cuts[1]))

    def on_click(self, event: events.Click) -> None:
        if event.widget in self._lines:
            self._row = int(event.widget is not self._lines[0])
            text = visible(self._texts[self._row])
            choices = (0, *cutting.offsets(self._texts[self._row]), len(text))
            self._cuts[self._row] = min(choices, key=lambda at: abs(11 + cell_len(text[:at]) - event.x))
            self._follows &= not self._row
            self.action_split() if event.chain > 1 else self._show()

    def _show(self) -> None:
        if self._follows:
            self._cuts[1] = cutting.matching_cut(self._texts[0], self._cuts[0], self._texts[1])
        for row, name in enumerate(self._headings):
            text, at, is_chosen = visible(self._texts[row]), self._cuts[row], row == self._row
            heading = fitted(f"{'>' if is_chosen else ' '}{name}", 10), "$text-muted"
            self._lines[row].update(
                Content.assemble(
                    heading, text[:at], (" | ", "reverse bold" if is_chosen else "bold"), text[at:]
                )
            )


class SidePicker(Dialog[Side]):
    def __init__(self, disagreement: Disagreement) -> None:
        super().__init__(
            tr("Someone else changed the same cues"), tr("↑↓ choose · enter OK · esc decide later")
        )
        self._conflicts, self._files = disagreement.conflicts, disagreement.files

    def contents(self) -> ComposeResult:
        yield Static(
            tr(
                "Conflicts: {count}. All other changes are kept, from both sides.", count=len(self._conflicts)
            ),
            markup=False,
        )
        for conflict in self._conflicts[:_MOST_CONFLICTS]:
            yield Static(visible(conflict), markup=False, classes="conflict")
        theirs = (Content(tr("Take those in {name}", name=visible(file.name))) for file in self._files)
        # Nothing is highlighted at first, so that an enter that was meant for a cue decides nothing.
        yield OptionList(tr("Keep mine"), *theirs, markup=False, compact=True)

    def on_mount(self) -> None:
        self.query_one(OptionList).highlighted = None

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.action_leave(self._files[event.option_index - 1] if event.option_index else MINE)
