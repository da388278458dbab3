import subprocess
import sys

import pytest

from jiboo import cli
from jiboo_tui import command


def test_help_lists_the_screens_keys(using, season, threads):
    @using()
    async def _(user):
        await user.sees("unusable")
        await user.press("question_mark")
        await user.looks_like("help")
        await user.press("end")
        await user.sees("Go to live subtitles")
        await user.press("question_mark")
        await user.sees("Details")


@pytest.mark.parametrize(("language", "typed"), [("en", "whole"), ("zh_TW", "whole"), ("zh_TW", "全部")])
def test_the_palette_runs_a_command_by_its_name_in_either_language(
    using, season, ear, monkeypatch, language, typed
):
    monkeypatch.setenv("JIBOO_LANGUAGE", language)

    @using()
    async def _(user):
        await user.sees("ep1.wav")
        await user.press("tab", "ctrl+p", *typed)
        await user.until(lambda: "Ctrl+N" in user.text and "Insert" not in user.text)
        await user.press("enter")
        await user.until(lambda: len(user.states) == 4)


def test_light_is_remembered_and_a_damaged_record_is_no_obstacle(using, threads, home):
    (home / "tui.json").write_text("[")

    @using()
    async def _(user):
        assert user.app.current_theme.dark
        await user.press("f2")
        await user.until(lambda: "light" in (home / "tui.json").read_text())

    @using()
    async def _(user):
        assert not user.app.current_theme.dark


def test_quitting_asks_while_a_job_runs(using, season, ear):
    @using()
    async def _(user):
        await user.sees("unusable")
        await user.press("a")
        await user.sees("recognising")
        await user.press("q")
        await user.looks_like("quit")
        await user.press("ctrl+q", "enter")
        await user.until(lambda: "Quit?" not in user.text)
        assert user.states == {"ep1": "running"}
        await user.press("ctrl+q", "down", "enter")
        await user.until(lambda: user.app.return_code == 0)

    assert not list(season.glob("*.json"))


def test_a_named_file_opens_in_the_editor_or_else_in_its_folder(using, season, threads):
    (season / "ep1.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\n他們要去玩\n", "utf-8")

    @using(season / "ep1.wav")
    async def _(user):
        await user.sees("CPS", "他們要去玩")
        await user.press("f1")
        await user.sees("Editor: reviewing")
        await user.press("escape", "q")
        await user.sees("›ep1.wav")
        await user.press("q")
        await user.until(lambda: user.app.return_code == 0)

    @using(season / "ep2 [red].wav")
    async def _(user):
        await user.sees("›ep2 [red].wav", "ep2 [red].wav has no subtitles")


def test_jiboo_alone_is_the_application_only_in_a_terminal(monkeypatch, capsys):
    assert cli.main([]) == 2
    assert capsys.readouterr().out.startswith("usage: jiboo")
    assert cli.main(["tui"]) == cli.main(["tui", "nowhere"]) == 2
    assert "needs a terminal" in (errors := capsys.readouterr().err) and "nowhere: no such file" in errors
    monkeypatch.setattr(cli, "is_interactive", lambda: True)
    monkeypatch.setattr(command, "run", lambda args: 7 if args.path is None else 8)
    assert cli.main([]) == 7


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("from jiboo.cli import main; main([]); main(['models'])", "textual"),
        ("import jiboo_tui.child, jiboo_tui.errands", "textual"),
        ("import jiboo_tui.app, jiboo_tui.queue.screen, jiboo_tui.live.screen", "numpy av onnxruntime PIL"),
    ],
)
def test_each_side_does_without_the_others_libraries(code, absent):
    check = f"import sys; {code}; sys.exit(' '.join(sys.modules.keys() & {absent.split()}) or 0)"
    done = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
