import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jiboo
from jiboo import diagnosis, store
from jiboo.cli import main
from jiboo.pack import STARTER


def test_a_sound_install_passes_and_a_damaged_pack_does_not(home, capsys, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    assert main(["doctor"]) == 0
    said = capsys.readouterr().out
    assert "absent ffmpeg" in said and "pip install imageio-ffmpeg" in said and not list(home.iterdir())
    (store.packs() / "drama").mkdir(parents=True)
    shutil.copy(STARTER / "manifest.json", store.packs() / "drama")
    assert main(["doctor", "--json"]) == 1
    report = json.loads(capsys.readouterr().out)
    (broken,) = (each for each in report["findings"] if each["state"] == "broken")
    assert not report["ok"] and "jiboo models remove drama" in broken["advice"]


def test_a_library_that_kills_its_process_is_found(tmp_path, monkeypatch):
    (tmp_path / "fatal.py").write_text("import os; os._exit(7)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(diagnosis, "_LIBRARIES", {"json": "json", "fatal": "fatal-package"})
    (finding,) = diagnosis._libraries()
    assert "fatal cannot be imported: it crashed" in finding.detail and "fatal-package" in finding.advice


def test_doctor_runs_with_no_dependency_installed(tmp_path):
    environment = os.environ | {"PYTHONPATH": str(Path(jiboo.__file__).parents[1])}
    done = subprocess.run(
        [sys.executable, "-S", "-m", "jiboo", "doctor", "--json"],
        capture_output=True,
        env=environment,
        cwd=tmp_path,
    )
    broken = {each["subject"] for each in json.loads(done.stdout)["findings"] if each["state"] == "broken"}
    assert (done.returncode, done.stderr) == (1, b"") and {"packages", "font"} <= broken
