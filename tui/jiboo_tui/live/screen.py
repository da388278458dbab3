"""The live screen: a source's captions while it is spoken, and those that came before."""

import asyncio
from importlib import import_module
from pathlib import Path
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from jiboo.errors import JibooError
from jiboo_tui import errands
from jiboo_tui.child import GRACE_S
from jiboo_tui.live.captions import Captions
from jiboo_tui.live.gauges import Gauges
from jiboo_tui.live.sources import FILE, STREAM, Sources
from jiboo_tui.news import Caption, Line, Listening, Loudness, Remark
from jiboo_tui.options import summary
from jiboo_tui.options_dialog import OptionsDialog
from jiboo_tui.translation import later, tr
from jiboo_tui.widgets.bars import Hints, Tabs
from jiboo_tui.widgets.cells import Cell
from jiboo_tui.widgets.dialogs import Choice, Prompt
from jiboo_tui.widgets.log import Log, Note
from jiboo_tui.widgets.paths import Paths
from jiboo_tui.words import located, place, plain, within
from jiboo_tui.worker import Worker
from jiboo_tui.workplace import Place, Workplace

_CATCHING_UP_S = 600  # a session that is behind has up to five minutes of audio still to hear
_CALM = ("note", "resumed", "caught_up")


class LiveScreen(Workplace):
    KEYS_TITLE = later("Live")
    AUTO_FOCUS = "Sources"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("s,ctrl+s", "stop", "Stop", tooltip="End the session; twice, without its last cues"),
        Binding("e,ctrl+e", "edit", "Edit", tooltip="Open the session in the editor"),
        Binding("o,ctrl+o", "options", "Options", tooltip="Choose the options of the next session"),
        Binding("b", "large", "Size", tooltip="Draw the captions large where there is room, or as text"),
        Binding("f5", "reload", "Look for microphones again", show=False),
    ]

    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self.options: errands.Chosen = {}
        self.worker: Worker | None = None
        self.history: list[Line | Note] = []
        self._sources, self._captions, self._gauges = Sources(), Captions(), Gauges()
        self._history = Log(tr("History"), id="history")
        self._session: asyncio.Task[None] | None = None
        self._listening: Listening | None = None
        self._is_stopping = self._edits_after = False
        self._final: Line | None = None
        self._json: Path | None = None
        self._video: Path | None = None
        self._typed = {STREAM: "", FILE: ""}

    def compose(self) -> ComposeResult:
        yield Tabs("2", self.place.status)
        yield from (self._gauges, self._sources, self._captions, self._history)
        yield Hints()

    def on_screen_resume(self) -> None:
        self._show_state()

    def on_mount(self) -> None:
        self.action_reload()

    def status(self) -> list[Cell]:
        return [Cell(f"● {tr('Live')} ", "bad")] if self.worker else []

    def at_stake(self) -> str:
        return tr("The live session will end. Its cues are saved.") if self.worker else ""

    async def close(self) -> None:
        self._edits_after = False
        if self.worker and self._session:
            await self.worker.close(GRACE_S if self._listening else 0)
            await self._session

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        idle, wide = not self.worker, self._captions.has_room
        return bool(
            {"stop": not idle, "large": wide and not idle, "edit": self._json, "options": idle}.get(
                action, True
            )
        )

    @work
    async def action_reload(self) -> None:
        try:
            self._sources.offer(await self.place.scout.call(errands.microphones) or [])
        except JibooError as error:
            self.notify(str(error), severity="error")

    def action_options(self) -> None:
        def keep(chosen: errands.Chosen | None) -> None:
            self.options = chosen or {}
            self._sources.border_subtitle = Content(plain(summary(self.options)))
            self._show_state()

        dialog = OptionsDialog(tr("Options"), self.options, self.place.folder, self.place.scout, live=True)
        self.app.push_screen(dialog, keep)

    def action_large(self) -> None:
        self._captions.is_large = not self._captions.is_large
        self._captions.lay_out()

    def action_stop(self) -> None:
        if self.worker:
            self.worker.stop(_CATCHING_UP_S if self._listening and not self._is_stopping else 0)
            self._is_stopping = True
            self._show_state()

    def action_edit(self) -> None:
        def stop(yes: int | None) -> None:
            if yes and self.worker:
                self._edits_after = True
                if not self._is_stopping:
                    self.action_stop()
            elif yes:
                self.action_edit()

        if self.worker:
            self.app.push_screen(Choice(tr("End the session, and edit it?"), [tr("No"), tr("Yes")]), stop)
        elif self._json:
            self.place.edit(self._json, self._video)

    @on(Sources.Chosen)
    def _chosen(self, message: Sources.Chosen) -> None:
        kind, folder = message.source, self.place.folder

        def start(typed: str | None) -> None:
            if typed:
                self._typed[kind] = typed
                self._start(located(typed, folder) if kind == FILE and "://" not in typed else typed)

        if kind == STREAM:
            advice = tr("Its address: udp://, rtp://, srt://, http:// or https://")
            self.app.push_screen(Prompt(tr("A stream…"), advice, self._typed[kind]), start)
        elif kind == FILE:
            advice = tr("A recording, which may still be growing, or an SDP file")
            likely = self.place.media.name if self.place.media else self._typed[kind]
            self.app.push_screen(Prompt(tr("A file…"), advice, likely, Paths(folder)), start)
        else:
            self._start(kind)

    def _start(self, source: str | Path) -> None:
        if not self.worker:
            self.worker, self.history = Worker(self.place.folder), []
            self._listening = self._final = self._json = None
            self._video = source if isinstance(source, Path) and source.suffix.lower() != ".sdp" else None
            self._gauges.delays_ms.clear()
            self._captions.show(None, None)
            self._session = asyncio.create_task(self._listen(self.worker, source, self.place.folder))
            self._show_state()

    async def _listen(self, worker: Worker, source: str | Path, folder: Path) -> None:
        if self._captions.has_room:  # now, while nobody waits for a caption
            await asyncio.to_thread(import_module, "jiboo_tui.live.lettering")
        try:
            if not self._is_stopping:
                await worker.call(errands.listen, source, self.options, on_news=self._heard)
        except JibooError as error:
            self.history.append(Note(within(folder, error), "bad"))
            if not self.is_current:
                self.notify(str(error), title=tr("The live session failed"), severity="error")
        await worker.close()
        if self._json:
            self.history.append(
                Note(tr("Saved in {file}. Press e to edit it.", file=self._json.name), "good")
            )
        edits, self._edits_after, self._is_stopping = self._edits_after, False, False
        self.worker = self._gauges.loudness = None
        self._show_state()
        if edits:
            self.action_edit()

    def _heard(self, news: Listening | Loudness | Caption | Remark) -> None:
        match news:
            case Listening():
                self._listening = news
                self.history.append(Note(tr("Saving to {file}", file=place(news.json)), "quiet"))
                self._show_state()
            case Loudness():
                self._gauges.loudness = news
            case Caption(is_final=False):
                self._captions.show(self._final, news.line)
            case Caption():
                self._final, self._json = news.line, news.json
                self.history.append(news.line)
                self._gauges.delays_ms.append(news.delay_ms)
                self._captions.show(self._final, None)
                self.refresh_bindings()
            case Remark():
                self.history.append(Note(news.text, "quiet" if news.kind in _CALM else "warning"))
        if self.is_current:
            self._gauges.refresh()
            self._history.show(self.history)

    def _show_state(self) -> None:
        if not self.worker:
            state = Cell(tr("A session is saved as it goes."), "quiet")
        elif self._is_stopping:
            state = Cell(tr("Finishing the last cues…"), "warning")
        elif self._listening:
            state = Cell(f"● {self._video.name if self._video else self._listening.source}", "strong")
        else:
            state = Cell(tr("Loading the model…"), "warning")
        self._gauges.state = state
        self._gauges.refresh()
        self.set_class(bool(self.worker), "-listening")
        self.set_focus(self._history if self.worker else self._sources)
        self._history.show(self.history)
        self.refresh_bindings()
        self.place.refresh_status()
