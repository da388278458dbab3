import asyncio
import os
import pickle
import re
import threading
from pathlib import Path

import numpy as np
import pytest
from rich.cells import cell_len

from jiboo.cue import Cue
from jiboo.editing.assistant import Assistant
from jiboo_tui import child, errands
from jiboo_tui.app import JibooApp
from jiboo_tui.translation import is_chinese
from jiboo_tui.worker import Worker

SNAPSHOTS = Path(__file__).with_name("snapshots")
PATIENCE_S = 60  # of waiting, to which a loaded machine adds its own delays
SPOKEN = [
    ("𪜶欲去𨑨迌", "In beh khì tshit-thô", "他們要去玩", 0.95),
    ("[red]食飽未", "Tsia̍h-pá--buē", "[b]吃飽了嗎", 0.5),
    ("外口咧落雨", "Guā-kháu teh lo̍h-hōo", "外面在下雨", 0.9),
]


class User:
    """Presses keys, and reads the screen."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        """Without Windows' slashes, or the end of a scroll bar."""
        return re.sub("[▁-▇]", " ", "".join(f"{line.rstrip()}\n" for line in self.lines).replace("\\", "/"))

    @property
    def queue(self):
        return self.app.workplaces["queue"]

    @property
    def states(self):
        return {job.planned.source.stem: job.state for job in self.queue.schedule.jobs}

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def until(self, is_so):
        for _ in range(50 * PATIENCE_S):
            if is_so():
                return
            await asyncio.sleep(0.02)
        pytest.fail(f"it never came about:\n{self.text}", pytrace=True)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.text for text in texts))

    async def click(self, text, times=1):
        await self.sees(text)
        y, line = next((y, line) for y, line in enumerate(self.lines) if text in line)
        await self.pilot.click(offset=(cell_len(line.partition(text)[0]), y), times=times)

    async def looks_like(self, name):
        """JIBOO_SNAPSHOTS=update writes the snapshots afresh."""
        path = SNAPSHOTS / f"{name}.txt"
        if os.environ.get("JIBOO_SNAPSHOTS") == "update":
            shown = None
            while shown != (shown := self.text):
                await asyncio.sleep(2)
            path.write_text(shown, "utf-8")
        try:
            await self.until(lambda: self.text == path.read_text("utf-8"))
        finally:
            assert self.text == path.read_text("utf-8")
        assert {cell_len(line) for line in self.lines} == {self.app.size.width}


@pytest.fixture(autouse=True)
def _language_is_chosen_afresh():
    is_chinese.cache_clear()


@pytest.fixture
def folder(tmp_path, monkeypatch, home):
    """It is shown as ~/season, on any machine."""
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("JIBOO_LANGUAGE", "en")
    (tmp_path / "season").mkdir()
    return tmp_path / "season"


@pytest.fixture
def using(folder, assistant, monkeypatch):
    """Runs the coroutine function that it decorates, in the application."""

    def loaded(folder, pack, profile, language, separation):
        return assistant if language.is_hokkien else Assistant(folder, pack, profile, language, separation)

    monkeypatch.setattr("jiboo.editing.workpiece.Assistant", loaded)
    monkeypatch.setattr(JibooApp, "NOTIFICATION_TIMEOUT", 3 * PATIENCE_S)

    def using(path=folder, size=(80, 24)):
        async def run(scene):
            async with JibooApp(path).run_test(size=size, notifications=True) as pilot:
                await scene(User(pilot))

        return lambda scene: asyncio.run(run(scene))

    return using


@pytest.fixture
def threads(monkeypatch):
    """Workers are threads, so that they start at once and see the test's fakes."""

    async def converse(self, function, arguments, on_news):
        loop = asyncio.get_running_loop()
        self.link = child.Link(lambda news: loop.call_soon_threadsafe(on_news, sent(news)))
        self.link.obey(self._order)
        return sent(
            await asyncio.to_thread(child.answer, sent(child.Call(function, arguments, "go")), self.link)
        )

    def sent(message):
        return pickle.loads(pickle.dumps(message))

    monkeypatch.setattr(Worker, "link", None, raising=False)
    monkeypatch.setattr(Worker, "_converse", converse)
    monkeypatch.setattr(Worker, "_write", lambda self, order: self.link and self.link.obey(order))
    monkeypatch.setattr(errands, "_give_way", lambda: None)
    monkeypatch.setattr(errands, "_STEP_S", 0)
    monkeypatch.setattr("jiboo.live.microphones", lambda: ["Desk [red] mic"])
    errands._subtitler.cache_clear()
    yield
    errands._subtitler.cache_clear()


@pytest.fixture
def ear(threads, fake_pipeline, monkeypatch):
    """Hears a cue in each block of audio, when it is allowed to. Each takes 3 s on its own clock."""

    class Ear:
        now_s, allowed = 0, threading.Semaphore(0)

        def allow(self, cues=1000):
            self.allowed.release(cues)

    def cues(self, audio, *_):
        for number, _ in enumerate(audio):
            ear.allowed.acquire(timeout=3 * PATIENCE_S)
            ear.now_s += 3
            yield spoken_cue(number)

    async def close(self, *grace_s, close=Worker.close):
        if grace_s:
            asyncio.get_running_loop().call_soon(ear.allow)
        await close(self, *grace_s)

    ear = Ear()
    monkeypatch.setattr(fake_pipeline, "cues", cues)
    # FFmpeg's own blocks differ from one release to the next.
    monkeypatch.setattr("jiboo.media.Media.audio", lambda _: (np.ones(32_000, np.float32) for _ in range(6)))
    monkeypatch.setattr(Worker, "close", close)
    monkeypatch.setattr("jiboo_tui.queue.schedule.monotonic", lambda: ear.now_s)
    return ear


def spoken_cue(number):
    return Cue(2000 * number, 2000 * number + 1500, *SPOKEN[number % 3], (), False)


@pytest.fixture
def cue():
    return spoken_cue


@pytest.fixture
def season(folder, write_media):
    for name in ("ep1", "ep2 [red]", "ep10"):
        write_media(folder / f"{name}.wav", np.sin(np.arange(16_000 * 12) / len(name)) / 4)
    (folder / "壞去 [b].mp4").write_bytes(b"no video" * 100)
    return folder
