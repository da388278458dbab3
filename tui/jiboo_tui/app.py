"""The application: it holds the screens together, and sees that their work ends with it."""

import asyncio
import os
import signal
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from textual.app import App
from textual.binding import Binding, BindingType
from textual.command import CommandPalette
from textual.filter import ANSIToTruecolor, LineFilter
from textual.notifications import SeverityLevel

from jiboo_tui import keyboard
from jiboo_tui.help import Help
from jiboo_tui.keys import key_name
from jiboo_tui.palette import Commands
from jiboo_tui.preferences import Preferences
from jiboo_tui.translation import later, tr
from jiboo_tui.widgets.bars import Tabs
from jiboo_tui.widgets.cells import Cell
from jiboo_tui.widgets.dialogs import Choice
from jiboo_tui.words import plain
from jiboo_tui.worker import Worker
from jiboo_tui.workplace import Place, Workplace

LIGHT, DARK = "textual-light", "textual-dark"


class JibooApp(App[None]):
    """`path` is a folder to browse, or a file to edit."""

    TITLE = "Jiboo"
    CSS_PATH = "app.tcss"
    COMMANDS = {Commands}  # noqa: RUF012
    KEYS_TITLE = later("Everywhere")
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("question_mark,f1", "help", "Keys", tooltip="List the keys"),
        Binding("ctrl+p", "command_palette", "Commands", tooltip="Find a command by its name", priority=True),
        Binding("f2", "toggle_dark", "Change between light and dark", show=False),
        Binding("ctrl+q", "quit", "Quit", show=False, priority=True),
    ]

    def __init__(self, path: Path | None = None) -> None:
        super().__init__(keyboard.driver())
        path = Path(os.path.abspath(path or ""))  # noqa: PTH100 (a link is in its own series)
        self._file = None if path.is_dir() else path
        self.place = Place(
            path.parent if self._file else path, Worker(), self.edit, self._status, self._refresh_status
        )
        self.workplaces: dict[str, Workplace] = {}
        self.last_words: list[str] = []  # for the terminal, once the screen has gone
        self._is_asking = False
        self.theme = LIGHT if Preferences.read().light else DARK
        self.animation_level = "none"  # each frame of one is a screenful over SSH

    def on_mount(self) -> None:
        if not self.is_headless:
            with suppress(NotImplementedError, AttributeError):  # Windows has neither
                for number in (signal.SIGTERM, signal.SIGHUP):
                    asyncio.get_running_loop().add_signal_handler(number, self.exit)
        if self._file:
            self.edit(self._file, None)
        else:
            self.action_show("queue")

    async def on_unmount(self) -> None:
        await self._end_work()

    def action_show(self, name: str) -> None:
        """Each is made when it is first wanted, and then stays."""
        if name not in self.workplaces:
            if name == "live":
                from jiboo_tui.live.screen import LiveScreen

                self.workplaces[name] = LiveScreen(self.place)
            else:
                from jiboo_tui.queue.screen import QueueScreen

                self.workplaces[name] = QueueScreen(self.place, self._file)
            self.install_screen(self.workplaces[name], name)
        if isinstance(self.screen, Workplace):
            self.switch_screen(name)
        else:
            self.push_screen(name)

    def edit(self, path: Path, video: Path | None) -> None:
        from jiboo_tui.editor import STYLES, EditorScreen

        if not self.stylesheet.has_source(str(STYLES)):
            self.stylesheet.read(STYLES)  # as a CSS_PATH, it would have every other sheet parsed again
            self.stylesheet.parse()
        if not any(isinstance(screen, EditorScreen) for screen in self.screen_stack):
            self.push_screen(EditorScreen(path, video, self.last_words.append), self._edited)

    def _edited(self, _: None) -> None:
        if not self.workplaces:
            self.call_later(self.action_show, "queue")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("help", "command_palette") or not self.screen.is_modal

    def action_help(self) -> None:
        self.push_screen(Help(self.screen))

    def action_command_palette(self) -> None:
        self.push_screen(CommandPalette(placeholder=tr("Type part of a command's name")))

    def action_toggle_dark(self) -> None:
        self.theme = DARK if self.theme == LIGHT else LIGHT
        self.run_worker(Preferences(light=self.theme == LIGHT).save, thread=True)

    def action_help_quit(self) -> None:
        self.notify(tr("Ctrl+Q quits."))

    async def action_quit(self) -> None:
        stakes = [
            getattr(screen, "at_stake", str)() for screen in {*self.workplaces.values(), *self.screen_stack}
        ]
        if not any(stakes):
            self.exit()
        elif not self._is_asking:
            self._is_asking = True
            detail = " ".join(sorted(filter(None, stakes)))
            self.push_screen(
                Choice(tr("Quit?"), [tr("Go on working"), tr("Quit")], detail=detail), self._quit
            )

    def _quit(self, yes: int | None) -> None:
        async def leave() -> None:
            await self._end_work()
            self.exit()

        self._is_asking = bool(yes)
        if yes:
            self.notify(tr("Stopping the work…"))
            self.run_worker(leave())

    async def _end_work(self) -> None:
        await asyncio.gather(*(each.close() for each in self.workplaces.values()), self.place.scout.close())

    def notify(
        self, message: str, *, title: str = "", severity: SeverityLevel = "information", **how: Any
    ) -> None:
        """A message may hold a file's name, so it is never markup."""
        super().notify(
            plain(message), title=plain(title), severity=severity, timeout=how.get("timeout"), markup=False
        )

    def get_line_filters(self) -> Sequence[LineFilter]:
        """Nothing here has an ANSI colour, and looking for one is a fifth of drawing a line."""
        return [each for each in super().get_line_filters() if not isinstance(each, ANSIToTruecolor)]

    def get_key_display(self, binding: Binding) -> str:
        return binding.key_display or key_name(binding.key)

    def _status(self) -> list[Cell]:
        return [cell for _, each in sorted(self.workplaces.items()) for cell in each.status()]

    def _refresh_status(self) -> None:
        for each in self.workplaces.values():
            if each.is_current:
                each.query(Tabs).refresh()
