"""A tiny Demucs goes from a recipe to a pack that `subtitle` uses."""

import json
import shutil

import numpy as np
import pytest
import torch
from demucs.demucs import Demucs

from jiboo.cli import main
from jiboo.pack import Pack
from jiboo.separation import spectra
from jiboo.separation.masking import Masking
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.recipe import find_recipe, read_recipe
from jiboo_trainer.separator.clues import clues, levels
from jiboo_trainer.separator.model import Masker
from jiboo_trainer.separator.tunes import tune

RECIPE = """
version = 1
name = "tiny"
dev = "dev.tsv"
speech = [{ name = "talk", kind = "unlabelled", files = "talk.tsv" }]
background = [{ files = "*.opus", licence = "CC BY 4.0" }]
[[stage]]
name = "sound"
kind = "separator"
channels = 8
depth = 1
shares = { talk = 1 }
row_seconds = 1
steps = 30
learning_rate = 3e-3
head_learning_rate = 1e-2
evaluations = 0
[[stage]]
name = "heard"
kind = "separator"
base = "sound"
imitation = 1
shares = { talk = 1 }
batch = 1
row_seconds = 1
steps = 1
learning_rate = 1e-4
evaluations = 1
"""


@pytest.fixture(scope="module")
def folder(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("separator")
    shutil.copy(data / "music/train/remember.opus", folder)
    clips = sorted((data / "sentences/clips").glob("dev-*.opus"))
    (folder / "talk.tsv").write_text("audio\n" + "".join(f"{clip}\n" for clip in clips[:8]), "utf-8")
    (folder / "dev.tsv").write_text(
        "audio\ttext\n" + "".join(f"{clip}\t好\n" for clip in clips[8:11]), "utf-8"
    )
    (folder / "tiny.toml").write_text(RECIPE)
    assert (
        main(["train", str(folder / "tiny.toml"), "--data", str(folder), "--out", str(folder / "run")]) == 0
    )
    assert main(["export", str(folder / "run"), str(folder / "pack")]) == 0
    return folder


def test_it_learns_and_its_card_says_how_much(folder):
    card = (folder / "pack/README.md").read_text("utf-8")
    gained = next(line for line in card.splitlines() if line.startswith("| SI-SDR gained"))
    assert float(gained.split("|")[3].split()[0]) > 0.5
    assert "CC BY 4.0" in Pack.open(folder / "pack").component("separator").licence


@pytest.mark.parametrize("length", [1, 400, 5000, 100_001])
def test_the_export_is_the_checkpoint_at_any_length(folder, length):
    model = Masker.load(folder / "run/stages/heard")
    assert type(model.demucs) is Demucs
    samples = tune(length, np.random.default_rng(length)) + np.random.default_rng(0).normal(0, 0.1, length)
    exported = Masking.open(folder / "pack/separator.onnx").speech(samples.astype(np.float32))
    np.testing.assert_allclose(exported, Masking(model.shares).speech(samples.astype(np.float32)), atol=2e-3)


def test_digital_silence_stays_silent(folder):
    samples = np.r_[np.zeros(8000), np.random.default_rng(0).normal(0, 0.1, 8000)].astype(np.float32)
    separator = Masking.open(folder / "pack/separator.onnx")
    assert not separator.speech(samples[:8000]).any()
    assert np.isfinite(separator.speech(samples)).all()


def test_subtitle_takes_the_pack(folder, data):
    clip = data / "sentences/clips/dev-030.opus"
    options = ["--separate", "on", "--separator", str(folder / "pack"), "--out", str(folder / "out")]
    assert main(["subtitle", str(clip), *options]) == 0
    result = json.loads((folder / "out/dev-030.jiboo.json").read_bytes())
    assert result["cues"]
    assert Pack.open(folder / "pack").component("separator").sha256[:16] in result["settings"]["separate"]


def test_a_held_note_is_steady_and_a_glide_is_not():
    seconds = np.arange(16_000) / 16_000

    def steadiness(phase):
        amplitudes = torch.from_numpy(spectra.analyse(np.sin(2 * np.pi * phase).astype(np.float32))).T[None]
        parts = amplitudes.real, amplitudes.imag
        found = clues(*parts, *levels(*parts))[0, 4]
        return found.gather(0, amplitudes[0].abs().argmax(0)[None])[0, 3:-3].mean()

    assert steadiness(440 * seconds) > 0.99
    assert steadiness(440 * seconds + 250 * seconds**2) < 0.5


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('base = "sound"', 'base = "openai/whisper-base"', "an earlier separator stage"),
        ("imitation = 1", 'teacher = "sound"', "needs a CTC model"),
        ('dev = "dev.tsv"', 'language = "dv"', "is measured on Hokkien"),
    ],
)
def test_a_recipe_that_cannot_work_is_refused(tmp_path, old, new, message):
    (tmp_path / "bad.toml").write_text(RECIPE.replace(old, new))
    with pytest.raises(TrainingError, match=message):
        read_recipe(tmp_path / "bad.toml")


def test_the_built_in_recipe_never_learns_from_held_out_sets():
    recipe = read_recipe(find_recipe("separator"))
    folders = {
        source.files.split("/*")[0].removesuffix("/train.tsv") for source in recipe.speech + recipe.background
    }
    assert folders == {"words", "unlabelled", "languages", "music/train", "noise"}
