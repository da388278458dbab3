"""The editor's widgets, kept in step with a session, and the session with the disk."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from threading import Thread
from typing import TYPE_CHECKING, Any, TypeVar

from rich.cells import cell_len
from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Static

from jiboo.editing import Disagreement, EditError, Session
from jiboo.editing.draft import Side
from jiboo.editing.history import difference
from jiboo.errors import JibooError
from jiboo.outputs import JSON_SUFFIX
from jiboo_tui import pace
from jiboo_tui.editor.detail import CueForm, CueView
from jiboo_tui.editor.dialog import Dialog, explained
from jiboo_tui.editor.pickers import SidePicker
from jiboo_tui.editor.picture import Picture
from jiboo_tui.editor.table import CueTable
from jiboo_tui.editor.waveform import Waveform
from jiboo_tui.editor.words import fitted, visible
from jiboo_tui.translation import tr

if TYPE_CHECKING:
    from jiboo.editing.player import Player

T = TypeVar("T")

_LOOK_S = 1.0  # between looks at the files
_RETRY_LOOKS = 5  # between tries at a save that failed
_FRAME_S = 1 / 20
_ONWARD_MS = 600_000  # the most that is played at a time
_PICTURE_FROM = 120, 36  # columns and rows


class Desk(Vertical):
    def __init__(self, session: Session, farewell: Callable[[Exception], None]) -> None:
        super().__init__()
        self.session, self._farewell = session, farewell
        self.dialog: Dialog | None = None
        self._stand = Vertical(id="stand")  # for dialogs, since mounting one redraws the whole of its parent
        self.table, self.view, self.waveform = CueTable(session), CueView(session), Waveform(session)
        self.form = CueForm(session, self._edited, self.play)
        self.picture, self._title = Picture(session.video), Static(markup=False, id="title")
        self.wants_picture: bool | None = None
        self.activity = ""  # slow work, for the title
        self._editing, self._doubtful = 0, sum(map(session.is_doubtful, self.table.entries))
        self._is_following = self._is_saving = self._is_decoding = self._has_played = False
        self._attempted = session.entries
        self._looks, self._may_prepare, self._is_prepared = 0, True, False
        self._trouble = ""  # why the last save failed

    @property
    def is_asking(self) -> bool:
        """Whether the keys are a dialog's, or those of the cue that is being typed."""
        return bool(self.dialog) or self.form.is_open

    @cached_property
    def _player(self) -> "Player":
        from jiboo.editing.player import Player

        self._has_played = True
        return Player()

    def compose(self) -> ComposeResult:
        self.fit()
        yield self._title
        yield self.table
        with Horizontal(id="bench"):
            with Vertical():
                yield self.view
                yield self.form
                yield self.waveform
            yield self.picture
        yield self._stand

    def on_mount(self) -> None:
        self.reload()
        self._playing = self.set_interval(_FRAME_S, self._follow_player, pause=True)
        self.set_interval(_LOOK_S, self._look)
        for note in self.session.notes:
            self.notify(visible(note), severity="warning", markup=False)
        self.call_after_refresh(self._begin)

    def _begin(self) -> None:
        """The cues are on the screen first."""
        self.save(thoroughly=True)
        self._keep_prepared()
        Thread(target=self._read_video, daemon=True).start()  # no worker, since leaving would wait for it

    def on_unmount(self) -> None:
        """Whatever cannot be saved now has been put where the next session finds it."""
        self.stop()
        with suppress(JibooError):
            if changes := self.form.changes():
                self.session.edit(self._editing, **changes, readings=self.form.readings)
        try:
            self.session.close()
        except JibooError as error:
            self._farewell(error)

    async def ask(self, dialog: Dialog, answered: Callable[[Any], None]) -> None:
        def left(answer: object) -> None:
            self.dialog = None
            self.screen.set_focus(None)
            dialog.remove()
            answered(answer)

        self.dialog, dialog.left = dialog, left
        with self.app.batch_update():
            await self._stand.mount(dialog)
            self.screen.set_focus(dialog.first, scroll_visible=False)

    def _leave_question(self) -> None:
        self.form.action_finish(True)
        if self.dialog:
            self.dialog.action_leave()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self.dialog and not self.dialog.region.contains_point(event.screen_offset):
            self.dialog.action_leave()

    def on_resize(self) -> None:
        self.fit()
        self.show_title()

    def fit(self) -> None:
        source, (width, height) = self.session.document.source, self.app.size
        has_room = (
            bool(source and source.frame_rate) and width >= _PICTURE_FROM[0] and height >= _PICTURE_FROM[1]
        )
        self.picture.display = bool(self.session.video) and (
            has_room if self.wants_picture is None else self.wants_picture
        )
        self.set_class(height >= _PICTURE_FROM[1], "-tall")
        self.set_class(self.picture.display, "-pictured")

    def _read_video(self) -> None:
        with pace.loading():
            self.waveform.sound = self.session.sound
        self._is_decoding = self.waveform.sound is not None
        self.call_later(self.set_timer, _LOOK_S / 4, self.waveform.redraw)
        for cut_ms in self.session.shot_changes():
            if not self.is_running:
                return
            self.waveform.cuts_ms = (*self.waveform.cuts_ms, cut_ms)
            self.call_later(self.waveform.redraw)

    def reload(self, number: int | None = None) -> None:
        shown = self.table.entries
        self.table.reload(number)
        if not (shown and self.table.entries):
            self.refresh_bindings()
        gone, come = (
            sum(map(self.session.is_doubtful, filter(None, side.values())))
            for side in difference(shown, self.table.entries)
        )
        self._doubtful += come - gone
        self.show()

    def go(self, index: int, *, extend: bool = False) -> None:
        self.table.move(index, extend=extend)
        self.show()

    def show(self) -> None:
        table = self.table
        self.view.show(table.current)
        self.waveform.show(table.entries, table.cursor)
        if table.current:
            self.picture.show((table.current.cue.start_ms + table.current.cue.end_ms) // 2)
        self.show_title()

    def show_title(self) -> None:
        table, selected = self.table, len(self.table.selected)
        saved = tr("saved") if self.session.is_saved else tr("saving")
        facts = [
            self.activity,
            tr("{count} selected", count=selected) * (selected > 1),
            f"{table.cursor + bool(table.entries)}/{len(table.entries)}",
            tr("{count} to review", count=self._doubtful),
            tr("NOT SAVED: Ctrl+S") if self._trouble else saved,
        ]
        right = "  ·  ".join(filter(None, facts))
        name = visible(self.session.json.name.removesuffix(JSON_SUFFIX))
        self._title.set_class(bool(self._trouble), "-error")
        self._title.update(
            Content(f" {fitted(name, self.size.width - cell_len(right) - 3)} {right}"), layout=False
        )

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Around any edit: a refusal is said, and whatever was done is shown and saved."""
        try:
            yield
        except JibooError as error:
            self.complain(error)
        if self.table.entries is not self.session.entries:
            self.reload()
        if self._attempted is not self.session.entries:
            self.save()

    def complain(self, error: Exception) -> None:
        if isinstance(error, Disagreement):
            self._dispute(error)
        elif isinstance(error, EditError):
            self.view.say(explained(error))
        else:
            self.notify(explained(error), severity="error", timeout=15, markup=False)

    def work(
        self, job: Callable[[], T], done: Callable[[T], None], failed: Callable[[Exception], None]
    ) -> None:
        """Do slow work on another thread. No failure of it ends the application."""

        def run() -> None:
            try:
                self.call_later(done, job())
            except Exception as error:
                self.call_later(failed, error)

        self.run_worker(run, thread=True)

    def busy(self, activity: str, job: Callable[[], T], done: Callable[[T], str]) -> None:
        """Slow work that may change cues, one at a time. `done` gives what to say."""

        def finish(then: Callable[[Any], None], result: object) -> None:
            self.activity = ""
            with self.changing():
                then(result)
            self.show_title()

        if self.activity:
            raise EditError(tr("Wait until this is done: {activity}", activity=self.activity))
        self.activity = activity
        self.show_title()
        self.work(
            job, partial(finish, lambda result: self.view.say(done(result))), partial(finish, self.complain)
        )

    def save(self, *, thoroughly: bool = False, prefer: Side | None = None) -> None:
        """On another thread, and again for the edits made meanwhile. `thoroughly` looks at every file."""
        if thoroughly or not (self._is_saving or self.session.is_saved):
            self._is_saving = True
            job = partial(self.session.refresh if thoroughly else self.session.save, prefer)
            self.call_after_refresh(self.work, job, self._saved, self._not_saved)  # the key is answered first
            self._attempted = self.session.entries

    def _saved(self, taken: int) -> None:
        self._is_saving, self._trouble = False, ""
        if self.table.entries is not self.session.entries:
            self.reload()
        if taken:
            self.notify(tr("Took in someone else's changes. Cues: {count}", count=taken), markup=False)
        self.save()
        self.show_title()

    def _not_saved(self, error: Exception) -> None:
        was, self._is_saving, self._trouble = self._trouble, False, str(error)
        if self._trouble != was:
            self.complain(error)
        if self._attempted is not self.session.entries:
            self.reload()
            self.save()
        self.show_title()

    def retry(self) -> None:
        self._trouble = ""
        self.save(thoroughly=True)

    def _dispute(self, disagreement: Disagreement) -> None:
        def decided(side: Side | None) -> None:
            if side:
                self._trouble = ""
                self.save(thoroughly=True, prefer=side)

        async def ask() -> None:
            if self.screen.is_active and not self.is_asking:
                await self.ask(SidePicker(disagreement), decided)

        self._trouble = str(disagreement)
        self.call_later(ask)

    def _look(self) -> None:
        """The cue that is being edited must not change under the user's hands."""
        self._looks += 1
        self._keep_prepared()
        if self._is_decoding and (sound := self.session.sound):
            self._is_decoding = not sound.is_complete
            self.waveform.redraw()
            if sound.is_complete and sound.error:
                self.complain(sound.error)
        if self.screen.is_active and not (self.is_asking or self._is_saving or self.activity):
            if self.session.has_news():
                self.retry()
            elif not self._looks % _RETRY_LOOKS:
                self.save()  # a disk may have room again

    def _keep_prepared(self) -> None:
        has_forgotten = self.session.can_be_spelt and not self.session.assistant.can_spell
        if self._may_prepare and (has_forgotten or not self._is_prepared):
            self._may_prepare = False
            self.run_worker(self._prepare, thread=True, exit_on_error=False)

    def _prepare(self) -> None:
        """After a failure it is not tried again: typing reports the cause."""
        with pace.loading():
            self.session.prepare()
        self._may_prepare = self._is_prepared = True

    def play(self, loop: bool = False, *, onward: bool = False) -> None:
        """The selected cues, or all that follows with the cursor keeping up; or stop."""
        cues = [self.table.entries[at].cue for at in self.table.selected]
        if self._player.position_ms is not None or not cues:
            self.stop()
            return
        start_ms, end_ms, sound = cues[0].start_ms, max(cue.end_ms for cue in cues), self.session.sound
        if not sound:
            self.view.say(tr("That needs the video."))
            return
        self._is_following, end_ms = (
            onward,
            start_ms + _ONWARD_MS if onward else min(end_ms, start_ms + _ONWARD_MS),
        )
        self.work(
            lambda: self._player.play(sound.samples(start_ms, end_ms), start_ms, loop=loop),
            lambda _: self._playing.resume(),
            self.complain,
        )

    def stop(self) -> None:
        if self._has_played:
            self._player.stop()

    def _follow_player(self) -> None:
        self.waveform.play(position_ms := self._player.position_ms)
        if position_ms is None:
            self._playing.pause()
        elif self._is_following and self.screen.is_active and not self.is_asking:
            following = self.table.entries[self.table.cursor + 1 : self.table.cursor + 2]
            if following and following[0].cue.start_ms <= position_ms:
                self.go(self.table.cursor + 1)

    def edit(self, field: str | None = None) -> None:
        """The text cursor starts after the character that was pointed at, or in doubt."""
        if (entry := self.table.current) and not self.is_asking:
            if self._is_following:
                self.stop()
            place, self._editing, self.view.display = self.view.place, entry.id, False
            cursor = place.stop if place and (self.view.was_placed or place.is_doubtful) else None
            self.form.open(
                entry.cue, field or ("text" if self.session.has_hokkien else "translation"), cursor
            )

    def _edited(self, changes: Mapping[str, str], readings: Mapping[str, str]) -> None:
        self.view.display = True
        self.screen.set_focus(None)
        with self.changing():
            self.session.edit(self._editing, **changes, readings=readings)

    def on_cue_table_moved(self, event: CueTable.Moved) -> None:
        self._leave_question()
        self.show()
        if event.is_opened:
            self.edit()

    def on_cue_view_opened(self, event: CueView.Opened) -> None:
        self.edit(event.field)

    def on_waveform_picked(self, event: Waveform.Picked) -> None:
        self._leave_question()
        self.go(event.index)

    def on_waveform_dragged(self, event: Waveform.Dragged) -> None:
        if entry := self.table.current:
            with self.changing():
                self.session.nudge(entry.id, event.edge, self.session.rules.ticks.nearest(event.by_ms))
