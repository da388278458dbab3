from pathlib import Path

import numpy as np
import pytest

from jiboo.cli import main

# Three made-up languages, in which each letter is a tone.
LETTERS = {"qaa": "abc", "qab": "abd", "qac": "xyz"}
RECIPE = """
extends = "transfer"
name = "tones"
dev_share = 0.2
test_share = 0.2
ngram_order = 3
tune = false
decoding = {{ beam = 4 }}

[stage.target]
base = '{base}'
epochs = 1
batch = 4
accumulation = 1
warm_up = 0
evaluations = 1

"""


@pytest.fixture(scope="session")
def corpus(write_media, tmp_path_factory):
    """A table for each language: 24 different sentences from twelve speakers."""
    folder, rng, time = tmp_path_factory.mktemp("tones"), np.random.default_rng(0), np.arange(1280) / 16_000
    for code, letters in LETTERS.items():
        pitches = {letter: 400 + 700 * at for at, letter in enumerate(letters + " ")}
        words = [first + second for first in letters for second in letters if first != second]
        texts = rng.permutation([f"{first} {second}" for first in words for second in words])[:24]
        rows = ["audio\ttext\tspeaker"]
        for at, text in enumerate(texts):
            tones = [np.pad(np.sin(2 * np.pi * pitches[letter] * time), 320) for letter in text]
            write_media(folder / code / f"{at}.wav", np.concatenate(tones) / 3)
            rows.append(f"{code}/{at}.wav\t{text.capitalize()}.\t{code}{at // 2}")
        (folder / f"{code}.tsv").write_text("\n".join(rows), "utf-8")
    return folder


@pytest.fixture(scope="session")
def options(corpus, tiny_encoder, tmp_path_factory):
    """Gives the command line for a brief recipe on `qaa`, with any further settings of its stage."""

    def make(more="", base="xls-r"):
        path = tmp_path_factory.mktemp("recipe") / "tones.toml"
        lines = RECIPE.format(base=tiny_encoder(base, 1)).splitlines()
        changed = {line.partition(" =")[0] for line in more.splitlines()}
        path.write_text(
            "\n".join([*(n for n in lines if n.partition(" =")[0] not in changed), more]), "utf-8"
        )
        return [str(path), "--data", str(corpus), "--target", "qaa.tsv"]

    return make


@pytest.fixture(scope="session")
def learnt(options, tmp_path_factory):
    """The folder of a comparison whose one model has learnt `qaa`."""
    folder = tmp_path_factory.mktemp("learnt")
    line = options("epochs = 20\nlearning_rate = 3e-3\nhead_learning_rate = 2e-2", "w2v-bert")
    recipe = Path(line[0])
    recipe.write_text(recipe.read_text("utf-8").replace("tune = false", ""), "utf-8")
    assert main(["compare", *line, "--seeds", "1", "--out", str(folder)]) == 0
    return folder
