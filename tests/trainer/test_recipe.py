import pytest

from jiboo_trainer.recipe import BUILT_IN, TrainingError, find_recipe, read_recipe

STAGE = '[[stage]]\nname = "a"\nbase = "b"\nsteps = 1\nbatch_seconds = 4\nlearning_rate = 1e-4\n'


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "mine.toml").write_text(f'extends = "starter-gpu"\n{text}', encoding)
    return read_recipe(tmp_path / "mine.toml")


@pytest.mark.parametrize("path", sorted(BUILT_IN.glob("*.toml")), ids=lambda path: path.stem)
def test_built_in_recipes_train_on_the_train_sets_alone(path):
    recipe = read_recipe(path)
    for source in (*recipe.speech, *recipe.background, *recipe.text):
        assert source.files.startswith(
            ("words/", "unlabelled/", "languages/", "music/train/", "noise/", "text/")
        )


def test_a_recipe_adds_to_the_sources_of_the_one_it_extends(tmp_path):
    mine = (
        '[[speech]]\nname = "tat"\nkind = "sentences"\nfiles = "tat.tsv"\ncredit = "TAT"\nlicence = "ours"\n'
    )
    recipe = read(tmp_path, mine + STAGE + "shares = { words = 1, tat = 2 }", "utf-8-sig")
    assert [speech.name for speech in recipe.used_speech] == ["words", "tat"]
    assert [stage.name for stage in recipe.stage] == ["a"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sead = 1", "no setting called sead; did you mean seed"),
        (
            STAGE + "shares = { words = 1 }\ndrop_out = 0.1",
            "stage 1: there is no ctc setting called drop_out; did you mean dropout",
        ),
        (STAGE + "shares = { word = 1 }", "no speech set called word; did you mean words"),
        (STAGE + "shares = { suisiann = 1 }", "needs a teacher"),
        (STAGE + "shares = { voices = 1 }", "only by imitation"),
        (STAGE + 'shares = { words = 1 }\nteacher = "a"', "no earlier stage called a"),
        ("decoding = { tones = 1 }", "did you mean tone"),
        ("ngram_order = 1", "ngram_order: Input should be greater"),
        ('name = "../up"', "name: String should match"),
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
