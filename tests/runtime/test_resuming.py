"""Runs that are cut short, on real speech. The kills are real too, in a fork that has the models loaded."""

import gc
import itertools
import os
import random
import shutil
import signal
import sys
from pathlib import Path

import pytest

import jiboo
from jiboo.journal import Journal

forks = pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.fixture(autouse=True)
def _short_files_count_as_long(monkeypatch):
    monkeypatch.setattr("jiboo.journal.SHORTEST_MS", 0)


@pytest.fixture(scope="module")
def episode(tmp_path_factory, read_aloud, write_media, write_srt, subtitler):
    """A folder with a video and its guide, and that folder's content after an undisturbed run."""
    folder, (samples, rows) = tmp_path_factory.mktemp("episode") / "in", read_aloud(slice(30, 120, 30))
    write_media(folder / "ep.mkv", samples)
    write_srt(folder / "ep.zh.srt", rows)
    done = shutil.copytree(folder, folder.with_name("done"))
    assert subtitler.run(*subtitler.plan(done)).cues >= 3
    return folder, content(done)


@pytest.fixture
def folder(episode, tmp_path):
    return shutil.copytree(episode[0], tmp_path / "in")


def content(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def killed(work, folder, step):
    """Whether it was killed at that step: a call on a file in `folder`, or half a line of the journal."""
    if not (child := os.fork()):
        gc.freeze()  # freeing a resampler of the parent's would wait for threads that are not here
        steps, append = itertools.count(), Journal._append

        def audit(event, arguments):
            is_step = event.startswith(("open", "os.")) and str(folder) in str(arguments[:1])
            if is_step and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        def tear(journal, line):
            if next(steps) == step:
                append(journal, line[: len(line) // 2])
                os.kill(os.getpid(), signal.SIGKILL)
            append(journal, line)

        try:
            Journal._append = tear
            sys.addaudithook(audit)
            work()
        finally:
            os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL


def stop_at_the_end(subtitler, folder):
    def stop(progress):
        if progress.cue:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        subtitler.run(*subtitler.plan(folder), stop)
    assert len(list(folder.glob(".ep.jiboo/*"))) == 1


@forks
@pytest.mark.parametrize("is_redone", [False, True])
def test_a_kill_at_any_call_on_a_file_is_made_good(tmp_path, fake_pipeline, make_pack, make_video, is_redone):
    subtitler, start, folder = jiboo.Subtitler(model=make_pack()), tmp_path / "start", tmp_path / "in"
    make_video(start / "ep.wav")
    if is_redone:
        jiboo.subtitle(start, model=make_pack("earlier"))
        fake_pipeline.text = "新的"

    def work():
        assert not subtitler.run(*subtitler.plan(folder)).error
        return content(folder)

    shutil.copytree(start, folder)
    undisturbed = work()
    for step in itertools.count():
        shutil.rmtree(folder)
        shutil.copytree(start, folder)
        if not killed(lambda: subtitler.run(*subtitler.plan(folder)), folder, step):
            break
        assert work() == undisturbed, step
    assert step > 20


@forks
@pytest.mark.parametrize("seed", range(2))
def test_after_kills_at_random_moments_the_output_is_the_same(episode, folder, subtitler, seed):
    def work():
        return subtitler.run(*subtitler.plan(folder))

    chance = random.Random(seed)
    assert sum(killed(work, folder, chance.randrange(12, 30)) for _ in range(4))
    assert not work().error
    assert content(folder) == episode[1]


def test_nothing_is_worked_out_twice(episode, folder, subtitler, monkeypatch):
    stop_at_the_end(subtitler, folder)
    assert "has begun it" in subtitler.foresee(*subtitler.plan(folder)).notes[0]
    for done in ("dialogue.choose", "guide_search.GuideSearch.finish", "ctc.emissions.AcousticModel.listen"):
        monkeypatch.setattr(f"jiboo.{done}", lambda *_: 1 / 0)
    monkeypatch.chdir(folder)
    result = subtitler.run(*subtitler.plan("ep.mkv"))
    assert (result.error, result.guide) == (None, Path("ep.zh.srt")) and result.resumed_ms > 10_000
    assert content(folder) == episode[1]


@pytest.mark.parametrize("change", ["source", "guide", "pack", "settings"])
def test_a_journal_is_ignored_after_any_change(
    tmp_path, fake_pipeline, make_pack, make_video, monkeypatch, change
):
    video, options, chosen = make_video(tmp_path / "ep.wav"), {"model": make_pack()}, []
    monkeypatch.setattr("jiboo.dialogue.choose", lambda media, _: chosen.append(1) or (media.feeds, ""))
    for _ in range(2):
        stop_at_the_end(jiboo.Subtitler(**options), tmp_path)
    assert len(chosen) == 1
    if change == "source":
        os.utime(video, (0, 0))
    elif change == "guide":
        (tmp_path / "ep.srt").write_text("1\n00:00:00,100 --> 00:00:01,000\n他們很想睡覺\n", "utf-8")
    options |= {"pack": {"model": make_pack("other")}, "settings": {"profile": "children"}}.get(change, {})
    assert jiboo.subtitle(video, **options)[0].status == "subtitled"
    assert len(chosen) == 2 and not list(tmp_path.glob(".*"))
