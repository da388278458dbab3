import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

import jiboo
from jiboo import claims
from jiboo.claims import BusyError, Claim

VIDEO, FOLDER = Path("ep1.wav"), Path(".ep1.jiboo")

pytestmark = pytest.mark.usefixtures("eager")


def leave_mark(silent_s):
    FOLDER.mkdir(exist_ok=True)
    mark = FOLDER / "edit-2.0badf00d.4321.abc.claim"
    mark.touch()
    os.utime(mark, (mark.stat().st_mtime - silent_s,) * 2)
    return mark


def test_runs_that_race_never_hold_a_claim_together(files):
    before, holders, most = files(), [], []

    def race(seed):
        won, chance = 0, random.Random(seed)
        while won < 15:
            with suppress(BusyError), Claim(VIDEO, Path()).held():
                holders.append(seed)
                threading.Event().wait(0.0005)
                most.append(len(holders))
                holders.remove(seed)
                won += 1
            threading.Event().wait(chance.random() / 300)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(race, range(4)))
    assert (most, files()) == ([1] * 60, before)


@pytest.mark.parametrize("rival", ["ep1.mkv", "EP1.mp4", "ep1.v2.mp4", "other/ep1.wav"])
def test_sources_that_may_want_the_same_names_share_a_claim(rival):
    with ExitStack() as held:
        for source in (VIDEO, Path("ep10.wav")):
            held.enter_context(Claim(source, Path()).held())
        with pytest.raises(BusyError, match=f"process {os.getpid()} on "):
            held.enter_context(Claim(Path(rival), Path()).held())


def test_two_runs_on_one_folder_do_each_file_once(run, make_video, fake_pipeline, files):
    for number in range(2, 9):
        make_video(Path(f"ep{number}.wav"), number)
    with ThreadPoolExecutor(2) as pool:
        both = list(pool.map(lambda _: jiboo.subtitle(".", model=run.pack), range(2)))
    assert [sorted(each.status for each in pair) for pair in zip(*both, strict=True)] == [
        ["skipped", "subtitled"]
    ] * 8
    assert (fake_pipeline.runs, len(files())) == (8, 32)


def test_a_claimed_file_is_put_off_but_keeps_its_place_in_the_results(run, make_video):
    make_video(Path("ep2.wav"))
    waited = set()
    with ExitStack() as other:
        other.enter_context(Claim(VIDEO, Path()).held())

        def on_progress(progress):
            if progress.stage == "waiting for another run":
                waited.add(progress.source)
                if Path("ep2.jiboo.json").exists():
                    other.close()

        results = jiboo.subtitle(".", model=run.pack, jobs=1, on_progress=on_progress)
    assert [(each.source.stem, each.status) for each in results] == [
        ("ep1", "subtitled"),
        ("ep2", "subtitled"),
    ]
    assert waited == {VIDEO}


def test_another_machines_claim_is_respected_until_it_falls_silent(run, files):
    mark, stages = leave_mark(claims.DEAD_AFTER_S / 2), []
    (FOLDER / ".jiboo-123.tmp").write_text("half a file")

    def on_progress(progress):
        stages.append(progress.stage)
        if len(stages) == 3:
            assert mark.exists()
            leave_mark(claims.DEAD_AFTER_S + 1)

    assert run(on_progress=on_progress).status == "subtitled"
    assert stages[:4] == [*["waiting for another run"] * 3, "recognising"]
    assert len(files()) == 4


def test_a_holder_keeps_its_claim_fresh_and_notices_its_loss(monkeypatch):
    monkeypatch.setattr(claims, "BEAT_S", 0.002)
    claim = Claim(VIDEO, Path())
    with claim.held():
        (mark,) = FOLDER.iterdir()
        os.utime(mark, (0, 0))
        while not mark.stat().st_mtime:
            threading.Event().wait(0.002)
        mark.unlink()
        with pytest.raises(BusyError):
            while not threading.Event().wait(0.002):
                claim.check()


def test_a_run_that_slept_through_a_takeover_writes_nothing(run, fake_pipeline, text):
    def be_taken_over():
        fake_pipeline.during, fake_pipeline.text = None, "新的"
        os.utime(next(FOLDER.iterdir()), (0, 0))
        assert run().status == "subtitled"

    fake_pipeline.during = be_taken_over
    assert run().status == "skipped"
    assert "新的" in text("ep1.nan-zh.srt") and not FOLDER.exists()


def test_a_skip_does_not_even_touch_the_folder(run):
    run()
    os.utime(".", (0, 0))
    assert (run().status, Path().stat().st_mtime) == ("skipped", 0)
