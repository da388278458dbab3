import json
import os
import signal
import subprocess
import sys
from threading import Thread

import numpy as np
import pytest

from jiboo.cli import main
from jiboo.delivery import render
from jiboo.document import Document
from jiboo.errors import RecognitionError
from jiboo.live import Final, Level, Notice, Partial, Ready, Session
from jiboo.live import session as session_module
from jiboo.live.source import Source
from jiboo.toolkit import Models


@pytest.fixture(autouse=True)
def loaded(monkeypatch, pipeline, tmp_path):
    monkeypatch.setattr(Models, "pipeline", pipeline)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def sentence(read_aloud):
    audio, (row,) = read_aloud(slice(30, 31))
    return audio[16 * (row["start_ms"] - 300) : 16 * (row["end_ms"] + 800)]


def session_of(monkeypatch, run, **options):
    source = Source()
    source.name, source.run = "test", run
    monkeypatch.setattr(session_module, "_source", lambda *_: source)
    return Session("mic", **options)


def test_a_session_tells_everything_in_order_and_stops_from_another_thread(monkeypatch, sentence):
    monkeypatch.setattr(session_module, "LONGEST_REST_MS", 0)

    def speak(inflow):
        for block in np.array_split(sentence, 20):
            inflow.put(block)
            while inflow.waiting:
                inflow.sleep(0.001)
            inflow.sleep(0.02)
        inflow.sleep(None)

    session, events = session_of(monkeypatch, speak, name="talk", formats=["srt", "ass"]), []
    for event in session:
        events.append(event)
        if isinstance(event, Final):
            assert event.cue.text in session.written[1].read_text("utf-8")
            Thread(target=session.stop).start()
    kinds = [type(event) for event in events]
    assert kinds[0] is Ready and kinds.index(Level) < kinds.index(Partial) < kinds.index(Final)
    assert -30 < max(event.decibels for event in events if isinstance(event, Level)) <= 0
    assert [path.name for path in session.written] == [
        "talk.jiboo.json",
        "talk.nan-zh.srt",
        "talk.nan-zh.ass",
    ]
    finals = [event for event in events if isinstance(event, Final)]
    assert [cue.text for cue in Document.open(events[0].json).cues] == [final.cue.text for final in finals]


def test_falling_behind_is_said_and_costs_no_speech(monkeypatch, sentence):
    def late(inflow):
        inflow.put(np.tile(sentence, 2), arrived_s=1e-6)
        while inflow.waiting:
            inflow.sleep(0.001)
        inflow.put(sentence)

    monkeypatch.setattr(session_module, "BEHIND_S", 30)
    monkeypatch.setattr(session_module, "CAUGHT_UP_S", 20)
    events = list(session_of(monkeypatch, late))
    assert [event.kind for event in events if isinstance(event, Notice)] == ["behind", "caught_up"]
    finals = [event for event in events if isinstance(event, Final)]
    assert {final.cue.characters[0].start_ms * 16 // len(sentence) for final in finals} == {0, 1, 2}
    assert finals[0].delay_ms > 30_000


def test_a_source_that_fails_or_stalls_keeps_the_words_before(monkeypatch, sentence):
    def fail(inflow):
        inflow.put(sentence[: -16 * 750])
        raise MemoryError

    events = []
    with pytest.raises(RecognitionError, match="MemoryError"):
        events.extend(session_of(monkeypatch, fail))
    assert Document.open(events[0].json).cues

    with pytest.raises(RecognitionError):
        events.extend(session_of(monkeypatch, lambda inflow: 1 / 0, name="never"))
    assert not events[-1].json.exists()

    def stall(inflow):
        inflow.put(sentence[: -16 * 750])
        inflow.sleep(None)

    assert any(isinstance(event, Final) for event in session_of(monkeypatch, stall))


def test_the_command_plays_a_file_and_shows_both_lines(write_media, aged, tmp_path, sentence, capsys):
    assert main(["live", str(aged(write_media(tmp_path / "in" / "a.wav", sentence))), "--out", "o"]) == 0
    shown, cues = capsys.readouterr().out, Document.open("o/a.live.jiboo.json").cues
    assert cues and all(cue.text in shown and cue.translation in shown for cue in cues)
    assert cues[0].start_ms == pytest.approx(300, abs=150)


@pytest.mark.parametrize(
    "arguments, status, cause",
    [
        ([], 2, "name a source"),
        (["absent.ts"], 1, "no such file"),
        (["notes.txt"], 1, "not a video or audio file"),
        (["notes.txt", "--raw"], 2, "--raw describes"),
        (["notes.txt", "--name", "a/b"], 2, "--out"),
        (["udp://127.0.0.1:9", "--track", "1+2"], 2, "one --track"),
        (["notes.txt", "--serve", "70000"], 2, "no port"),
    ],
)
def test_bad_input_is_one_line_and_leaves_no_file(tmp_path, aged, capsys, arguments, status, cause):
    (tmp_path / "notes.txt").write_text("notes")
    aged(tmp_path / "notes.txt")
    assert main(["live", *arguments]) == status
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and len(list(tmp_path.iterdir())) == 1


@pytest.mark.skipif(os.name == "nt", reason="sends signals")
@pytest.mark.parametrize("ending", ["SIGKILL", "SIGINT"])
def test_what_was_printed_outlives_the_process(tmp_path, sentence, ending):
    command = [sys.executable, "-m", "jiboo", "live", "-", "--raw", "16000:1:f32le", "--jsonl", "--name", "a"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        lines = map(json.loads, process.stdout)
        assert next(lines) == {"type": "ready"}
        process.stdin.write(sentence.tobytes())
        process.stdin.flush()
        shown = next(line for line in lines if line["type"] == "cue")
        process.send_signal(getattr(signal, ending))
        assert process.wait() == (0 if ending == "SIGINT" else -signal.SIGKILL)
    saved = render(tmp_path / "a.jiboo.json").document.cues[0]
    assert all(getattr(saved, name) == shown[name] for name in ("start_ms", "end_ms", "text", "translation"))
    assert shown["text"] in (tmp_path / "a.nan-zh.srt").read_text("utf-8")
