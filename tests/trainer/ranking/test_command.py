import shutil

import numpy as np
import pytest

from jiboo.cli import main
from jiboo_trainer.ranking.encoders import Encoder, WhisperIdentifier


def figures(found, name):
    return {each["label"]: each["measures"][name] for each in found["sources"] if name in each["measures"]}


def test_speech_typology_and_results_meet_in_one_table_and_report(
    speech, typology, identifier, tiny_encoder, tmp_path, capsys
):
    copy = shutil.copytree(speech / "ta", tmp_path / "<script>")
    (tmp_path / "runs.tsv").write_text("source\twer\tzero_shot_wer\nhi\t40\t90\nta\t50\t91\nfi\t60\n")
    words = ["rank", "dv", "hi", f"ta={copy}", "fi", "si", "--data", speech, "--typology", typology]
    words += ["--encoder", tiny_encoder("whisper"), "--encoder", tiny_encoder("xls-r")]
    words += ["--identifier", identifier, "--results", tmp_path / "runs.tsv", "--report", tmp_path / "r.html"]
    assert main(list(map(str, words))) == 0
    said, page = capsys.readouterr().out, (tmp_path / "r.html").read_text("utf-8")
    for wanted in ("Sources for Dhivehi", "0.96", "(22)", "[1.00]", "Javanese", "centred2:2", "(n=3, p="):
        assert wanted in said
        assert wanted in page
    assert "No speech was named for si." in said
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert "--heat:1.00" in page


def test_the_same_speech_is_the_closest_and_is_heard_once(
    speech, identifier, tiny_encoder, rank, tmp_path, monkeypatch
):
    models = ["--encoder", tiny_encoder("whisper"), "--identifier", identifier, "--cache", tmp_path / "cache"]
    first = rank("dv", "hi", "ta", "--data", speech, *models)
    assert sum(each["posterior"] for each in first["shortlist"]) == pytest.approx(1)
    cut_short = next((tmp_path / "cache").glob("*/embeddings/*/*"))
    cut_short.write_bytes(cut_short.read_bytes()[:200])
    assert rank("dv", "hi", "ta", "--data", speech, *models) == first

    monkeypatch.delattr(Encoder, "embed")
    monkeypatch.delattr(WhisperIdentifier, "identify")
    moved = shutil.copytree(speech / "dv", tmp_path / "moved")
    again = rank("dv", "hi", "ta", f"si={moved}", "--data", speech, *models, "--by", "centred")
    assert (again["sources"][0]["label"], again["sources"][0]["place"]) == ("si", 1)
    assert figures(again, "acoustic:1")["hi"] == pytest.approx(figures(first, "acoustic:1")["hi"])

    shutil.copyfile(speech / "fi" / "010.opus", moved / "010.opus")
    with pytest.raises(AttributeError, match="embed"):
        rank("dv", f"si={moved}", "--data", speech, *models)


def test_a_long_recording_is_cut_at_its_pauses(read_aloud, write_media, identifier, rank, tmp_path):
    samples, rows = read_aloud(slice(0, 9))
    assert len(samples) > 35 * 16_000
    found = rank(f"nan={write_media(tmp_path / 'talk.wav', samples)}", "--identifier", identifier)["target"]
    assert found["clips"] >= len(rows)
    assert found["seconds"] < len(samples) / 16_000 - 8


def test_bad_rows_are_named_and_the_test_part_is_not_heard(speech, write_media, identifier, tmp_path, capsys):
    write_media(tmp_path / "quiet.wav", np.zeros(16_000))
    (tmp_path / "broken.wav").write_text("not audio")
    rows = [
        f"{speech}/dv/010.opus,train",
        f"{speech}/dv/060.opus,test",
        "quiet.wav",
        "broken.wav",
        "gone.wav",
    ]
    words = ["rank", str(tmp_path / "dv.csv"), "--identifier", identifier, "--report", "none"]
    (tmp_path / "dv.csv").write_text("\n".join(["audio,split", *rows]))
    assert main(words) == 0
    said = capsys.readouterr()
    assert ": 1 clip of the target" in said.out
    assert all(cause in said.err for cause in ("line 4: no speech", "line 5: ", "line 6: no audio file"))
    (tmp_path / "dv.csv").write_text("\n".join(["audio,split", *rows[2:]]))
    assert main(words) == 1
    assert "has no speech that can be used" in capsys.readouterr().err


def test_codes_alone_are_ranked_on_paper_and_a_handful_of_features_earns_no_place(typology, rank):
    found = rank("dhiv1236", "fin", "tam", "hin", "eng", "--typology", typology)
    places = [(each["label"], each["place"]) for each in found["sources"]]
    assert places == [("hin", 1), ("tam", 2), ("fin", None), ("eng", None)]
    assert figures(found, "syntax")["fin"] == {"value": 1, "features": 4, "used": False}
    by_distance = rank("div", "tam", "hin", "--typology", typology, "--by", "joined-hamming")
    assert by_distance["sources"][0]["label"] == "hin"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("div hin", "nothing to compare it by"),
        ("div hin --typology .", "holds none of"),
        ("div hin --typology {} --by grammar", "cannot order by grammar"),
        ("div hin --typology {} --report notes.txt", "is no earlier report"),
        ("div=notes.txt hin", "notes.txt"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(typology, tmp_path, monkeypatch, capsys, words, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    assert main(["rank", *(word.format(typology) for word in words.split())])
    assert cause in capsys.readouterr().err
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("notes.txt", "mine")]
