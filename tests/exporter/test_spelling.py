"""Each architecture, as a tiny model of its real class, from `train` to subtitles in Dhivehi."""

import json
import os
from contextlib import contextmanager

import numpy as np
import pytest
import regex
import torch
from safetensors.torch import load_file, save_file

from jiboo.cli import main
from jiboo.letters.recogniser import LetterRecogniser
from jiboo.media import Media
from jiboo.orthography import Orthography
from jiboo.pack import Pack
from jiboo_trainer.letters.model import LetterModel

BRIEF = "steps = 2\nbatch = 1\naccumulation = 1\nwarm_up = 0\nevaluations = 1"
TEXT = "ކޮއްކޮގެ އަޑެއް"


@pytest.fixture(scope="module")
def corpus(data, write_media, tmp_path_factory):
    """The middle of one real sentence, as each clip of two languages."""
    folder = tmp_path_factory.mktemp("dhivehi")
    speech = np.concatenate(list(Media.open(data / "languages/dv/002.opus").audio()))[6400:36_800]
    for code, text in ("dv", TEXT), ("hi", "क्या"):
        parts = ("train", "train", "dev")
        for at in range(len(parts)):
            write_media(folder / f"{code}{at}.wav", speech)
        rows = (f"{code}{at}.wav\t{text}{' ނު' * (part == 'dev')}\t{part}" for at, part in enumerate(parts))
        (folder / f"{code}.tsv").write_text("\n".join(["audio\ttext\tsplit", *rows]), "utf-8")
    return folder


def train(recipe, base, corpus, folder, *more, settings=BRIEF):
    (folder / "tiny.toml").write_text(
        f'extends = "{recipe}"\ntest_share = 0\ntune = false\n[stage.target]\n{settings}', "utf-8"
    )
    line = [str(folder / "tiny.toml"), "--data", str(corpus), "--target", "dv.tsv", "--base", base, *more]
    assert main(["train", *line, "--out", str(folder / "run")]) == 0
    return folder / "run/stages/target"


@contextmanager
def standard_input(path):
    kept = os.dup(0)
    try:
        with path.open("rb") as file:
            os.dup2(file.fileno(), 0)
        yield
    finally:
        os.dup2(kept, 0)
        os.close(kept)


def export_and_subtitle(corpus, folder):
    assert main(["export", str(folder / "run"), str(folder / "pack")]) == 0
    options = ["--model", str(folder / "pack"), "--out", str(folder)]
    assert main(["subtitle", str(corpus / "dv2.wav"), *options]) == 0
    with standard_input(corpus / "dv2.wav"):
        assert main(["live", "-", "--name", "live", *options]) == 0
    pack = Pack.open(folder / "pack")
    assert pack.language == "dv" and Orthography.of(pack).right_to_left
    assert "Dhivehi" in (card := (pack.folder / "README.md").read_text("utf-8")) and "Hokkien" not in card
    for name in "dv2", "live":
        cues = json.loads((folder / f"{name}.jiboo.json").read_bytes())["cues"]
        assert cues and all(regex.fullmatch(r"[\p{Thaana}\s]+", cue["text"]) for cue in cues)
        assert not any(cue["roman"] or cue["translation"] for cue in cues)
        assert (folder / f"{name}.dv.srt").exists()
    return pack


@pytest.mark.parametrize(
    ("recipe", "kind"),
    [*((name, name) for name in ("wav2vec2", "xls-r", "mms", "hubert", "w2v-bert")), ("transfer", "whisper")],
)
def test_a_letter_model(recipe, kind, tiny_encoder, corpus, tmp_path):
    stage = train(recipe, tiny_encoder(kind, 1), corpus, tmp_path)
    weights = load_file(stage / "model.safetensors")  # two steps leave it silent, so it is made to speak
    weights |= {
        "heads.weight": 30 * weights["heads.weight"],
        "heads.bias": torch.zeros_like(weights["heads.bias"]),
    }
    save_file(weights, stage / "model.safetensors")
    pack = export_and_subtitle(corpus, tmp_path)
    assert set(pack.components) == {"recogniser", "speech_detector", "orthography", "language_model"}
    assert pack.component("recogniser").settings["alphabet"] == ["", *sorted(set(TEXT))]

    sound = np.concatenate(list(Media.open(corpus / "dv0.wav").audio()))[:20_001]
    (expected,), heard = LetterModel.load(stage).listen([sound]), LetterRecogniser(pack).listen(sound)
    assert heard.shape == expected.shape == (63, len(set(TEXT)) + 1)
    assert np.abs(heard - expected).mean() < 0.05 * expected.std() + 0.02
    rebuilt = LetterModel.from_pack(pack)
    assert np.abs(rebuilt.listen([sound])[0] - expected).mean() < 0.05 * expected.std() + 0.02


def test_whisper_by_way_of_a_source(tiny_whisper, corpus, tmp_path):
    settings = 'steps = 70\nbatch = 1\nlearning_rate = 1e-2\nhearing = "unpadded"\nevaluate_every = 70'
    settings += "\n[transfer.sequential]\nsteps = 1"
    train("whisper-transfer", tiny_whisper, corpus, tmp_path, "--source", "hi.tsv", settings=settings)
    assert (tmp_path / "run/log.txt").read_text("utf-8").count("WER on the dev set") == 2
    pack = export_and_subtitle(corpus, tmp_path)
    assert set(pack.components) == {"recogniser", "speech_detector", "orthography"}
    assert pack.component("recogniser").settings["tokens_per_second"] > len(TEXT.encode()) / 2
