import json
import math
import shutil

import pytest
import torch
from safetensors.torch import load_file

from jiboo.cli import main
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.letters.model import LetterModel
from jiboo_trainer.letters.objective import hidden_spans
from jiboo_trainer.letters.opening import starting_model
from jiboo_trainer.letters.pretraining import Objective, open_pretrained
from jiboo_trainer.letters.settings import LetterStage, PretrainingStage
from jiboo_trainer.recipe import read_recipe
from jiboo_trainer.run import Run

COMMON = {"name": "x", "base": "x", "shares": {"x": 1}, "batch": 1, "steps": 1, "learning_rate": 1}


def train(line, folder, *more):
    assert main(["train", *line, "--out", str(folder), *more]) == 0
    return Run.open(folder), (folder / "log.txt").read_text("utf-8")


def test_epochs_become_steps_and_dev_is_decoded_every_so_many(options, tmp_path):
    line = options(
        "epochs = 3\nbatch = 2\naccumulation = 2\nevaluate_every = 4\nwarm_up = 500\naugmentation = 0.5"
    )
    run, log = train(line, tmp_path)
    lines = int(log.partition(" lines of")[0].rpartition(" ")[2])
    assert run.outcome("target")["steps"] == (steps := -(-3 * lines // 4))
    evaluated = [int(each.split()[-2]) for each in log.splitlines() if "WER on the dev set" in each]
    assert evaluated == sorted({*range(4, steps, 4), steps})
    assert "warm-up is cut" in log


def test_a_dry_run_foresees_a_stage_in_epochs(options, tmp_path, capsys):
    line = ["--source", "qab.tsv", "--strategy", "joint", "--dry-run", "--out", str(tmp_path / "run")]
    assert main(["train", *options(), *line]) == 0
    assert "In all" in capsys.readouterr().out and not (tmp_path / "run").exists()


def test_recordings_that_do_not_match_are_listed_and_left_out(options, corpus, learnt, tmp_path, monkeypatch):
    monkeypatch.setattr("jiboo.letters.matching.SHORTEST", 5)  # as every sentence here is
    table = (corpus / "qaa.tsv").read_text("utf-8").replace("qaa/", f"{corpus}/qaa/").splitlines()
    table = [row.split("\t") for row in table]
    held = (learnt / "test.tsv").read_text("utf-8")
    spoilt = [row for row in table[1:] if row[0] not in held][:4]
    for row in spoilt:
        row[1] = row[1].lower().translate(str.maketrans("abc", "bca"))
    (tmp_path / "qaa.tsv").write_text("\n".join(map("\t".join, table)), "utf-8")
    line = [*options(f"aligner = '{learnt}/stages/target-only-1'")[:-1], str(tmp_path / "qaa.tsv")]
    _, log = train(line, tmp_path / "run")
    listed = (tmp_path / "run/mismatched-target-target.txt").read_text("utf-8").splitlines()
    assert listed and {each.rpartition(": ")[2] for each in listed} <= {row[1] for row in spoilt}
    assert f"{len(listed)} do not match" in log


def test_new_adapters_can_learn_alone(options, tiny_encoder, tmp_path):
    run, _ = train(options("new_adapters = true\nadapters_only = true", "mms"), tmp_path)
    before = starting_model(LetterStage(**COMMON), tiny_encoder("mms", 1)).state_dict()
    after = load_file(run.stage("target") / "model.safetensors")
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert changed == {name for name in before if "adapter_layer" in name or name.startswith("heads")}
    with pytest.raises(TrainingError, match="has no adapters"):
        starting_model(LetterStage(**COMMON, new_adapters=True), tiny_encoder("hubert", 1))


def test_a_shared_letter_keeps_its_weights(tiny_encoder):
    model = starting_model(LetterStage(**COMMON), tiny_encoder("whisper", 1))
    model.respell(["", "a", "b"], torch.tensor([0.5, 0.25, 0.25]))
    before = model.heads.weight.clone()
    model.respell(["", "b", "c"], torch.tensor([0.9, 0.05, 0.05]))
    assert torch.equal(model.heads.weight[:2], before[[0, 2]])
    assert model.heads.bias.exp().tolist() == pytest.approx([0.5, 0.25, 0.05])


def test_hokkien_is_a_base_like_any_other():
    model = starting_model(LetterStage(**COMMON, layers=2), "starter")
    assert isinstance(model, LetterModel) and (len(model.family.layers), model.step_ms) == (2, 40)


def test_pretraining_changes_the_encoder_that_the_target_starts_from(options, tiny_encoder, corpus, tmp_path):
    shutil.copytree(corpus / "qab", tmp_path / "qab")
    (tmp_path / "qab.tsv").write_text("audio\n" + "\n".join(f"qab/{at}.wav" for at in range(8)))
    more = ["--source", str(tmp_path / "qab.tsv"), "--strategy", "pretraining"]
    run, _ = train(options("frozen_layers = 1\ntime_masking = 0.05"), tmp_path / "run", *more)
    name = "encoder.layers.0.attention.q_proj.weight"
    base, further = (
        load_file(f"{folder}/model.safetensors")[f"wav2vec2.{name}"]
        for folder in (tiny_encoder("xls-r", 1), run.stage("qab-sound"))
    )
    assert not torch.equal(base, further)
    assert torch.equal(load_file(run.stage("target") / "model.safetensors")[f"encoder.{name}"], further)
    assert main(["export", str(run.folder), str(tmp_path / "pack"), "--stage", "qab-sound"]) != 0


def test_the_contrastive_loss_is_chance_at_first_and_nothing_for_a_right_guess(tiny_encoder):
    torch.manual_seed(0)
    model, sound = open_pretrained(tiny_encoder("xls-r", 1)).eval(), torch.randn(2, 16_000)
    objective = Objective(model, PretrainingStage(**COMMON, distractors=9))
    assert objective(sound)["contrastive"].item() == pytest.approx(math.log(10), abs=0.4)
    answers = model(torch.layer_norm(sound, [16_000])).projected_quantized_states
    model.config.contrastive_logits_temperature = 1e-3
    model.project_hid.register_forward_hook(lambda *_: answers)
    assert objective(sound)["contrastive"].item() < 0.1


@pytest.mark.parametrize(
    ("kind", "cause"), [("wav2vec2", "dropped its quantiser"), ("hubert", "another obj")]
)
def test_pretraining_refuses_a_model_without_its_objective(tiny_encoder, kind, cause):
    with pytest.raises(TrainingError, match=cause):
        open_pretrained(tiny_encoder(kind, 1))


def test_time_masking_hides_about_its_share():
    torch.manual_seed(0)
    assert 0.045 < hidden_spans(50, 2000, 0.05).float().mean() <= 0.05
    assert hidden_spans(2, 3, 0.65, 2).all()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("stage.target.steps = 5\nstage.target.epochs = 2", "either in steps or in epochs"),
        ("stage.target.hours = { source = 1 }", "no share called source"),
        ("decoding = { tone = 1 }", "no decoding weight called tone"),
        ('speech.target.kind = "words"', "only from speech of the kind 'transcribed'"),
    ],
)
def test_a_mistake_in_a_recipe_is_named(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(f'extends = "transfer"\n{text}')
    with pytest.raises(TrainingError, match=cause):
        read_recipe(tmp_path / "mine.toml")


def test_a_run_from_before_languages_still_opens(tmp_path):
    stage = {"kind": "whisper", "name": "a", "base": "b", "shares": {"c": 1}, "batch": 1, "steps": 9}
    recipe = {"version": 1, "name": "old", "speech": [{"name": "c", "files": "."}]}
    record = {"version": 1, "data": ".", "recipe": recipe | {"stage": [stage | {"learning_rate": 1}]}}
    (tmp_path / "run.json").write_text(json.dumps(record))
    opened = Run.open(tmp_path).recipe
    assert (opened.language, opened.stage[0].steps, opened.test_share) == (None, 9, 0)
