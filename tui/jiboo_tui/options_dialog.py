"""Choosing options. One that is left alone comes from the folder's jiboo.toml, or has its default."""

from pathlib import Path
from typing import ClassVar

from rich.cells import cell_len
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from jiboo.errors import JibooError
from jiboo_tui import errands
from jiboo_tui.options import LIVE_OPTIONS, OPTIONS, Option
from jiboo_tui.translation import tr
from jiboo_tui.widgets.cells import REST, Cell
from jiboo_tui.widgets.dialogs import Choice, Choices, Dialog, Prompt, Ticks
from jiboo_tui.widgets.paths import Paths
from jiboo_tui.worker import Worker


class OptionsDialog(Dialog[errands.Chosen]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "backspace,delete", "reset", "Reset", tooltip="Leave this option to jiboo.toml or its default"
        ),
        Binding("escape,o", "leave", "Done"),
    ]

    def __init__(self, title: str, chosen: errands.Chosen, folder: Path, scout: Worker, live: bool = False):
        super().__init__(title)
        self._chosen, self._folder, self._scout = dict(chosen), folder, scout
        self._options = LIVE_OPTIONS if live else OPTIONS
        self._defaults: errands.Chosen = {}
        self._shown = self._rows()
        self._list = Choices(lambda: self._shown, lambda row: self._change(self._options[row]))

    def body(self) -> ComposeResult:
        yield self._list

    @work
    async def on_mount(self) -> None:
        try:
            self._defaults = await self._scout.call(errands.defaults, self._folder) or {}
        except JibooError as error:
            self.notify(str(error), severity="error")
        self._show()

    def action_leave(self) -> None:
        self.answer(self._chosen)

    def action_reset(self) -> None:
        self._set(self._options[self._list.cursor], None)

    def _rows(self) -> list[list[Cell]]:
        widest = max(cell_len(tr(option.label)) for option in self._options)
        return [[Cell(tr(option.label), width=widest + 1), *self._value(option)] for option in self._options]

    def _value(self, option: Option) -> list[Cell]:
        if option.name in self._chosen:
            return [Cell(option.show(self._chosen[option.name]), "accent", REST, "tail")]
        shown = option.show(self._defaults[option.name]) if self._defaults else "…"
        return [Cell(shown, "", REST, "tail"), Cell(tr("default"), "quiet")]

    def _set(self, option: Option, value: object) -> None:
        self._chosen.pop(option.name, None)
        if value is not None:
            self._chosen[option.name] = value
        self._show()

    def _show(self) -> None:
        self._shown = self._rows()
        self._list.refresh()

    @work(exclusive=True, group="change")
    async def _change(self, option: Option) -> None:
        now, title, ask = (
            (self._defaults | self._chosen).get(option.name),
            tr(option.label),
            self.app.push_screen_wait,
        )
        if option.many:
            ticked = await ask(Ticks(title, {name: option.show(name) for name in option.choices}, now or ()))
            if ticked is not None:
                self._set(option, ticked if ticked or option.name == "formats" else None)
            return
        values = [*option.choices, *await self._listed(option)]
        if not option.typed and isinstance(now, bool):
            self._set(option, not now)
            return
        labels = [*map(option.show, values), *[tr("Other…")] * bool(option.typed)]
        at = await ask(Choice(title, labels, values.index(now) if now in values else 0)) if values else 0
        if at is None:
            return
        if at < len(values):
            self._set(option, values[at])
            return
        before = "" if now in values else str(self._chosen.get(option.name, ""))
        typed = await ask(
            Prompt(title, tr(option.typed), before, Paths(self._folder) if option.is_path else None)
        )
        if typed is not None:
            self._set(option, option.read(typed, self._folder) if typed else None)

    async def _listed(self, option: Option) -> list[str]:
        try:
            return (option.lister and await self._scout.call(option.lister)) or []
        except JibooError as error:
            self.notify(str(error), severity="error")
            return []
