import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from jiboo.cache import database
from jiboo.cache.database import Database
from jiboo.cli import main

MB = 10**6


def fill(folder, identity, codes, limit=MB, size=20_000):
    with closing(Database(folder, limit, identity)) as opened:
        opened.make_room()
        for code in codes:
            opened.add(code, 3000, bytes([code % 256]) * size, {code: 0})


def found(folder, identity=999, before_ms=0, limit=MB):
    with closing(Database(folder, limit, identity)) as opened:
        return sorted(each.code for each in opened.sightings(range(500), before_ms))


def test_a_recording_sees_only_what_came_before(tmp_path):
    for identity in (3, 2, 1):
        fill(tmp_path, identity, [10 * identity, 10 * identity + 1])
    assert found(tmp_path, 2, before_ms=21) == [20, 30, 31]


def test_what_was_used_longest_ago_makes_room(tmp_path):
    for identity in range(20):
        fill(tmp_path, identity, range(10 * identity, 10 * identity + 10))
        with closing(Database(tmp_path, MB)) as opened:
            opened.touch([each.entry for each in opened.sightings([3], 0)])
        assert database.size(tmp_path) <= MB
    assert {3, *range(170, 200)} <= set(found(tmp_path)) <= {3, *range(150, 200)}


def test_one_long_file_stays_within_the_limit_and_its_rerun_forgets_no_more(tmp_path):
    fill(tmp_path, 1, range(40))
    fill(tmp_path, 2, range(100, 200))
    before = found(tmp_path)
    fill(tmp_path, 2, [])
    assert database.size(tmp_path) <= MB and 100 in before and found(tmp_path) == before


@pytest.mark.parametrize("harm", ["noise", "truncated", "version", "tables"])
def test_a_file_that_cannot_be_used_is_begun_again(tmp_path, harm):
    fill(tmp_path, 1, range(10))
    path = tmp_path / database.FILE_NAME
    if harm in ("noise", "truncated"):
        path.write_bytes(b"\xff" * 9000 if harm == "noise" else path.read_bytes()[:9000])
    else:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA user_version = 99" if harm == "version" else "DROP TABLE recordings")
    fill(tmp_path, 2, [77])
    assert found(tmp_path) == [77]


def test_no_damage_raises(tmp_path):
    fill(tmp_path, 1, range(30), size=100)
    path, rng = tmp_path / database.FILE_NAME, np.random.default_rng(0)
    whole = np.frombuffer(path.read_bytes(), np.uint8)
    for _ in range(150):
        damaged = whole.copy()
        damaged[rng.choice(np.flatnonzero(whole), 3)] = rng.integers(256, size=3)
        path.write_bytes(damaged.tobytes())
        with closing(Database(tmp_path, 3000, 2)) as opened:
            assert all(type(opened.content(each.entry)) is bytes for each in opened.sightings(range(30), 0))
            opened.touch([1])
            opened.usage()
            opened.make_room()
            opened.add(0, 0, b"", {1: 0})


def test_a_folder_that_cannot_be_made_finds_nothing(tmp_path):
    (tmp_path / "file").touch()
    fill(tmp_path / "file" / "speech", 1, [1])
    assert found(tmp_path / "file" / "speech") == []


def test_a_read_only_file_is_still_read(tmp_path, monkeypatch):
    fill(tmp_path, 1, [1])
    connect = sqlite3.connect
    monkeypatch.setattr(
        sqlite3, "connect", lambda path, *a, **k: connect(f"{path.as_uri()}?mode=ro", *a, **k, uri=True)
    )
    fill(tmp_path, 2, [2])
    assert found(tmp_path) == [1]


def test_a_process_that_keeps_the_lock_is_given_up_on(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE_S", 0.01)
    fill(tmp_path, 1, [1])
    with closing(sqlite3.connect(tmp_path / database.FILE_NAME)) as other:
        other.execute("BEGIN EXCLUSIVE")
        fill(tmp_path, 2, [2])
    assert found(tmp_path) == [1]


@pytest.mark.skipif(os.name == "nt", reason="an open file cannot be deleted there")
def test_it_may_be_cleared_during_a_run(tmp_path):
    with closing(Database(tmp_path, MB, 1)) as opened:
        opened.add(1, 3000, b"1", {1: 0})
        database.clear(tmp_path)
        for code in (2, 3):
            opened.add(code, 3000, b"2", {code: 0})
    assert 1 not in found(tmp_path) and 3 in found(tmp_path)


def test_processes_share_it_and_one_may_be_killed(tmp_path):
    script = """if True:
        import itertools, pathlib, sys
        from jiboo.cache.database import Database
        first = int(sys.argv[2])
        opened = Database(pathlib.Path(sys.argv[1]), 10**8, first)
        for code in range(first, first + 50) if first < 1000 else itertools.count(first):
            opened.add(code, 3000, bytes([code % 256]) * 9000, {code: 0})
            print(flush=True)
    """
    killed, *others = (
        subprocess.Popen([sys.executable, "-c", script, tmp_path, str(first)], stdout=subprocess.PIPE)
        for first in (1000, 0, 50, 100)
    )
    killed.stdout.read(20)
    killed.kill()
    for each in (killed, *others):
        each.communicate()
    with closing(Database(tmp_path, 10**8)) as opened:
        seen = opened.sightings(range(5000), 0)
        assert {*range(150), 1000} <= {each.code for each in seen}
        assert all(opened.content(each.entry) == bytes([each.code % 256]) * 9000 for each in seen)


@pytest.mark.skipif(os.name == "nt", reason="the user's own folders are private there")
def test_only_its_owner_may_look(tmp_path):
    (tmp_path / "open").mkdir(0o755)
    for name in ("new", "open"):
        fill(tmp_path / name, 1, [1])
        assert (tmp_path / name).stat().st_mode & 0o777 == 0o700


def test_the_command_shows_limits_and_clears_it(cache, monkeypatch, capsys):
    def run(*words):
        assert main(["cache", *words]) == 0
        return capsys.readouterr().out

    monkeypatch.delenv("JIBOO_CACHE_MB")
    assert "0.0 minutes" in run() and "1,000 MB" in run("show") and not cache.exists()
    fill(cache, 1, range(100), 10 * MB)
    assert "5.0 minutes of speech from 1 file, in 2." in run()
    assert "limit  2,000 MB" in run("limit", "2GB")
    shown = json.loads(run("--json", "limit", "1"))
    assert shown["bytes"] <= shown["limit_bytes"] == MB and 0 < shown["spans"] < 50
    assert run("clear").startswith("cleared 0.") and not list(cache.iterdir())
    assert "the cache is off" in run("limit", "0")


@pytest.mark.parametrize("size", ["1.5", "many", "5000GB"])
def test_a_limit_that_makes_no_sense_is_refused(cache, capsys, size):
    assert main(["cache", "limit", size]) == 2
    assert "the cache's limit" in capsys.readouterr().err
