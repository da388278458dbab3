import os
from pathlib import Path

import pytest

from jiboo.inputs import plan

FILES = [
    "a/ep10.mp4",
    "a/ep2.MKV",
    "a/ep2.srt",
    "a/._ep2.mkv",
    "a/extra/ep2.ts",
    "b/ep2.mp4",
    "[台語] c/1.wav",
]


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in FILES:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()


def planned(*inputs, out=None):
    jobs = plan(inputs, out and Path(out))
    return [str(job.error or f"{job.source} > {job.folder}").replace(os.sep, "/") for job in jobs]


def test_a_folder_is_searched_in_natural_order_and_mirrored():
    assert planned("a", out="o") == ["a/ep2.MKV > o", "a/ep10.mp4 > o", "a/extra/ep2.ts > o/extra"]
    assert planned("a")[-1] == "a/extra/ep2.ts > a/extra"


def test_inputs_get_subfolders_only_when_their_names_would_meet():
    assert planned("a/ep10.mp4", "b", out="o") == ["a/ep10.mp4 > o", "b/ep2.mp4 > o"]
    assert planned("a/ep2.MKV", "b", out="o") == ["a/ep2.MKV > o/a", "b/ep2.mp4 > o/b"]


def test_wildcards_that_the_shell_left_alone_are_expanded():
    assert planned("a/ep*") == ["a/ep2.MKV > a", "a/ep10.mp4 > a"]
    assert planned("**/ep?.ts") == ["a/extra/ep2.ts > a/extra"]
    assert planned("[台語] c/*.wav") == ["[台語] c/1.wav > [台語] c"]


def test_subtitles_that_the_shell_matched_are_not_videos():
    assert planned("a/ep2.MKV", "a/ep2.srt") == ["a/ep2.MKV > a"]


def test_a_file_named_twice_is_done_once():
    assert planned("b", "b/ep2.mp4", "a/../b/ep2.mp4") == ["b/ep2.mp4 > b"]


def test_an_input_that_gives_nothing_says_so():
    Path("empty").mkdir()
    assert planned("gone.mp4", "*.avi", "empty", out="o") == [
        "gone.mp4: no such file or folder",
        "*.avi: no video or audio file matches",
        "empty: holds no video or audio files",
    ]


@pytest.mark.skipif(os.name == "nt", reason="needs links and pipes")
def test_loops_and_pipes_do_not_hang():
    Path("b/loop").symlink_to(".")
    os.mkfifo("b/pipe.wav")
    assert planned("b") == ["b/ep2.mp4 > b", "b/pipe.wav: is not an ordinary file"]
