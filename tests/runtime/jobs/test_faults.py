import errno
import os
from pathlib import Path

import pytest

from jiboo.errors import PackError

VIDEO = Path("ep1.wav")
SRT = Path("ep1.nan-zh.srt")
VTT = Path("ep1.nan-zh.vtt")
JSON = Path("ep1.jiboo.json")


def raising(error):
    def fail(*_):
        raise error

    return fail


def full_after_one_file():
    synced = []

    def fsync(descriptor):
        if synced:
            raise OSError(errno.ENOSPC, "No space left on device")
        synced.append(descriptor)

    return fsync


def test_a_run_that_died_before_its_json_is_finished_in_place(run, files):
    run()
    before = files()
    JSON.unlink()
    assert run().status == "subtitled"
    assert files() == before


@pytest.mark.parametrize("content", ['{"version": 2}', '{"version": 1, "cues": [}'])
def test_a_json_that_cannot_be_read_is_not_replaced(run, content, text):
    JSON.write_text(content)
    assert str(run().error).startswith("ep1.jiboo.json: ")
    assert text(JSON) == content


@pytest.mark.parametrize("fault", ["model", "disk", "interrupt", "still copying"])
def test_a_fault_leaves_the_earlier_result_whole(run, fake_pipeline, monkeypatch, fault, files, write_guide):
    run()
    write_guide()
    before = files()
    with monkeypatch.context() as patch:
        fake_pipeline.during = {
            "model": raising(RuntimeError("bad\ntensor")),
            "disk": lambda: patch.setattr(os, "fsync", full_after_one_file()),
            "interrupt": lambda: patch.setattr(os, "fsync", raising(KeyboardInterrupt)),
            "still copying": lambda: os.utime(VIDEO, (0, 0)),
        }[fault]
        if fault == "interrupt":
            with pytest.raises(KeyboardInterrupt):
                run()
        else:
            cause = {
                "model": "RuntimeError: bad tensor",
                "disk": "No space",
                "still copying": "changed while",
            }
            assert cause[fault] in str(run().error)
    assert files() == before
    fake_pipeline.during = None
    assert run().written == (SRT, VTT, JSON)


def test_an_output_that_another_program_holds_is_found_before_recognition(
    run, fake_pipeline, monkeypatch, files, write_guide
):
    run()
    write_guide()
    before, open_file = files(), Path.open

    def as_on_windows(path, mode="r", *args, **kwargs):
        if path == VTT and "+" in mode:
            raise PermissionError(errno.EACCES, "Permission denied")
        return open_file(path, mode, *args, **kwargs)

    monkeypatch.setattr(Path, "open", as_on_windows)
    assert (
        str(run().error)
        == f"{VTT}: cannot be written (Permission denied); close any program that has it open"
    )
    assert (files(), fake_pipeline.runs) == (before, 1)


def test_a_lock_taken_at_the_last_moment_is_an_error(run, monkeypatch, files):
    monkeypatch.setattr(Path, "replace", raising(PermissionError(errno.EACCES, "Access is denied")))
    assert f"{SRT}: cannot be written (Access is denied)" in str(run().error)
    assert list(files()) == ["ep1.wav"]


def test_other_obstacles_are_found_before_recognition(run, fake_pipeline, write_guide):
    Path("file").touch()
    assert "file: cannot be written" in str(run(out="file").error)
    SRT.mkdir()
    assert f"{SRT}: cannot be written" in str(run().error)
    SRT.rmdir()
    run()
    write_guide()
    SRT.chmod(0o444)
    assert "read-only" in str(run().error)
    assert fake_pipeline.runs == 1


def test_a_bad_pack_ends_the_batch(run, fake_pipeline):
    fake_pipeline.during = raising(PackError("no translator"))
    with pytest.raises(PackError):
        run()
