import shutil
import sys
from typing import get_args

import pytest

from jiboo import Document, Options
from jiboo.progress import Stage
from jiboo_tui.options import OPTIONS
from jiboo_tui.queue import screen
from jiboo_tui.queue.jobs import STAGES
from jiboo_tui.queue.listing import listing

GUIDE = "1\n00:00:01,000 --> 00:00:02,000\n他們要去玩\n"


@pytest.mark.parametrize(
    ("name", "size", "language"), [("narrow", (80, 24), "en"), ("wide", (200, 50), "zh_TW")]
)
def test_a_folder_goes_through_the_queue(using, season, ear, monkeypatch, name, size, language):
    monkeypatch.setenv("JIBOO_LANGUAGE", language)

    @using(size=size)
    async def _(user):
        await user.sees("ep1.wav")
        await user.press("A")
        ear.allow(3)
        await user.looks_like(f"queue-running-{name}")
        ear.allow()
        await user.until(lambda: user.states and not user.queue.schedule.unfinished)
        await user.press("tab", "end")
        await user.looks_like(f"queue-done-{name}")

    assert Document.open(season / "ep2 [red].jiboo.json").cues[0].text == "𪜶欲去𨑨迌"


def test_jobs_are_paused_reordered_cancelled_and_retried(using, season, ear):
    (season / "壞去 [b].mp4").unlink()

    @using()
    async def _(user):
        await user.sees("ep1.wav")
        await user.press("A")
        await user.sees("recognising")
        await user.press("tab", "space")
        ear.allow()
        await user.until(lambda: ear.now_s)
        await user.press("down", "space", "down", "shift+up")
        assert user.states == {"ep1": "paused", "ep10": "waiting", "ep2 [red]": "held"}
        assert ear.now_s == 3
        await user.press("home", "x")
        await user.until(lambda: user.states["ep10"] == "done")
        assert user.states == {"ep1": "cancelled", "ep10": "done", "ep2 [red]": "held"}
        assert [path.name for path in season.glob("*.json")] == ["ep10.jiboo.json"]
        await user.press("r", "end", "space")
        await user.sees("3 of 3 done")
        await user.press("x")
        assert list(user.states) == ["ep1", "ep10"]
        await user.press("c")
        await user.sees("No jobs")


def test_a_failed_job_is_retried_with_the_file_as_it_now_is(using, season, ear):
    ear.allow()

    @using()
    async def _(user):
        await user.sees("unusable")
        await user.press("end", "a")
        await user.sees("1 failed")
        shutil.copy(season / "ep1.wav", season / "壞去 [b].mp4")
        await user.press("tab", "R")
        await user.sees("1 of 1 done")


def test_a_bug_in_one_job_does_not_stop_the_next(using, season, ear, monkeypatch):
    def fail(*_):
        raise KeyError("[/bold] \x1b[2J")

    monkeypatch.setattr("jiboo.jobs.Subtitler.run", fail)

    @using()
    async def _(user):
        await user.sees("ep1.wav")
        await user.press("A")
        await user.sees("4 failed", "KeyError: '[/bold]")


def test_options_reach_the_job_and_the_rest_come_from_the_project(using, season, ear):
    (season / "jiboo.toml").write_text('profile = "taiwan"\nformats = ["vtt"]')
    (season / "extras").mkdir()
    (season / "ep10.wav").rename(season / "extras" / "ep10.wav")
    ear.allow()

    @using()
    async def _(user):
        await user.sees("ep1.wav")
        await user.press("o")
        await user.sees("taiwan")
        await user.click("Formats")
        await user.sees("[1] VTT")
        await user.press("down", "down", "space", "enter")
        await user.click("Write to")
        await user.sees("A folder")
        await user.press(*"subs", "enter")
        await user.looks_like("options")
        await user.press("escape", "A")
        await user.sees("3 of 4 done")

    made = sorted(path.name for path in (season / "subs" / "extras").iterdir())
    assert made == ["ep10.jiboo.json", "ep10.nan-zh.ass", "ep10.nan-zh.vtt"]
    assert Document.open(season / "subs" / "ep1.jiboo.json").profile.line_characters == 15


