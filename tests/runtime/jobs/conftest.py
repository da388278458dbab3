import os
from pathlib import Path

import pytest

import jiboo
from jiboo.cli import main

VIDEO = Path("ep1.wav")


@pytest.fixture(autouse=True)
def run(tmp_path, monkeypatch, fake_pipeline, make_pack, make_video):
    monkeypatch.chdir(tmp_path)
    make_video(VIDEO)
    pack = make_pack()

    def run_one(source=VIDEO, **options):
        (result,) = jiboo.subtitle(source, **{"model": pack} | options)
        return result

    run_one.pack = pack
    return run_one


@pytest.fixture
def files():
    """Every file here with its content, and every hidden folder."""
    return lambda: {
        path.as_posix(): path.is_file() and path.read_bytes()
        for path in Path().rglob("*")
        if path.is_file() or path.name.startswith(".")
    }


@pytest.fixture
def text():
    return lambda path: Path(path).read_text("utf-8")


@pytest.fixture
def edit():
    def edit(path, old="愛睏", new="真忝"):
        path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))

    return edit


@pytest.fixture
def write_guide():
    def write_guide(name="ep1.zh.srt", line="他們很想睡覺"):
        Path(name).write_text(f"1\n00:00:00,100 --> 00:00:01,000\n{line}\n", "utf-8")

    return write_guide


@pytest.fixture
def subtitle(run, monkeypatch):
    """The command."""
    monkeypatch.setattr(os, "environ", os.environ.copy())
    return lambda *arguments: main(["subtitle", "--model", str(run.pack), *arguments])


@pytest.fixture
def eager(monkeypatch):
    """Tries a claimed file again at once."""
    monkeypatch.setattr("jiboo.dispatch.RETRY_S", 0.01)
