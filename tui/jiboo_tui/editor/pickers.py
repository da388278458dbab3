"""The dialogs in which something is chosen: a word, a place to split, or a side."""

from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Static

from jiboo.cue import Cue
from jiboo.editing import MINE, Disagreement, cutting
from jiboo.editing.syllables import places
from jiboo.languages import Languages
from jiboo_tui.editor.dialog import Dialog, explained
from jiboo_tui.editor.words import LABEL, fitted, headings, visible
from jiboo_tui.translation import tr
from jiboo_tui.widgets.cells import REST, Cell
from jiboo_tui.widgets.dialogs import Choices

if TYPE_CHECKING:
    from jiboo.editing.alternatives import Alternative, Alternatives

_AROUND = 5  # characters shown on each side of an alternative
_MOST_CONFLICTS = 3


class AlternativePicker(Dialog):
    """Answers with an `Alternative`."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right", "character(1)", "Next character", priority=True),
        Binding("left", "character(-1)", "Previous character", priority=True, show=False),
        Binding("space,f5", "listen", "Play"),
        *(Binding(str(number), f"take({number - 1})", show=False, priority=True) for number in range(1, 10)),
    ]

    def __init__(
        self, cue: Cue, at: int, load: Callable[[], "Alternatives"], listen: Callable[[], None]
    ) -> None:
        super().__init__(tr("Alternatives and homophones"))
        self._cue, self._places, self.at, self._load, self.action_listen = cue, places(cue), at, load, listen
        self._alternatives: Alternatives | None = None
        self._found: list[Alternative] = []
        self._rows: list[list[Cell]] = []
        self._is_busy = False
        self._line, self._list = Static(), Choices(lambda: self._rows, self.action_take)

    @property
    def first(self) -> Widget:
        return self._list

    def compose(self) -> ComposeResult:
        yield from (self._line, self._list)

    def on_mount(self) -> None:
        self.action_character(0)

    def action_character(self, step: int) -> None:
        self.at = max(0, min(self.at + step, len(self._places) - 1))
        start, stop = self._places[self.at][:2]
        text, mandarin = visible(self._cue.text), (visible(self._cue.translation), "$text-muted")
        self._line.update(
            Content.assemble(
                " ", text[:start], (text[start:stop], "reverse bold"), text[stop:], "  ", mandarin
            )
        )
        self._offer([], tr("Listening…"))
        self._ask()

    def action_take(self, row: int) -> None:
        if row < len(self._found):
            self.action_leave(self._found[row])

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
        if at == self.at:
            self._offer(found, otherwise)
        else:
            self._ask()

    def _offer(self, found: list["Alternative"], otherwise: str) -> None:
        self._found = found
        self._rows = [self._cells(*each) for each in enumerate(found, 1)] or [[Cell(otherwise, "quiet")]]
        self._list.changed()
        self._list.move_to(0)

    def _cells(self, number: int, found: "Alternative") -> list[Cell]:
        text, (start, stop) = visible(self._cue.text), self._places[self.at][:2]
        before, after = text[max(0, start - _AROUND) : found.start], text[found.stop : stop + _AROUND]
        return [
            Cell(str(number) * (number < 10), "quiet", 1),
            Cell(found.word.text, "accent", 7),
            Cell(found.word.roman, "", min(22, self.size.width * 3 // 10)),
            Cell(before + found.word.text + after, "", REST),
            Cell(tr("homophone") if found.is_homophone else tr("also heard"), "quiet", 10),
        ]


class SplitPicker(Dialog, can_focus=True):
    """Answers with both cuts. The Mandarin's follows the Hokkien's until the user moves it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,s,ctrl+x", "accept", "Split"),
        Binding("right", "move(1)", "Move the cut"),
        Binding("left", "move(-1)", show=False),
        Binding("down,up,tab", "turn", "Other language"),
    ]

    def __init__(self, cue: Cue, at: int | None, languages: Languages) -> None:
        super().__init__(tr("Split"))
        self._texts = cue.text, cue.translation
        at = at if at in cutting.offsets(cue.text) else None
        self._cuts = [cutting.likeliest_cut(cue.text, cue.roman) if at is None else at, 0]
        self._row, self._follows = int(not cue.text and bool(languages.translation)), True
        self._headings = [heading for name, heading in headings(languages).items() if name != "roman"]
        self._follow()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "turn" or len(self._headings) > 1

    def action_move(self, step: int) -> None:
        at = self._cuts[self._row]
        further = [each for each in self._choices() if (each - at) * step > 0]
        self._cut(min(further, key=lambda each: abs(each - at), default=at))

    def action_turn(self) -> None:
        self._row = 1 - self._row
        self.refresh()

    def action_accept(self) -> None:
        self.action_leave((self._cuts[0], self._cuts[1]))

    def on_click(self, event: events.Click) -> None:
        if event.chain > 1:  # the first click has moved the text under the pointer
            self.action_accept()
        elif (where := event.get_content_offset(self)) and where.y < len(self._headings):
            self._row = where.y
            text, x = visible(self._texts[where.y]), where.x + self._hidden(where.y) - LABEL - 1
            self._cut(min(self._choices(), key=lambda at: abs(cell_len(text[:at]) - x)))

    def _choices(self) -> tuple[int, ...]:
        return 0, *cutting.offsets(self._texts[self._row]), len(self._texts[self._row])

    def _cut(self, at: int) -> None:
        self._cuts[self._row] = at
        self._follows &= not self._row
        self._follow()
        self.refresh()

    def _follow(self) -> None:
        if self._follows:
            self._cuts[1] = cutting.matching_cut(self._texts[0], self._cuts[0], self._texts[1])

    def _hidden(self, row: int) -> int:
        """The columns cut from the start of a long line, so that its cut stays in sight."""
        before = cell_len(visible(self._texts[row])[: self._cuts[row]])
        return max(0, before - (self.size.width - LABEL) * 2 // 3)

    def render_line(self, y: int) -> Strip:
        style, width = self.visual_style.rich_style, self.size.width
        if y >= len(self._headings):
            return Strip.blank(width, style)
        text, at, is_chosen = visible(self._texts[y]), self._cuts[y], y == self._row
        heading = Segment(fitted(f"{'›' if is_chosen else ' '}{self._headings[y]}", LABEL), style)
        cut = Segment(" | ", style + Style(bold=True, reverse=is_chosen))
        line = Strip([Segment(text[:at], style), cut, Segment(text[at:], style)]).crop(self._hidden(y))
        return Strip.join([Strip([heading]), line]).adjust_cell_length(width, style)


class SidePicker(Dialog):
    """Answers with a `Side`."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "leave", "Decide later")]

    def __init__(self, disagreement: Disagreement) -> None:
        super().__init__(tr("Someone else changed the same cues"))
        self._conflicts, self._sides = disagreement.conflicts, [MINE, *disagreement.files]
        names = [
            tr("Keep mine"),
            *(tr("Take those in {name}", name=file.name) for file in disagreement.files),
        ]
        self._list = Choices(lambda: [[Cell(name, width=REST)] for name in names], self._take)
        self._list.cursor = -1  # so that an Enter that was meant for a cue decides nothing

    @property
    def first(self) -> Widget:
        return self._list

    def compose(self) -> ComposeResult:
        yield Static(
            tr(
                "Conflicts: {count}. All other changes are kept, from both sides.", count=len(self._conflicts)
            ),
            markup=False,
        )
        for conflict in self._conflicts[:_MOST_CONFLICTS]:
            yield Static(visible(conflict), markup=False, classes="conflict")
        yield self._list

    def _take(self, row: int) -> None:
        if row >= 0:
            self.action_leave(self._sides[row])
