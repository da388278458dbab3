"""Tiny models of the real classes, through `train`, `export`, `subtitle` and `evaluate`."""

import json
import shutil
from functools import cache

import pytest
import torch
from safetensors.torch import load_file
from transformers import PreTrainedTokenizerFast, WhisperConfig, WhisperForConditionalGeneration

from jiboo.cli import main
from jiboo.pack import Pack
from jiboo.whisper.writer import Writing
from jiboo_exporter.whisper_ct2 import CheckpointWriter
from jiboo_trainer.ctc_objective import CtcObjective
from jiboo_trainer.run import Run
from jiboo_trainer.sources import DevSet
from jiboo_trainer.whisper.vocabulary import character_tokenizer

RECIPE = """
version = 1
name = "tiny"
dev = "sentences/dev.tsv"
speech = [
    {{ name = "words", kind = "words", files = "words/train.tsv", credit = "MOE", licence = "CC BY-ND" }},
    {{ name = "voices", kind = "foreign", files = "languages/ja.tsv", credit = "Mozilla", licence = "CC0" }},
    {{ name = "lines", files = "lines/train.tsv", credit = "Us | <b>them", licence = "Ours alone" }},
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

[[stage]]
name = "whisper"
kind = "whisper"
base = '{base}'
hearing = "unpadded"
vocabulary = "characters"
{brief}

[[stage]]
name = "pgca"
kind = "pgca"
base = "whisper"
bert = '{bert}'
{brief}

[[stage]]
name = "distilled"
kind = "whisper"
base = '{base}'
teacher = "pgca"
hearing = "unpadded"
encoder_layers = 1
{brief}
"""
BRIEF = "shares = { lines = 1 }\nsteps = 3\nbatch = 2\nlearning_rate = 1e-3\nevaluations = 1\ndev_clips = 2"
EXPORTED = {
    "student": "ctc-onnx",
    "whisper": "whisper-ctranslate2",
    "pgca": "pgca-onnx",
    "distilled": "whisper-ctranslate2",
}


def copy_table(source, path, rows):
    header, *lines = source.read_text("utf-8").splitlines()
    prefix = f"{source.parent}/" * header.startswith("audio")
    path.parent.mkdir(parents=True)
    path.write_text("\n".join([header, *(prefix + line for line in lines[rows])]), "utf-8")


def save_whisper(folder):
    tokenizer = character_tokenizer([])
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    each = {"attention_heads": 2, "ffn_dim": 64}
    sizes = {f"{half}_{size}": each[size] for half in ("encoder", "decoder") for size in each}
    ids = {f"{role}_token_id": 256 for role in ("pad", "bos", "eos", "decoder_start")}
    config = WhisperConfig(
        vocab_size=tokenizer.get_vocab_size(), d_model=32, encoder_layers=2, decoder_layers=1, **sizes, **ids
    )
    torch.manual_seed(0)
    WhisperForConditionalGeneration(config).save_pretrained(folder)