def test_a_waiting_job_waits_while_its_options_are_changed(using, season, ear):
    @using()
    async def _(user):
        await user.sees("ep1.wav")
        await user.press("a", "a")
        await user.until(lambda: len(user.states) == 2)
        await user.press("tab", "down", "o")
        await user.sees("Options for ep2 [red].wav", "starter")
        ear.allow()
        await user.until(lambda: user.states["ep1"] == "done")
        await user.click("Profile")
        await user.click("children")
        await user.until(lambda: "Other…" not in user.text)
        await user.press("escape")
        await user.sees("2 of 2 done")

    first, second = (Document.open(season / f"{name}.jiboo.json").profile for name in ("ep1", "ep2 [red]"))
    assert second.characters_per_second < first.characters_per_second


def test_from_the_folder_to_the_editor_and_back_by_mouse(using, season, ear):
    ear.allow()

    @using()
    async def _(user):
        await user.click("ep10.wav", times=2)
        await user.sees("1 of 1 done", "2 to review")
        await user.until(lambda: user.queue.survey.known[season / "ep10.wav"].json)
        await user.click("ep10.wav", times=2)
        await user.sees("CPS", "𪜶欲去𨑨迌")
        await user.press("tab", "v")
        await user.sees("1 to review")
        await user.press("q")
        await user.sees("Jobs", "cues, 1 to review")
        await user.click("2 Live")
        await user.sees("Listen to")


def test_browsing(using, season, threads):
    (season / "ep1.zh.srt").write_text(GUIDE, "utf-8")
    (season / "[i]empty").mkdir()

    @using(season.parent)
    async def _(user):
        await user.sees("›season/")
        await user.press("enter")
        await user.sees("›[i]empty/")
        await user.press("a")
        await user.sees("[i]empty: holds no video", "Guide: ep1.zh.srt", "Length: 0:12", "Track 1: mono")
        await user.press("left")
        await user.sees("›season/")
        await user.press("g", *"season/ep2")
        await user.sees("season/ep2 [red].wav")
        await user.press("tab", "enter")
        await user.sees("›ep2 [red].wav")
        await user.press("g", *"nowhere", "enter")
        await user.until(lambda: any("nowhere" in each.message for each in user.app._notifications))
        assert user.queue.browser.folder == season


def test_many_files_are_queued_only_after_a_question_and_never_twice(using, season, ear, monkeypatch):
    monkeypatch.setattr(screen, "MANY_FILES", 3)

    @using()
    async def _(user):
        await user.sees("ep1.wav")
        await user.press("A")
        await user.sees("Queue 4 files?")
        assert not user.states
        await user.press("down", "enter")
        await user.sees("recognising")
        await user.press("a")
        await user.sees("in the queue already")
        await user.press("tab", "end", "n")
        assert list(user.states) == ["ep1", "壞去 [b]", "ep2 [red]", "ep10"]
        await user.press("X", "down", "enter")
        await user.sees("stopping")
        ear.allow()
        await user.until(lambda: set(user.states.values()) == {"cancelled"})


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such names")
def test_a_name_cannot_send_codes_to_the_terminal(using, folder, threads):
    for name in ("a\x1b]0;x\x07\n.wav", "b\udcb3.wav"):
        (folder / name).write_bytes(b"")

    @using()
    async def _(user):
        await user.sees("a/x1b]0;x/x07/n.wav: is empty", "b/udcb3")
        assert "".join(user.lines).isprintable()


def test_a_video_or_a_result_stands_for_its_subtitle_files(tmp_path):
    hidden = ["ep1.jiboo.json", "ep1.nan-zh.srt", "ep1.zh.ass", "news.nan-zh.vtt"]
    shown = ["ep1.live.jiboo.json", "ep1.mp4", "ep2.MKV", "ep10.srt", "news.jiboo.json"]
    for name in (*hidden, *shown, "._ep1.mp4", "notes.txt"):
        (tmp_path / name).touch()
    assert [item.path.name for item in listing(tmp_path, False)[1:]] == shown
    assert {item.path.name for item in listing(tmp_path, True)[1:]} == {*shown, *hidden}


def test_every_stage_has_a_name_and_every_option_is_the_runtimes():
    assert get_args(Stage) == STAGES
    assert {option.name for option in OPTIONS} <= Options.__optional_keys__
