import io
import itertools
import os
import subprocess
import sys
from importlib.metadata import EntryPoint, version
from pathlib import Path

import numpy as np
import pytest

from jiboo.cli import main


@pytest.fixture
def subtitle(tmp_path, monkeypatch, fake_pipeline, make_pack):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    pack = make_pack()
    return lambda *arguments: main(["subtitle", "--model", str(pack), *arguments])


def imported_by(*arguments):
    script = (
        "import atexit, runpy, sys; atexit.register(lambda: print(*sys.modules)); runpy.run_module('jiboo')"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
    )
    return set(done.stdout.split())


def test_help_imports_nothing_heavy():
    words = imported_by("--help")
    assert "subtitle" in words
    assert not words & {"numpy", "av", "rich", "torch", "pydantic", "regex"}


def test_skipping_loads_no_model(subtitle, make_video, make_pack):
    make_video(Path("a.wav"))
    assert subtitle("a.wav") == 0
    words = imported_by("subtitle", "a.wav", "--model", str(make_pack()))
    assert "skipped" in words
    assert not words & {"onnxruntime", "numba", "chardet", "torch"}


def test_the_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"jiboo {version('jiboo')}\n"


def test_a_missing_extra_gives_the_command_that_installs_it(tmp_path, monkeypatch, capsys):
    source = "HELP = 'x'\ndef add_arguments(parser): pass\ndef run(args): import absent_library\n"
    (tmp_path / "plugged_command.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    entry = EntryPoint("plugged", "plugged_command [train]", "jiboo.commands")
    monkeypatch.setattr("importlib.metadata.entry_points", lambda group: [entry])
    assert main(["plugged"]) == 1
    assert capsys.readouterr().err == (
        'jiboo: plugged needs absent_library; in a clone of Jiboo, run: pip install ".[train]"\n'
    )


def test_a_batch_says_what_became_of_each_file(subtitle, make_video, write_media, capsys, monkeypatch):
    monkeypatch.setattr("jiboo.report.monotonic", lambda: 0)
    Path("a.mp4").write_text("not a video")
    make_video(Path("b.wav"))
    Path("b.srt").write_text("1\n00:00:00,100 --> 00:00:01,000\n他們想睡覺\n", "utf-8")
    write_media(Path("c.wav"), np.zeros(8000))
    assert subtitle("*", "--format", "SRT") == 1
    said = capsys.readouterr()
    assert said.err == "jiboo: a.mp4: is truncated, damaged, or not a video or audio file\n"
    assert said.out.splitlines() == [
        "b.wav: 1 cue, 1 needs review",
        "  guide  b.srt",
        "  wrote  b.nan-zh.srt",
        "  wrote  b.jiboo.json",
        "c.wav: heard no speech",
        "  guide  none",
        "  wrote  c.jiboo.json",
        "3 files: 1 failed, 2 subtitled; 1 cue to review",
        "  media  0:00:02 in 0:00:00",
        "  failed a.mp4",
    ]
    assert subtitle("c.wav") == 0
    assert capsys.readouterr().out == "c.wav: unchanged, skipped\n"


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--format", "doc"], 2, "there is no format 'doc'"),
        (["--model", "nowhere"], 1, "nowhere: there is no model pack or Whisper model"),
        (["--guide", "gone.srt"], 1, "gone.srt: cannot be read"),
    ],
)
def test_a_bad_option_is_one_line(subtitle, make_video, capsys, arguments, status, cause):
    assert subtitle(str(make_video(Path("a.wav"))), *arguments) == status
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_ctrl_c_is_not_success(subtitle, make_video, fake_pipeline, capsys):
    def interrupt():
        raise KeyboardInterrupt

    fake_pipeline.during = interrupt
    assert subtitle(str(make_video(Path("a.wav")))) == 130
    assert capsys.readouterr() == ("", "jiboo: interrupted\n")
    assert list(Path().iterdir()) == [Path("a.wav")]


def test_a_name_may_start_with_a_dash(subtitle, make_video):
    make_video(Path("-hello.wav"))
    assert subtitle("-hello.wav") == 0
    assert Path("-hello.nan-zh.srt").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_cannot_drive_the_terminal_and_need_not_be_unicode(subtitle, make_video, capsys):
    make_video(Path("a.wav")).rename("\x1b[2J\n\udcb3.wav")
    assert (subtitle("."), subtitle(".")) == (0, 0)
    assert capsys.readouterr().out.endswith("\n\\x1b[2J\\n\\udcb3.wav: unchanged, skipped\n")


class Cp950Console(io.TextIOWrapper):
    def __init__(self):
        super().__init__(io.BytesIO(), "cp950", write_through=True)

    def isatty(self):
        return True

    def shown(self):
        return self.buffer.getvalue().decode("cp950")


def test_a_cp950_console_shows_the_bar_and_the_ending(subtitle, make_video, monkeypatch):
    os.environ.update(TERM="xterm", COLUMNS="100")
    for stream in ("stdout", "stderr"):
        monkeypatch.setattr(sys, stream, Cp950Console())
    assert subtitle(str(make_video(Path("[red]𪜶兜.wav")))) == 0
    assert r"[red]\U0002a736兜.wav" in sys.stderr.shown() and "left" in sys.stderr.shown()
    assert r"wrote  [red]\U0002a736兜.nan-zh.srt" in sys.stdout.shown()
    assert "𪜶愛睏" in Path("[red]𪜶兜.nan-zh.srt").read_text("utf-8")


def test_a_log_gets_plain_lines_with_the_time_left(subtitle, write_media, monkeypatch, capsys):
    monkeypatch.setattr("jiboo.progress_bar.monotonic", itertools.count(step=60).__next__)
    assert subtitle(str(write_media(Path("a.wav"), np.zeros(4 * 32_768)))) == 0
    assert capsys.readouterr().err.splitlines()[0] == "a.wav: recognising, 25%, 0:03:00 left"
