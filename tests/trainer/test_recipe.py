import json
import re
from pathlib import Path

import pytest

from jiboo_trainer.recipe import BUILT_IN, Recipe, TrainingError, find_recipe, read_recipe

STAGE = '[[stage]]\nname = "a"\nbase = "b"\nsteps = 1\nbatch_seconds = 4\nlearning_rate = 1e-4\n'


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "mine.toml").write_text(f'extends = "starter-gpu"\n{text}', encoding)
    return read_recipe(tmp_path / "mine.toml")


@pytest.mark.parametrize("path", sorted(BUILT_IN.glob("*.toml")), ids=lambda path: path.stem)
def test_built_in_recipes_train_on_the_train_sets_alone(path):
    recipe = read_recipe(path)
    for source in (*recipe.speech, *recipe.background, *recipe.text):
        is_the_users_corpus = source.files == "." and recipe.dev is None
        assert is_the_users_corpus or source.files.startswith(
            ("words/", "unlabelled/", "languages/", "music/train/", "noise/", "text/", "jiboo:")
        )


def test_a_recipe_adds_to_the_sources_of_the_one_it_extends(tmp_path):
    mine = (
        '[[speech]]\nname = "tat"\nkind = "sentences"\nfiles = "tat.tsv"\ncredit = "TAT"\nlicence = "ours"\n'
    )
    recipe = read(tmp_path, mine + STAGE + "shares = { words = 1, tat = 2 }", "utf-8-sig")
    assert [speech.name for speech in recipe.used_speech] == ["words", "tat"]
    assert [stage.name for stage in recipe.stage] == ["a"]


def test_a_recipe_changes_single_settings_of_what_it_inherits(tmp_path):
    before = read(tmp_path, "")
    added = STAGE.replace('[[stage]]\nname = "a"', "[stage.more]") + "shares = { words = 1 }"
    after = read(tmp_path, 'speech.words.credit = "Us"\n[stage.student]\nsteps = 7\n' + added)
    assert after.stage[:3] == [*before.stage[:2], before.stage[2].model_copy(update={"steps": 7})]
    assert after.stage[3].name == "more"
    assert (after.speech[0].credit, after.speech[0].files) == ("Us", before.speech[0].files)


def test_the_recipes_in_the_manual_are_valid_and_survive_a_run_record(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/training.md").read_text("utf-8")
    examples = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    assert examples
    for example in examples:
        (tmp_path / "mine.toml").write_text(example, "utf-8")
        recipe = read_recipe(tmp_path / "mine.toml")
        assert Recipe.model_validate(json.loads(recipe.model_dump_json())) == recipe


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (STAGE + 'kind = "wisper"', "no kind of stage called wisper; did you mean whisper"),
        (STAGE + 'kind = "whisper"', "no whisper setting called batch_seconds"),
        ("stage.studnet.steps = 1", "no stage called studnet; did you mean student"),
        ("stage.student.step = 1", "stage 3: there is no ctc setting called step; did you mean steps"),
        ("stage.student.betas = [0.9, 1]", "stage 3 betas 2: Input should be less than 1"),
        ('[stage]\nname = "a"', r"write \[\[stage\]\]"),
        ("sead = 1", "no setting called sead; did you mean seed"),
        (
            STAGE + "shares = { words = 1 }\ndrop_out = 0.1",
            "stage 1: there is no ctc setting called drop_out; did you mean dropout",
        ),
        (STAGE + "shares = { word = 1 }", "no speech set called word; did you mean words"),
        (STAGE + 'shares = { words = 1 }\naverage = ["a"]', "average only stages that it descends from"),
        (STAGE + "shares = { suisiann = 1 }", "needs a teacher"),
        (STAGE + "shares = { voices = 1 }", "needs a teacher"),
        (STAGE + 'shares = { words = 1 }\nteacher = "a"', "no earlier stage called a"),
        ("decoding = { tones = 1 }", "did you mean tone"),
        ("ngram_order = 1", "ngram_order: Input should be greater"),
        ('name = "../up"', "name: it names a folder"),
        ("stage.student.betas = 0.9", "betas: write it as a list"),
        ("seed = ?", "line 2"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    with pytest.raises(TrainingError, match=cause):
        read(tmp_path, text)


def test_a_recipe_cannot_extend_itself(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "mine.toml"')
    with pytest.raises(TrainingError, match="extends itself"):
        read_recipe(tmp_path / "mine.toml")


def test_an_unknown_name_lists_the_built_in_recipes():
    with pytest.raises(TrainingError, match="starter, starter-gpu"):
        find_recipe("stater")
