import argparse
import json

import pytest

from jiboo.cli import main
from jiboo_trainer.recipe import Recipe, find_recipe, read_recipe
from jiboo_trainer.transfer import arguments
from jiboo_trainer.transfer.strategies import with_strategy

SPEECH = "--target dv=mine --source si=theirs"


def planned(line):
    arguments.add_arguments(parser := argparse.ArgumentParser())
    recipe = with_strategy(arguments.read(parser.parse_args(line.split()))[0])
    assert Recipe.model_validate(json.loads(recipe.model_dump_json())) == recipe
    return recipe


def test_the_recipes_have_the_published_settings():
    def settings(name):
        recipe = read_recipe(find_recipe(name))
        (stage,) = recipe.stage
        weights = recipe.letter_weights
        step = stage.epochs, stage.learning_rate, stage.batch, stage.accumulation, stage.warm_up
        return step, (weights.alpha, weights.beta, weights.beam), stage

    for name in "transfer", "w2v-bert":
        assert settings(name)[:2] == ((10, 5e-5, 16, 2, 500), (0.5, 1, 64))
    for name in "xls-r", "wav2vec2", "mms", "hubert":
        step, weights, stage = settings(name)
        assert (step, weights) == ((10, 3e-4, 8, 1, 100), (0.2, 0, 50))
        assert (stage.time_masking, stage.dropout, stage.new_adapters) == (0.05, 0, name == "mms")
    step, _, stage = settings("whisper-transfer")
    assert (step, stage.evaluate_every, stage.best_by) == ((10, 1e-5, 2, 1, 0.1), 200, "wer")


@pytest.mark.parametrize("name", ["transfer-sequential", "whisper-transfer"])
def test_sequential_learns_and_is_measured_on_each_language_in_turn(name):
    recipe = planned(f"{name} {SPEECH} --base my/model")
    assert [(each.base, each.shares, recipe.written_by(each)) for each in recipe.stage] == [
        ("my/model", {"si": 1}, "si"),
        ("si", {"target": 1}, "dv"),
    ]


@pytest.mark.parametrize("name", ["joint", "tokens"])
def test_joint_training_caps_the_source_and_is_measured_on_the_target(name):
    recipe = planned(f"transfer-{name} {SPEECH}")
    (stage,) = recipe.stage
    assert (stage.shares, stage.hours) == ({"target": 1, "si": 1}, {"si": 30})
    assert (stage.language_tokens, recipe.written_by(stage)) == (name == "tokens", "dv")


def test_pretraining_needs_only_the_sound_of_the_source():
    recipe = planned(f"transfer-pretraining {SPEECH}")
    assert [(each.kind, each.base) for each in recipe.stage][1] == ("letters", "si-sound")
    assert [(each.name, each.kind) for each in recipe.used_speech][1] == ("si-sound", "unlabelled")


def test_what_reshapes_the_base_is_done_once(tmp_path):
    (tmp_path / "mine.toml").write_text(
        'extends = "mms"\nstage.target.layers = [2, 4]\ntransfer.strategy = "sequential"\n'
        "transfer.sequential = { steps = 7 }"
    )
    first, second = planned(f"{tmp_path}/mine.toml {SPEECH}").stage
    assert (first.layers, first.new_adapters, first.steps, first.epochs) == ((2, 4), True, 7, None)
    assert (second.layers, second.new_adapters, second.epochs) == (None, False, 10)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train transfer-joint --target dv=.", "needs one source; name it with --source"),
        (f"train transfer {SPEECH}", "say how it should with --strategy"),
        (f"train transfer {SPEECH} --strategy jiont", "did you mean joint"),
        (f"train transfer {SPEECH} --strategy sequential:3", "only joint and tokens take"),
        (f"train transfer {SPEECH} --strategy joint:nan", "as in joint:30"),
        (f"train whisper-transfer {SPEECH} --strategy tokens", "needs a letters stage"),
        ("train transfer --target recordings", "as in dv=recordings"),
        ("train transfer-joint --target dv=a --source dv=b", "is in the target's own language"),
        ("train tg-asr --target dv=.", "no speech set called target"),
        ("compare transfer --target dv=. --strategy joint", "no source to transfer from"),
        ("compare transfer --target dv=. --seeds 0", "from 1 to 100"),
        ("compare tg-asr", "needs a recipe that has a `language`"),
    ],
)
def test_a_mistake_is_named(line, cause, capsys):
    assert main(line.split()) != 0
    assert cause in capsys.readouterr().err
