"""The real command and the starter pack, on real speech."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from rapidfuzz.distance import Levenshtein

import jiboo
from jiboo.cli import main
from jiboo.hokkien import HAN, MANDARIN_ONLY
from jiboo.reading import SubtitleFile

EXAMPLES = Path(__file__).parents[2] / "examples"


def han(texts):
    return HAN.findall("".join(texts))


def error_rate(rows, cues):
    said = han(row["text"] for row in rows)
    return Levenshtein.distance(said, han(cue.text for cue in cues)) / len(said)


def assert_starts(rows, cues):
    for row in rows:
        assert min(abs(cue.start_ms - row["start_ms"]) for cue in cues) <= 300, row


@pytest.fixture
def video(tmp_path, write_media, sentences):
    return write_media(tmp_path / "ep1.mp4", sentences[0], "aac", picture_s=len(sentences[0]) / 16_000)


def test_one_command_on_a_cp950_console_with_an_unexpanded_wildcard(video, sentences):
    video.rename(video.with_stem("𪜶兜"))
    done = subprocess.run(
        [sys.executable, "-m", "jiboo", "subtitle", "*.mp4"],
        cwd=video.parent,
        env=os.environ | {"PYTHONIOENCODING": "cp950"},
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
    assert r"wrote  \U0002a736兜.nan-zh.srt" in done.stdout.decode("cp950")
    cues = jiboo.Document.open(video.with_name("𪜶兜.jiboo.json")).cues
    assert error_rate(sentences[1], cues) < 0.45
    assert_starts(sentences[1], cues)
    assert all(cue.roman and cue.translation and cue.characters and not cue.from_guide for cue in cues)
    shown = SubtitleFile.open(video.with_name("𪜶兜.nan-zh.srt")).shown()
    assert shown == [(cue.start_ms, cue.end_ms, f"{cue.text}\n{cue.translation}") for cue in cues]


def test_a_guide_helps_and_is_the_mandarin_line(video, sentences, subtitler, write_srt):
    rows, unguided = sentences[1], list(subtitler.cues(video))
    write_srt(video.with_suffix(".zh-TW.srt"), rows, encoding="cp950")
    guided = list(subtitler.cues(video))
    assert han(cue.translation for cue in guided) == han(row["translation"] for row in rows)
    assert error_rate(rows, guided) <= min(0.3, error_rate(rows, unguided))
    assert MANDARIN_ONLY.isdisjoint(han(cue.text for cue in guided))


def test_our_output_is_known_without_its_name_or_its_json(video, subtitler):
    (first,) = map(subtitler.run, subtitler.plan(video))
    first.json.unlink()
    video.with_suffix(".srt").write_text(first.written[0].read_text("utf-8"), "utf-16", newline="\r\n")
    (second,) = map(subtitler.run, subtitler.plan(video))
    assert (second.guide, len(second.passed_over)) == (None, 1)


def test_ctrl_c_in_mid_file_stops_the_workers_and_writes_nothing(video, monkeypatch):
    def interrupt_at_a_cue(label):
        return lambda progress: progress.cue and signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("jiboo.progress_bar._log", interrupt_at_a_cue)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    threads = set(threading.enumerate())
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    try:
        assert main(["subtitle", str(video)]) == 130
    finally:
        signal.signal(signal.SIGINT, handler)
    assert list(video.parent.iterdir()) == [video]
    for thread in set(threading.enumerate()) - threads:
        thread.join(30)
        assert not thread.is_alive()


def test_the_example_lists_the_cues_to_review(video):
    command = [sys.executable, "-X", "utf8", EXAMPLES / "review_list.py", video.parent]
    lines = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout.splitlines()
    cues = jiboo.Document.open(video.with_suffix(".jiboo.json")).cues
    doubtful = [cue for cue in cues if cue.needs_review]
    assert cues and lines[0] == f"{video}: {len(doubtful)} of {len(cues)} cues to review"
    assert [line.split("\t")[1] for line in lines[1:]] == [cue.text for cue in doubtful]
