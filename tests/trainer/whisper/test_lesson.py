import json

import pytest
import torch
from safetensors.torch import load_file

from jiboo.cli import main
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.recipe import BUILT_IN, find_recipe, read_recipe
from jiboo_trainer.whisper.model import Transcriber

# The published recipes, with tiny models and a few steps.
RECIPE = """
extends = "tg-asr-student"
dev = "lines.tsv"

[speech.corpus]
files = "lines.tsv"

[stage.whisper]
base = '{whisper}'
hearing = "unpadded"
{brief}

[stage.pgca]
bert = '{bert}'
translator = '{translator}'
pointing = true
{brief}

[stage.student]
base = '{whisper}'
decoder_layers = 1
hearing = "squeezed"
{brief}

[stage.together]
kind = "pgca"
base = '{whisper}'
bert = '{bert}'
frozen_whisper = false
gated = false
shares = {{ corpus = 1 }}
learning_rate = 1e-3
{brief}
"""
BRIEF = "steps = 2\nbatch = 2\naccumulation = 1\nwarm_up = 0\nevaluations = 0"


@pytest.fixture(scope="module")
def stages(data, tiny_whisper, tiny_bert, tiny_translator, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    header, *rows = (data / "sentences/dev.tsv").read_text("utf-8").splitlines()[:5]
    (folder / "lines.tsv").write_text(
        "\n".join([header, *(f"{data}/sentences/{row}" for row in rows)]), "utf-8"
    )
    text = RECIPE.format(
        whisper=tiny_whisper, bert=tiny_bert, translator=tiny_translator("m2m100"), brief=BRIEF
    )
    (folder / "tiny.toml").write_text(text, "utf-8")
    assert main(["train", str(folder / "tiny.toml"), "--out", str(folder / "run")]) == 0
    return folder / "run" / "stages"


def changed(before, after):
    before, after = (load_file(f"{folder}/model.safetensors") for folder in (before, after))
    return {name for name in before if not torch.equal(before[name], after[name])}


def test_stage_one_trains_all_of_whisper(stages, tiny_whisper):
    unchanged = set(load_file(f"{tiny_whisper}/model.safetensors")) - changed(
        tiny_whisper, stages / "whisper"
    )
    assert unchanged == {"model.encoder.embed_positions.weight"}


def test_frozen_weights_stay_frozen_while_the_gates_open(stages):
    assert not changed(stages / "whisper", stages / "pgca")
    model = Transcriber.load(stages / "pgca")
    assert model.guides.languages == ("zh", "es")
    assert all(block.gates().all() for block in model.blocks)


def test_both_stages_can_be_trained_at_once(stages, tiny_whisper):
    assert changed(tiny_whisper, stages / "together")
    assert Transcriber.load(stages / "together").blocks[0].gates().tolist() == [1, 1]


def test_a_student_is_smaller_and_needs_no_guide(stages):
    student = Transcriber.load(stages / "student")
    assert (len(student.layers), student.pgca) == (1, None)
    assert json.loads((stages / "student" / "model.json").read_text())["kind"] == "whisper"


def test_the_published_recipe_has_the_published_settings():
    whisper, pgca = read_recipe(find_recipe("tg-asr")).stage
    figures = [
        (s.learning_rate, s.batch, s.steps, s.warm_up, s.weight_decay, s.longest_seconds)
        for s in (whisper, pgca)
    ]
    assert figures == [(1.25e-5, 4, 80_000, 8_000, 0.01, 10), (5e-5, 8, 180_000, 30_000, 0.01, 10)]
    assert pgca.head_learning_rate == pgca.learning_rate and pgca.frozen_whisper


@pytest.mark.parametrize("path", sorted(BUILT_IN.glob("*.toml")), ids=lambda path: path.stem)
def test_a_built_in_recipe_has_its_files_name(path):
    assert read_recipe(path).name == path.stem


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("[stage.pgca]\nsequentail = true", "sequential"),
        ("[stage.pgca]\nguide_dropout = 0.6\nguide_mismatch = 0.4", "every guide"),
        ("[stage.pgca]\nhearing = 'unpadded'", "freezes Whisper"),
        ("[stage.whisper]\ncurriculum_seconds = 20", "above its longest_seconds"),
        ("[stage.student]\nvocabulary = 'characters'", "teacher's vocabulary"),
    ],
)
def test_settings_that_cannot_work_are_refused(tmp_path, change, message):
    (tmp_path / "mine.toml").write_text(f'extends = "tg-asr-student"\n{change}')
    with pytest.raises(TrainingError, match=message):
        read_recipe(tmp_path / "mine.toml")
