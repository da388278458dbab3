"""A tiny Whisper of the real class, through `train`, `export` and `subtitle`."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file
from transformers import WhisperConfig, WhisperModel

from jiboo.cli import main
from jiboo.pack import Pack
from jiboo_trainer.ctc_objective import CtcObjective
from jiboo_trainer.sources import DevSet

RECIPE = """
version = 1
name = "tiny"
dev = "sentences/dev.tsv"
speech = [
    {{ name = "words", kind = "words", files = "words/train.tsv", credit = "MOE", licence = "CC BY-ND" }},
    {{ name = "voices", kind = "foreign", files = "languages/ja.tsv", credit = "Mozilla", licence = "CC0" }},
]
background = [{{ files = '{noise}', credit = "SDLx", licence = "CC BY" }}]

[[text]]
files = "text/examples.tsv"
dictionary = true
translation_weight = 1
credit = "MOE"
licence = "CC BY-ND"

[[stage]]
name = "teacher"
base = '{base}'
shares = {{ words = 1 }}
steps = 4
batch_seconds = 4
learning_rate = 1e-3
evaluations = 1

[[stage]]
name = "student"
base = '{base}'
merge_after = 1
frozen_layers = 1
dropout = 0.1
teacher = "teacher"
imitation = 1
shares = {{ words = 2, voices = 1 }}
steps = 6
batch_seconds = 4
learning_rate = 1e-3
evaluations = 1
checkpoint_minutes = 0
"""


@pytest.fixture(scope="module")
def recipe(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    tables = {"words/train.tsv": 12, "languages/ja.tsv": 3, "sentences/dev.tsv": 3, "text/examples.tsv": 300}
    for name, count in tables.items():
        header, *rows = (data / name).read_text("utf-8").splitlines()[: count + 1]
        prefix = f"{(data / name).parent}/" * header.startswith("audio")
        (folder / name).parent.mkdir()
        (folder / name).write_text("\n".join([header, *(prefix + row for row in rows)]), "utf-8")
    sizes = {
        "d_model": 32,
        "encoder_layers": 2,
        "decoder_layers": 1,
        "encoder_ffn_dim": 64,
        "decoder_ffn_dim": 8,
    }
    torch.manual_seed(0)
    WhisperModel(
        WhisperConfig(**sizes, encoder_attention_heads=2, decoder_attention_heads=2)
    ).save_pretrained(folder / "base")
    (folder / "tiny.toml").write_text(
        RECIPE.format(base=folder / "base", noise=data / "noise/train.opus"), "utf-8"
    )
    return folder / "tiny.toml"


def jiboo(*words):
    return main([str(word) for word in words])


def weights(run):
    return load_file(run / "stages/student/model.safetensors")


@pytest.fixture(scope="module")
def run(recipe):
    assert jiboo("train", recipe, "--out", recipe.parent / "run") == 0
    return recipe.parent / "run"


def test_training_changes_all_but_the_frozen_layers(recipe, run):
    base, trained = load_file(recipe.parent / "base/model.safetensors"), weights(run)
    unchanged = {name for name in base if name in trained and torch.equal(base[name], trained[name])}
    frozen = ("encoder.conv", "encoder.embed_positions", "encoder.layers.0.")
    assert unchanged == {name for name in trained if name.startswith(frozen)}


def test_an_interrupted_run_resumes_to_the_same_weights(recipe, run, tmp_path, monkeypatch, capsys):
    forward, steps = CtcObjective.forward, iter(range(4 + 3, -1, -1))

    def interrupted(self, batch):
        if not next(steps):
            raise KeyboardInterrupt
        return forward(self, batch)

    with monkeypatch.context() as patch:
        patch.setattr(CtcObjective, "forward", interrupted)
        assert jiboo("train", recipe, "--out", tmp_path) == 130
    assert jiboo("export", tmp_path, tmp_path / "pack") == 1
    assert jiboo("train", recipe, "--out", tmp_path) == 0
    said = capsys.readouterr().err
    assert "training has not finished" in said and "student: resuming after step 3" in said
    torch.testing.assert_close(weights(tmp_path), weights(run), rtol=0, atol=0)


def test_another_recipe_does_not_take_over_a_run(recipe, run, capsys):
    other = recipe.with_name("other.toml")
    other.write_text(recipe.read_text("utf-8").replace("steps = 6", "steps = 7"), "utf-8")
    assert jiboo("train", other, "--out", run) == 1
    assert "a different recipe" in capsys.readouterr().err


def test_the_pack_subtitles_and_tells_nothing_of_this_machine(run, data, tmp_path):
    assert jiboo("export", run, tmp_path / "pack") == 0
    pack = Pack.open(tmp_path / "pack")
    card = (pack.folder / "README.md").read_text("utf-8")
    assert "| Mozilla | CC0 |" in card and "CC BY-ND" in pack.component("recogniser").licence
    assert b"site-packages" not in pack.path("recogniser").read_bytes()

    shutil.copy(data / "sentences/clips/dev-001.opus", tmp_path / "clip.opus")
    assert jiboo("subtitle", tmp_path / "clip.opus", "--model", pack.folder) == 0
    assert pack.sha256 in json.dumps(json.loads((tmp_path / "clip.jiboo.json").read_text("utf-8")))
    assert jiboo("export", run, pack.folder) == 1


def test_export_fails_if_int8_costs_accuracy(run, tmp_path, monkeypatch, capsys):
    rates = iter([10.0, 10.6])
    monkeypatch.setattr(DevSet, "error_rate", lambda *_: next(rates))
    assert jiboo("export", run, tmp_path / "pack") == 1
    assert "from 10.00% to 10.60%" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
