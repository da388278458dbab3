"""With real worker processes."""

import asyncio
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from jiboo import Document, JibooError
from jiboo_tui.worker import Worker

WORK = """
import os, subprocess, sys, time

def chatter(link):
    print("noise", flush=True)
    os.write(2, b"noise" * 100_000)
    link.send("news")
    return sys.stdin.read(), os.getcwd()

def die(link):
    os.write(2, b"earlier\\nout of luck\\n")
    os._exit(3)

def toil(link, obedient):
    program = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    link.send((os.getpid(), program.pid))
    while not obedient or not link.checkpoint():
        time.sleep(0.01)
"""
APPLICATION = """
import asyncio, work
from jiboo_tui.worker import Worker

def tell(pids):
    worker.tell("pause")
    print(*pids, flush=True)

worker = Worker()
asyncio.run(worker.call(work.toil, True, on_news=tell))
"""


@pytest.fixture
def work(tmp_path, monkeypatch):
    (tmp_path / "work.py").write_text(WORK)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.syspath_prepend(tmp_path)
    yield __import__("work")
    del sys.modules["work"]


def becomes(pid, *statuses):
    for _ in range(3000):
        try:
            status = psutil.Process(pid).status()
        except psutil.NoSuchProcess:
            status = psutil.STATUS_DEAD
        if status in statuses:
            return True
        time.sleep(0.02)
    return False


def ends(pid):
    return becomes(pid, psutil.STATUS_DEAD, psutil.STATUS_ZOMBIE)


def test_noise_and_death_do_not_disturb_the_next_call(work, tmp_path):
    (videos := tmp_path / "videos").mkdir()
    (videos / "pickle.py").write_text("raise SystemExit('imported')")

    async def scene():
        worker, news = Worker(videos), []
        with pytest.raises(JibooError, match=r"crashed \(0x3\): out of luck$"):
            await worker.call(work.die)
        assert await worker.call(work.chatter, on_news=news.append) == ("", str(videos))
        assert news == ["news"]
        pid = worker.pid
        await worker.close()
        assert ends(pid)

    asyncio.run(scene())


def test_work_that_will_not_stop_is_killed_with_its_programs(work):
    async def scene():
        worker, pids = Worker(), []
        assert (
            await worker.call(work.toil, False, on_news=lambda news: (pids.extend(news), worker.stop(0)))
            is None
        )
        return pids

    assert [ends(pid) for pid in asyncio.run(scene())] == [True, True]


def test_a_pause_reaches_its_programs_and_a_killed_application_leaves_no_orphan(work):
    with subprocess.Popen([sys.executable, "-c", APPLICATION], stdout=subprocess.PIPE) as application:
        try:
            worker, program = map(int, application.stdout.readline().split())
            assert becomes(program, psutil.STATUS_STOPPED)
        finally:
            application.kill()
    assert ends(worker) and ends(program)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGSEGV to send")
def test_real_speech_outlives_a_crash_and_is_heard_live(using, folder, write_media, read_aloud):
    samples, _ = read_aloud(slice(30, 31))
    os.utime(write_media(folder / "talk.wav", samples[24_000:]), (0, 0))

    @using()
    async def _(user):
        await user.sees("›talk.wav")
        await user.press("a")
        await user.until(lambda: user.queue.schedule.worker.pid)
        os.kill(user.queue.schedule.worker.pid, signal.SIGSEGV)
        await user.sees("The worker process crashed (SIGSEGV)")
        await user.press("tab", "r")
        await user.sees("1 of 1 done")
        await user.sees(Document.open(folder / "talk.jiboo.json").cues[-1].text)
        await user.press("2")
        await user.click("A file…", times=2)
        await user.sees("A recording")
        await user.press("enter")
        await user.sees("Saved in talk.live.jiboo.json", "delay")
        live = Document.open(folder / "talk.live.jiboo.json")
        await user.sees(live.cues[-1].text)
        assert live.added["live"]["ended"]

    assert not [each for each in psutil.Process().children() if "jiboo_tui.child" in " ".join(each.cmdline())]
