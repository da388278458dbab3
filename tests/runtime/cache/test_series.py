"""Episodes that share speech, through `jiboo.Subtitler`."""

import shutil
import time
from contextlib import suppress
from itertools import count

import numpy as np
import pytest

import jiboo
from jiboo import account
from jiboo.cache import database
from jiboo.media import Media


@pytest.fixture(scope="module")
def series(clips, encode, tmp_path_factory):
    folder = tmp_path_factory.mktemp("series")
    episodes = {"aac": (0, 1, 0), "libopus": (2, 1, 0, 2), "libmp3lame": (3, 2, 3, 1)}
    for number, (codec, chosen) in enumerate(episodes.items(), 1):
        parts = [
            np.pad(clips[each], (9001 + 777 * number + 101 * at, 4000)) for at, each in enumerate(chosen)
        ]
        encode(folder / f"ep{number}.mka", np.concatenate(parts) / number, codec)
    return folder


@pytest.fixture(scope="module")
def subtitler(tmp_path_factory):
    """Its files go to `subtitler.out`."""
    out = tmp_path_factory.mktemp("out")
    made = jiboo.Subtitler(out=out)
    made.out = out
    return made


def run(subtitler, series, jobs=1, on_progress=None):
    results = list(subtitler.run_all(subtitler.plan(series), on_progress, jobs=jobs))
    written = {path.name: path.read_bytes() for path in subtitler.out.glob("ep*")}
    shutil.rmtree(subtitler.out)
    return results, written


def test_it_is_on_by_default_and_jobs_at_once_change_nothing(subtitler, series, cache):
    results, alone = run(subtitler, series)
    assert all(result.cached_ms > 1000 for result in results) and results[1].cached_ms > 4000
    assert any(line.startswith("  cache  0:00:0") for line in account.done(results[1]))
    for jobs in (3, None):
        database.clear(cache)
        assert run(subtitler, series, jobs)[1] == alone
    assert run(subtitler, series)[1] == alone  # nor does finding everything there


@pytest.mark.parametrize("shortest_ms", [0, 60_000], ids=["with a journal", "without"])
def test_a_run_that_is_cut_short_ends_as_an_undisturbed_one(
    subtitler, series, cache, monkeypatch, shortest_ms
):
    monkeypatch.setattr("jiboo.journal.SHORTEST_MS", shortest_ms)
    undisturbed, add = run(subtitler, series)[1], database.Database.add
    for last, is_stored in ((1, False), (2, True), (3, False)):
        calls = count()

        def cut_short(*arguments, calls=calls, last=last, is_stored=is_stored):
            if (call := next(calls)) < last + is_stored:
                add(*arguments)
            if call >= last:
                raise KeyboardInterrupt

        database.clear(cache)
        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(database.Database, "add", cut_short)
            run(subtitler, series, 3)
            pytest.fail("it was not cut short")
        assert run(subtitler, series, 2)[1] == undisturbed


def test_a_run_cut_short_lets_no_file_overtake_a_slower_one(subtitler, series, cache, monkeypatch):
    undisturbed, audio = run(subtitler, series)[1], Media.audio

    def stop_in_the_second(media):
        if media.path.stem == "ep2":
            time.sleep(0.5)  # for the third to be waiting for its turn
            raise KeyboardInterrupt
        return audio(media)

    database.clear(cache)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Media, "audio", stop_in_the_second)
        run(subtitler, series, 3)
    assert run(subtitler, series)[1] == undisturbed


def test_it_can_be_turned_off_for_a_series_or_a_run(series, cache, tmp_path):
    source = shutil.copy(series / "ep1.mka", tmp_path)
    (tmp_path / "jiboo.toml").write_text("cache = false")
    results = jiboo.subtitle(source) + jiboo.subtitle(series / "ep1.mka", out=tmp_path / "out", cache=False)
    assert [(each.status, each.cached_ms) for each in results] == [("subtitled", 0)] * 2
    assert not cache.exists()
