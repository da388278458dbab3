import json
import signal
from pathlib import Path

import pytest


def test_the_json_has_every_file_in_order_and_the_totals(subtitle, run, make_video, write_guide):
    run(make_video(Path("𪜶10.wav")))
    Path("𪜶2.mp4").write_text("not a video")
    write_guide()
    assert subtitle(".", "--report", "logs/run.json") == 1
    report = json.loads(Path("logs/run.json").read_bytes())
    assert (report["format"], report["version"], report["unfinished"]) == ("jiboo-report", 1, [])
    statuses = {"subtitled": 1, "rendered": 0, "skipped": 1, "failed": 1}
    assert report["totals"] == {"files": 3, **statuses, "cues": 2, "needs_review": 2, "subtitled_ms": 1000}
    new, bad, old = report["files"]
    assert [Path(each["source"]) for each in (new, bad, old)] == [
        Path.cwd() / name for name in ("ep1.wav", "𪜶2.mp4", "𪜶10.wav")
    ]
    assert Path(new["guide"]).name == "ep1.zh.srt" and len(new["written"]) == 3 and new["error"] is None
    assert "damaged" in bad["error"] and old["reason"] == "nothing has changed"


def test_on_standard_output_it_is_alone(subtitle, capsys):
    assert subtitle("ep1.wav", "--report", "-", "--dry-run") == 0
    said = capsys.readouterr()
    assert json.loads(said.out)["dry_run"] is True and "would be subtitled" in said.err


def test_it_replaces_only_a_report(subtitle, files, capsys):
    before = files()
    assert subtitle("--report", "ep1.wav", ".") == 2
    assert "is not a report" in capsys.readouterr().err and files() == before
    assert [subtitle(".", "--report", "run.json") for _ in range(2)] == [0, 0]
    assert json.loads(Path("run.json").read_bytes())["totals"]["skipped"] == 1


def test_a_run_that_is_terminated_still_reports(subtitle, make_video, monkeypatch, capsys):
    make_video(Path("ep2.wav"))
    stop = lambda label: lambda _: "ep2" in label and signal.raise_signal(signal.SIGTERM)  # noqa: E731
    monkeypatch.setattr("jiboo.progress_bar._log", stop)
    assert subtitle(".", "--jobs", "1", "--report", "run.json") == 143
    assert json.loads(Path("run.json").read_bytes())["unfinished"] == [str(Path.cwd() / "ep2.wav")]
    assert "2 files: 1 subtitled, 1 unfinished" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (". --settle 3", "--settle is for --watch"),
        (". --keys k", "--keys is for --cluster"),
        (". --watch --dry-run", "leave out --watch"),
        (". --watch --settle nan", "settling time"),
        (". --watch --guide a.srt", "cannot serve every video"),
        ("ep1.wav --watch", "only folders"),
        (". --cluster localhost --jobs 2", "give --jobs to the workers"),
    ],
)
def test_options_that_make_no_sense_together(subtitle, capsys, arguments, cause):
    assert subtitle(*arguments.split()) == 2
    assert cause in capsys.readouterr().err