@pytest.fixture(scope="module")
def recipe(data, tiny_bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    tables = {"words/train.tsv": 12, "languages/ja.tsv": 3, "sentences/dev.tsv": 3, "text/examples.tsv": 300}
    for name, count in tables.items():
        copy_table(data / name, folder / name, slice(count))
    copy_table(data / "sentences/dev.tsv", folder / "lines/train.tsv", slice(10, 14))
    save_whisper(folder / "base")
    text = RECIPE.format(base=folder / "base", noise=data / "noise/train.opus", bert=tiny_bert, brief=BRIEF)
    (folder / "tiny.toml").write_text(text, "utf-8")
    return folder / "tiny.toml"


def jiboo(*words):
    return main([str(word) for word in words])


def weights(run, stage="student"):
    return load_file(run / "stages" / stage / "model.safetensors")


@pytest.fixture(scope="module")
def run(recipe):
    assert jiboo("train", recipe, "--out", recipe.parent / "run") == 0
    return recipe.parent / "run"


@pytest.fixture(scope="module")
def exported(run):
    """Gives a stage's pack, moved from where it was made, so that it can lean on nothing beside it."""

    @cache
    def export(stage):
        named = ["--stage", stage] * (stage != "distilled")
        assert jiboo("export", run, run.parent / "made", *named) == 0
        return Pack.open((run.parent / "made").rename(run.parent / f"{stage}-pack"))

    return export


def card(pack):
    return (pack.folder / "README.md").read_text("utf-8")


def test_training_changes_all_but_the_frozen_layers(recipe, run):
    trained, base = weights(run), load_file(recipe.parent / "base/model.safetensors")
    base = {name.removeprefix("model."): value for name, value in base.items()}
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
        assert jiboo("train", recipe, "--out", tmp_path, "--stage", "student") == 130
    assert jiboo("export", tmp_path, tmp_path / "pack", "--stage", "student") == 1
    assert jiboo("train", recipe, "--out", tmp_path, "--stage", "student") == 0
    said = capsys.readouterr().err
    assert "training has not finished" in said and "export --stage teacher" in said
    assert "student: resuming after step 3" in said
    torch.testing.assert_close(weights(tmp_path), weights(run), rtol=0, atol=0)


def test_another_recipe_does_not_take_over_a_run(recipe, run, capsys):
    other = recipe.with_name("other.toml")
    other.write_text(recipe.read_text("utf-8").replace("steps = 6", "steps = 7"), "utf-8")
    assert jiboo("train", other, "--out", run) == 1
    assert "a different recipe" in capsys.readouterr().err


def test_pgca_learns_while_its_whisper_stays_as_it_was(run):
    torch.testing.assert_close(weights(run, "pgca"), weights(run, "whisper"), rtol=0, atol=0)
    assert load_file(run / "stages/pgca/pgca.safetensors")["0.gate"].any()


@pytest.mark.parametrize("stage", EXPORTED)
def test_each_pack_subtitles_and_tells_nothing_of_this_machine(exported, stage, run, data, tmp_path):
    pack = exported(stage)
    assert pack.component("recogniser").kind == EXPORTED[stage]
    assert ("aligner" in pack.components) == (stage != "student")
    files = {path.relative_to(pack.folder).as_posix() for path in pack.folder.rglob("*") if path.is_file()}
    assert files == {*pack.checksums, "manifest.json", "README.md"}
    for secret in "site-packages", str(run.parent.parent), str(data):
        assert not [file for file in files if secret.encode() in (pack.folder / file).read_bytes()]

    shutil.copy(data / "sentences/clips/dev-001.opus", tmp_path / "clip.opus")
    assert jiboo("subtitle", tmp_path / "clip.opus", "--model", pack.folder) == 0
    assert pack.sha256 in (tmp_path / "clip.jiboo.json").read_text("utf-8")


def test_a_card_names_all_that_its_stage_learnt_from_and_no_more(exported):
    ctc, distilled = exported("student"), exported("distilled")
    assert (ctc.name, distilled.name) == ("tiny-student", "tiny")
    assert "| Mozilla | CC0 |" in card(ctc) and "CC BY-ND" in ctc.component("recogniser").licence
    assert "Ours alone" not in card(ctc) and "starter" not in card(ctc) and "\n| own |" in card(ctc)
    own = card(distilled).partition("### Inherited")[0]
    assert r"| Us \| \<b\>them | Ours alone |" in own and "Mozilla" not in own
    assert "| distilled | whisper | base | pgca | lines | 3 |" in card(distilled)
    assert "| aligner | the starter pack |" in card(distilled) and "SuíSiann" in card(distilled)
    assert "\n| own |" in card(exported("pgca")) and "\n| own |" not in card(distilled)


def test_the_packs_are_evaluated_side_by_side(exported, recipe, tmp_path, capsys):
    models = [word for stage in EXPORTED for word in ("--model", exported(stage).folder)]
    capsys.readouterr()
    options = "--limit", 2, "--guide", "none,own", "--json", "--report", tmp_path / "report.html"
    assert jiboo("evaluate", recipe.parent / "sentences/dev.tsv", *models, *options) == 0
    found = json.loads(capsys.readouterr().out)
    assert [trial["guide"] for trial in found["trials"]] == ["none", "own", "none", "none", "own", "none"]
    assert all(len(trial["rates"]) == 4 for trial in found["trials"]) and len(found["comparisons"]) == 9
    assert found["trials"][4]["gates"]["zh"][0] and 'id="gates"' in (tmp_path / "report.html").read_text(
        "utf-8"
    )


def test_fp16_says_what_a_machine_with_no_gpu_could_not_check(run, tmp_path, capsys):
    assert jiboo("export", run, tmp_path, "--precision", "fp16") == 0
    pack = Pack.open(tmp_path)
    assert (pack.name, pack.component("recogniser").precision) == ("tiny-fp16", "fp16")
    assert "No GPU could be used" in capsys.readouterr().out and "No GPU could be used" in card(pack)


def test_export_keeps_what_a_folder_holds_and_names_a_mistyped_stage(exported, run, tmp_path, capsys):
    assert jiboo("export", run, exported("whisper").folder) == 1
    assert jiboo("export", run, tmp_path / "pack", "--stage", "wisper") == 2
    said = capsys.readouterr().err
    assert "already holds files" in said and "did you mean whisper" in said


@pytest.mark.parametrize(("clips", "is_refused"), [(2, False), (8, True)])
def test_only_a_loss_beyond_the_noise_costs_the_pack(
    run, data, tmp_path, monkeypatch, capsys, clips, is_refused
):
    """A flawless checkpoint, beside an export whose nonsense the pack's aligner would hide."""
    copy_table(data / "sentences/dev.tsv", tmp_path / "sentences/dev.tsv", slice(clips))
    dev = DevSet(Run.open(run).recipe, tmp_path)
    said = {clip[:16_000].tobytes(): text for clip, text in zip(dev.clips, dev.texts, strict=True)}
    monkeypatch.setattr(
        CheckpointWriter, "write", lambda _, clip, __: Writing(said[clip[:16_000].tobytes()], 0)
    )
    assert jiboo("export", run, tmp_path / "out/pack", "--data", tmp_path) == is_refused
    shown = capsys.readouterr()
    if is_refused:
        assert "raises the CER from 0.0%" in shown.err and not list((tmp_path / "out").iterdir())
    else:
        assert "The CER rose" in shown.out and "The CER rose" in card(Pack.open(tmp_path / "out/pack"))
