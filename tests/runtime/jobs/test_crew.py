import threading
from pathlib import Path

import pytest

import jiboo
from jiboo.errors import PackError, UsageError


@pytest.fixture
def episodes(make_video):
    return [Path("ep1.wav"), *(make_video(Path(f"ep{number}.wav"), number) for number in range(2, 7))]


def company(fake_pipeline, wait_s=0.03):
    """How many files were being recognised as each one was."""
    inside, counts = [], []

    def during():
        inside.append(None)
        threading.Event().wait(wait_s)
        counts.append(len(inside))
        inside.pop()

    fake_pipeline.during = during
    return counts


def test_files_run_together_on_one_pipeline_and_are_reported_in_order(run, episodes, fake_pipeline):
    fake_pipeline.during = threading.Barrier(3, timeout=60).wait
    threads = set()
    results = jiboo.subtitle(
        ".", model=run.pack, jobs=3, on_progress=lambda _: threads.add(threading.get_ident())
    )
    assert [(result.source, result.status) for result in results] == [
        (each, "subtitled") for each in episodes
    ]
    assert (len(fake_pipeline.made), threads) == (1, {threading.get_ident()})


def test_long_files_go_one_at_a_time_unless_told_otherwise(run, episodes, fake_pipeline, monkeypatch):
    monkeypatch.setattr("jiboo.journal.SHORTEST_MS", 0)
    counts = company(fake_pipeline)
    jiboo.subtitle(".", model=run.pack)
    assert counts == [1] * 6
    fake_pipeline.during = threading.Barrier(2, timeout=60).wait
    assert not any(result.error for result in jiboo.subtitle(episodes, model=run.pack, jobs=2, out="again"))


def test_large_pictures_go_one_at_a_time(run, write_media, fake_pipeline, monkeypatch):
    monkeypatch.setattr("jiboo.media.SD_PIXELS", 1)
    videos = [write_media(Path(f"{name}.mkv"), [0.1] * 16_000, picture_s=1) for name in "abc"]
    counts = company(fake_pipeline)
    jiboo.subtitle(videos, model=run.pack, guide="none")
    assert counts == [1] * 3


def test_two_series_models_are_never_at_work_together(run, make_video, fake_pipeline):
    for series, profile in (("a", "children"), ("b", "taiwan")):
        make_video(Path(series, "ep.wav"))
        Path(series, "jiboo.toml").write_text(f'profile = "{profile}"')
    counts = company(fake_pipeline)
    jiboo.subtitle(["a", "b"], model=run.pack, jobs=2)
    assert (counts, len(fake_pipeline.made)) == ([1, 1], 2)


@pytest.mark.parametrize("cause", ["callback", "pack"])
def test_an_exception_ends_every_file_and_leaves_no_thread(run, episodes, fake_pipeline, files, cause):
    def fail(*_):
        raise PackError("stop")

    fake_pipeline.during = fail if cause == "pack" else None
    with pytest.raises(PackError, match="stop"):
        jiboo.subtitle(".", model=run.pack, jobs=2, on_progress=fail if cause == "callback" else None)
    assert fake_pipeline.runs <= 2 and not [name for name in files() if name.startswith(".")]
    assert not [
        thread for thread in threading.enumerate() if thread.name.startswith(("jiboo-file", "jiboo-claim"))
    ]


@pytest.mark.parametrize("jobs", [0, -1, 65, 1.5])
def test_a_senseless_number_of_jobs_is_refused(run, jobs):
    with pytest.raises(UsageError, match="from 1 to 64"):
        run(jobs=jobs)
