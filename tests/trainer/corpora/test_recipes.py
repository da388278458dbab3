import numpy as np
import pytest

from jiboo_trainer.errors import TrainingError
from jiboo_trainer.recipe import read_recipe
from jiboo_trainer.sources import DevSet, Sources

RECIPE = """version = 1
name = "drama"
speech = [{ name = "drama", files = "episodes" }]
stage = [{ name = "a", base = "b", shares = { drama = 1 }, steps = 1, batch_seconds = 9, learning_rate = 1 }]
"""
CUES = (
    "1\n00:00:00,000 --> 00:00:01,000\n按呢好\n這樣好\n\n2\n00:00:01,000 --> 00:00:02,000\n阮欲去\n我們要去\n"
)


@pytest.fixture
def recipe(tmp_path, write_media):
    for number in range(1, 5):
        episode = write_media(tmp_path / "episodes" / f"ep{number}.wav", np.sin(np.arange(32_000) / 10) / 4)
        episode.with_suffix(".srt").write_text(CUES, "utf-8")
    (tmp_path / "drama.toml").write_text(RECIPE)
    return read_recipe(tmp_path / "drama.toml")


def test_a_folder_of_episodes_gives_train_and_dev(tmp_path, recipe):
    train, dev = Sources(recipe, tmp_path).utterances(recipe.speech[0]), DevSet(recipe, tmp_path)
    assert dev.texts == ["按呢好", "阮欲去"] and [len(clip) for clip in dev.clips] == [16_000, 16_000]
    assert len(train) == 6 and dev.utterances[0].audio not in {each.audio for each in train}


def test_one_refusal_names_bad_subtitles_and_bad_sound(tmp_path, recipe, write_media):
    (tmp_path / "episodes" / "ep3.srt").unlink()
    write_media(tmp_path / "episodes" / "ep1.wav", np.zeros(32_000))
    with pytest.raises(TrainingError, match=r"(?s)ep3.wav: has no Hokkien.*ep1.wav is silent.*3 of 7 rows"):
        DevSet(recipe, tmp_path)
