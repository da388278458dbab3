import shutil
from dataclasses import replace

import pytest
import torch

from jiboo.cli import main
from jiboo.pack import CARD, MANIFEST, Pack
from jiboo.scoring import character_error_rate
from jiboo_exporter import ctc_onnx
from jiboo_exporter.adapting import assembling
from jiboo_trainer.adapting import measuring
from jiboo_trainer.adapting.ears import Ears
from jiboo_trainer.corpora import read_corpus
from jiboo_trainer.ctc_model import CtcModel
from jiboo_trainer.tables import read_tables


@pytest.fixture(scope="module")
def archive(data, tmp_path_factory):
    """A table of short sentences with only their Mandarin, and what was really said in each."""
    rows = read_tables(data, "sentences/dev.tsv", "audio", "text", "translation")
    rows = [row for row in rows if 5 <= len(row["text"]) <= 8][:32]
    lines = [f"{data / 'sentences' / row['audio']}\t{row['translation']}\n" for row in rows]
    (table := tmp_path_factory.mktemp("archive") / "clips.tsv").write_text(
        "".join(["audio\tmandarin\n", *lines]), "utf-8"
    )
    return table, {row["translation"]: row["text"] for row in rows}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("adapted")


@pytest.fixture
def adapt(archive, small_starter, out, capsys):
    def adapt(*more, model=small_starter.folder):
        words = (
            archive[0],
            "--out",
            out,
            "--model",
            model,
            "--teacher",
            small_starter.folder,
            "--rounds",
            1,
            *more,
        )
        status = main(["adapt", *map(str, words)])
        return status, "".join(capsys.readouterr()), max(out.glob("run-*"), default=None)

    return adapt


def deciding(monkeypatch, outcome):
    """Six held-out lines cannot prove a gain."""
    judge = measuring.judge
    monkeypatch.setattr(measuring, "judge", lambda *errors: judge(*errors)._replace(outcome=outcome))


def test_an_interrupted_run_goes_on_to_a_trained_pack_and_labels(
    adapt, archive, small_starter, tiny_encoder, tmp_path, monkeypatch
):
    torch.manual_seed(0)
    CtcModel.from_pretrained(tiny_encoder("whisper", 1), None, 0).save(tmp_path)
    shutil.copytree(small_starter.folder, deaf := tmp_path / "deaf")
    components = small_starter.components | ctc_onnx.write(tmp_path, deaf, "int8")
    (deaf / MANIFEST).write_text(replace(small_starter, components=components).manifest(), "utf-8")
    assemble = assembling.assemble

    def interrupt(base, texts, roles, stage, *rest):
        if stage:
            raise KeyboardInterrupt
        assemble(base, texts, roles, stage, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(assembling, "assemble", interrupt)
        status, _, begun = adapt("--steps", 2, model=deaf)
    assert status == 130 and not (begun / "pack").exists()

    for repeated in "labels.Labeller.label", "lesson.Loop.fit":
        monkeypatch.delattr(f"jiboo_trainer.adapting.{repeated}")
    monkeypatch.setattr(measuring.Errors, "cost", 0)  # so that the trained round is the best
    deciding(monkeypatch, "better")
    status, said, run = adapt("--steps", 2, model=deaf)
    assert (status, run) == (0, begun) and "translator frozen" in said and f"--model {run / 'pack'}" in said
    pack, card = Pack.open(run / "pack"), (run / "pack" / CARD).read_text("utf-8")
    changed = {role for role, each in pack.components.items() if each.sha256 != components[role].sha256}
    assert changed >= {"recogniser", "language_model", "guide_table", "translator"}
    assert pack.name == "small-adapted" and "model-labelled" in card and "| Training steps | 2 |" in card
    assert str(run.parents[1]) not in card + pack.manifest() and not (run / "work").exists()
    labels = read_corpus(run / "labels", ".", "text", "roman", "translation")
    assert len(labels) >= 5
    assert character_error_rate((archive[1][each.translation], each.text) for each in labels) < 35
    assert adapt("--steps", 2, model=deaf)[::2] == (0, run)


def test_a_pack_that_is_not_better_is_not_left_as_the_result(adapt, small_starter, monkeypatch):
    deciding(monkeypatch, "unproven")
    status, said, run = adapt("--steps", 0, "--keep-translator")
    assert (
        status == 1 and "not surely better" in said and "frozen" not in said and not (run / "pack").exists()
    )
    assert Pack.open(run / "unproven").component("translator") == small_starter.component("translator")
    assert "not been shown" in (run / "unproven" / CARD).read_text("utf-8")

    monkeypatch.delattr(Ears, "_listen")  # all has been heard once
    deciding(monkeypatch, "worse")
    status, said, later = adapt("--hours", 1e-9)
    assert status == 1 and "no time left" in said and "not kept" in said
    assert later != run and not list(later.rglob(MANIFEST)) and (run / "unproven").exists()


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--hours", "nan"], "--hours must be"),
        (["--rounds", 0], "--rounds must be"),
        (["--name", "a/b"], "cannot be the pack's name"),
        (["--teacher", "nobody"], "nobody: is no pack"),
        (["--model", Pack.open().folder.parent / "separator"], "separator"),
        (["--out", Pack.open().folder], "holds other files"),
    ],
)
def test_a_mistake_is_refused_in_a_line(adapt, more, message):
    status, said, _ = adapt(*more)
    assert status and message in said and len(said.splitlines()) == 1
