"""The editor's screen: it opens the file, and passes keys on to the commands."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import Static

from jiboo_tui import pace
from jiboo_tui.editor import keys
from jiboo_tui.translation import TranslatedScreen, tr
from jiboo_tui.widgets.bars import Hints

if TYPE_CHECKING:
    from jiboo.editing import Session
    from jiboo_tui.editor.commands import Commands
    from jiboo_tui.editor.desk import Desk


class EditorScreen(TranslatedScreen[None]):
    """`path` is a result's JSON, a video or a subtitle file. Push it; it dismisses itself when closed.

    It is drawn at once, and the runtime is imported on the thread that reads the file.
    """

    AUTO_FOCUS = ""  # only a field that is being typed in has it
    BINDINGS: ClassVar[list[BindingType]] = keys.BINDINGS
    KEY_GROUPS = keys.GROUPS

    def __init__(self, path: Path, video: Path | None, farewell: Callable[[str], None]) -> None:
        """`farewell` is told what failed when there was no longer a screen to say it on."""
        super().__init__()
        self.path, self.video, self._farewell = path, video, farewell
        self.desk: Desk | None = None
        self._commands: Commands | None = None
        self._was_warned = False

    def compose(self) -> ComposeResult:
        yield Static(tr("Opening…"), markup=False, id="opening")
        yield Hints()

    def on_mount(self) -> None:
        self.run_worker(self._open, thread=True)

    @property
    def is_modal(self) -> bool:
        return bool(self.desk and self.desk.dialog)

    @property
    def omitted(self) -> tuple[str, ...]:
        """The actions that are of no use for this file's language."""
        return keys.FOR_HOKKIEN if self.desk and not self.desk.session.languages.spoken.is_hokkien else ()

    @pace.loading()
    def _open(self) -> None:
        from jiboo.editing import Session
        from jiboo.editing.errors import NoSubtitlesError
        from jiboo_tui.editor.dialog import explained

        try:
            self.call_later(self._opened, Session.open(self.path, self.video, autosave=False))
        except NoSubtitlesError:
            self.notify(tr("{name} has no subtitles yet. Enter queues it.", name=self.path.name))
            self.call_later(self._leave, None)
        except Exception as error:
            message = f"{explained(error)}\n\n{tr('Press q to close.')}"
            self.call_later(lambda: self.query_one("#opening", Static).update(message))

    async def _opened(self, session: "Session") -> None:
        from jiboo_tui.editor.commands import Commands
        from jiboo_tui.editor.desk import Desk

        with self.app.batch_update():
            self.query_one("#opening").display = False
            await self.mount(desk := Desk(session, self._say_farewell), before=0)
        self.desk, self._commands = desk, Commands(desk)
        self.refresh_bindings()

    def _say_farewell(self, error: Exception) -> None:
        if not self._was_warned:
            self._farewell(str(error))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action not in keys.COMMANDS:
            return True
        if not self.desk:
            return action == "close"
        if action in self.omitted:
            return False
        return not self.desk.is_asking and (bool(self.desk.table.entries) or action in keys.WITHOUT_CUES)

    def __getattr__(self, name: str) -> Any:
        """Each command is an action."""
        if name.startswith("action_") and (command := name.removeprefix("action_")) in keys.COMMANDS:
            return partial(self._run, command)
        raise AttributeError(name)

    async def _run(self, command: str, first: object = None, second: object = None) -> None:
        desk, commands, dialog = self.desk, self._commands, None
        assert desk and commands
        self._was_warned = False
        desk.view.say("")
        with desk.changing():
            dialog = getattr(commands, command)(*(each for each in (first, second) if each is not None))
        if dialog:
            await desk.ask(dialog, self._answered)

    def _answered(self, answer: object) -> None:
        """A form has done its work already, and has no answer."""
        assert self.desk and self._commands
        with self.desk.changing():
            if answer:
                self._commands.answer(answer)

    def at_stake(self) -> str:
        """What the application asks about before it quits."""
        if self.desk and self.desk.session.is_at_risk:
            return tr("Some edits could not be saved anywhere, and would be lost.")
        activity = self.desk and self.desk.activity
        return tr("Not done yet: {activity}.", activity=activity) if activity else ""

    def action_close(self) -> None:
        """It stays once if something would be left undone, and says what."""
        desk, commands = self.desk, self._commands
        if not (desk and commands) or self._was_warned:
            self.dismiss()
        elif desk.activity:
            self._was_warned = True
            desk.view.say(tr("Not done yet: {activity}. Press q again to stop it.", activity=desk.activity))
        else:
            desk.view.say(tr("Writing the subtitle files…"))
            desk.work(desk.session.publish, self._leave, self._stay)

    def _leave(self, _: object) -> None:
        if self.is_active:
            self.dismiss()

    def _stay(self, error: Exception) -> None:
        assert self.desk
        self._was_warned = True
        self.desk.complain(error)
        if self.desk.session.is_at_risk:
            self.desk.view.say(self.at_stake())
        else:
            self.desk.view.say(
                tr("Press q again to close. Your edits come back when you next open this file.")
            )

    def on_unmount(self) -> None:
        pace.release()
        if self._commands:
            self._commands.is_cancelled = True
