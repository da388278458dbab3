import json
import os
import signal
from pathlib import Path

import pytest

import jiboo
from jiboo.inputs import plan
from jiboo.watching import HotFolder

VIDEO = Path("in", "ep1.wav")


class Watcher:
    """With a clock that moves only when told."""

    def __init__(self, pack):
        self.now, self.notices = 0, []
        self.subtitler = jiboo.Subtitler(model=pack)
        self.folder = HotFolder(lambda: self.subtitler.plan("in"), 10, self.notices.append, lambda: self.now)

    def wait(self, seconds):
        """The statuses that the user is told of."""
        told = []
        for _ in range(10):
            results = list(map(self.subtitler.run, self.folder.look()))
            told += [result.status for result in results if self.folder.ended(result)]
            self.now += seconds / 10
        return told


@pytest.fixture
def watcher(run):
    Path("in").mkdir()
    return Watcher(run.pack)


@pytest.fixture
def sound():
    return Path("ep1.wav").read_bytes()


def test_a_video_is_done_once_and_nothing_else_at_all(watcher, sound, fake_pipeline):
    assert watcher.wait(100) == []
    for name in ("ep1.wav", "notes.txt", "._ep1.wav", "old.nan-zh.mux.mp4"):
        Path("in", name).write_bytes(sound)
    assert (watcher.wait(9), watcher.wait(9)) == ([], ["subtitled"])
    for path in Path("in").glob("ep1.*.*"):  # as a playout system takes its files
        assert watcher.wait(100) == []
        path.unlink()
    assert (watcher.wait(1000), fake_pipeline.runs, watcher.notices) == ([], 1, [])
    VIDEO.unlink()
    watcher.wait(10)
    VIDEO.write_bytes(sound)
    assert watcher.wait(30) == ["subtitled"]


def test_a_slow_copy_that_stalls_is_waited_for(watcher, sound):
    for end in range(5000, 20_000, 5000):
        VIDEO.write_bytes(sound[:end])
        assert watcher.wait(8) == []
    assert watcher.wait(500) == []
    assert watcher.notices == [f"{VIDEO}: is not all there; waiting for the copy to finish"]
    VIDEO.write_bytes(sound)
    assert watcher.wait(30) == ["subtitled"]


def test_a_preallocated_copy_is_waited_for_though_its_size_and_time_never_change(watcher, sound):
    VIDEO.write_bytes(sound[:9000].ljust(len(sound), b"\0"))
    os.utime(VIDEO, (0, 0))
    assert watcher.wait(50) == []
    VIDEO.write_bytes(sound)
    os.utime(VIDEO, (0, 0))
    assert watcher.wait(1) == ["subtitled"]


def test_a_file_that_only_looks_unfinished_is_done_in_the_end(watcher, sound):
    VIDEO.write_bytes(sound[:9000].ljust(len(sound), b"\0"))
    assert (watcher.wait(100), watcher.wait(10_000)) == (["subtitled"], [])


@pytest.mark.parametrize("partial", ["ep1.zh.srt.part", ".ep1.zh.srt.Xy12Zq"])
def test_a_guide_on_its_way_is_waited_for(watcher, sound, write_guide, text, partial):
    VIDEO.write_bytes(sound)
    write_guide(Path("in", partial))
    assert watcher.wait(300) == []
    Path("in", partial).rename("in/ep1.zh.srt")
    assert watcher.wait(30) == ["subtitled"] and "他們很想睡覺" in text("in/ep1.nan-zh.srt")


def test_a_late_guide_is_used_and_other_subtitles_are_not_news(watcher, sound, write_guide, text):
    VIDEO.write_bytes(sound)
    watcher.wait(30)
    write_guide("in/ep1.en.srt")
    assert watcher.wait(30) == []
    write_guide("in/ep1.zh.srt")
    assert watcher.wait(30) == ["subtitled"] and "他們很想睡覺" in text("in/ep1.nan-zh.srt")


def test_a_bad_file_is_tried_three_times_and_then_left_until_it_changes(watcher, sound, fake_pipeline):
    VIDEO.write_bytes(sound)
    fake_pipeline.during = lambda: 1 / 0
    assert (watcher.wait(10_000), watcher.wait(10_000), fake_pipeline.runs) == (["failed"], [], 3)
    assert watcher.notices == [f"{VIDEO}: failed 3 times, and is left until it changes"]
    fake_pipeline.during = None
    Path("in/jiboo.toml").write_text('formats = ["srt"]')
    assert watcher.wait(30) == ["subtitled"]


def test_a_share_may_drop_out_and_come_back(watcher, sound):
    VIDEO.write_bytes(sound)
    watcher.wait(30)
    Path("in/ep1.jiboo.json").unlink()
    Path("in").rename("away")
    assert watcher.wait(100) == []
    Path("away").rename("in")
    assert (watcher.wait(100), watcher.notices) == ([], ["in: no such file or folder; still watching"])


def test_watched_folders_are_kept_apart_before_any_names_meet(make_video):
    for name in ("a/one.wav", "b/two.wav"):
        make_video(Path(name))
    assert [job.folder for job in plan("ab", "o", growing=True)] == [Path("o/a"), Path("o/b")]
    assert [job.folder for job in plan("a", "o", growing=True)] == [Path("o")]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_command_stops_cleanly(subtitle, sound, monkeypatch, capsys, files, stop):
    look = HotFolder.look

    def arrive_and_stop(folder):
        if not Path("run.json").exists():
            return look(folder)
        if not VIDEO.exists():
            VIDEO.write_bytes(sound)
        elif json.loads(Path("run.json").read_bytes())["files"]:
            signal.raise_signal(stop)
        return look(folder)

    Path("in").mkdir()
    monkeypatch.setattr(HotFolder, "look", arrive_and_stop)
    monkeypatch.setattr("jiboo.batch._REPORT_EVERY_S", 0)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    try:
        assert subtitle("in", "--watch", "--settle", "0.02", "--out", "out", "--report", "run.json") == 0
    finally:
        signal.signal(signal.SIGINT, handler)
    assert "1 file: 1 subtitled; 1 cue to review" in capsys.readouterr().out
    assert len([name for name in files() if name.startswith("out/")]) == 3
