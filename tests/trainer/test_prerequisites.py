"""What would stop a later stage is refused before the first one trains."""

import shutil
import wave

import numpy as np
import pytest

from jiboo import store
from jiboo.cli import main
from jiboo.errors import PackError
from jiboo.whisper import sources

RECIPE = """
extends = "tg-asr-student"
speech.corpus.files = "{table}"
[stage.whisper]
base = '{whisper}'
[stage.pgca]
bert = '{bert}'
translator = '{translator}'
{pgca}
[stage.student]
base = '{student}'
"""


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"translator": "empty"}, 'languages = ["zh"], no translator is needed'),
        ({"translator": ""}, "no line has a 'es' guide"),
        ({"pgca": 'languages = ["zh", "ess"]'}, "knows no language 'ess'"),
        ({"bert": "empty"}, "cannot be opened as a BERT model"),
        ({"pgca": "bert_layers = 3"}, "has 2 layers"),
        ({"pgca": "steps = 2000"}, "warm_up of 30,000 steps is longer than its 2,000"),
        ({"student": "empty"}, "cannot be opened as a Whisper model"),
        ({"table": "plain.csv"}, "has no Mandarin"),
        ({"student": "empty", "table": "some.csv"}, "1 of 3 lines have no Mandarin"),
    ],
)
def test_a_later_stages_fault_is_named_before_any_training(
    tiny_whisper, tiny_bert, tiny_translator, tmp_path, capsys, change, message
):
    (tmp_path / "empty").mkdir()
    for number in range(4):
        with wave.open(str(tmp_path / f"{number}.wav"), "wb") as sound:
            sound.setparams((1, 2, 16_000, 0, "NONE", ""))
            sound.writeframes(np.random.default_rng(number).integers(-999, 999, 8000, np.int16).tobytes())
    for name, guides in {"all": "好好好好", "some": "好好好 ", "plain": "    "}.items():
        rows = [f"{n}.wav,好,{guide},{'train' if n else 'dev'}" for n, guide in enumerate(guides)]
        (tmp_path / f"{name}.csv").write_text("\n".join(["audio,text,translation,split", *rows]), "utf-8")
    models = {"whisper": tiny_whisper, "student": tiny_whisper, "bert": tiny_bert}
    settings = models | {"translator": tiny_translator("m2m100"), "table": "all.csv", "pgca": ""} | change
    (tmp_path / "mine.toml").write_text(RECIPE.format(**settings), "utf-8")

    assert main(["train", str(tmp_path / "mine.toml"), "--out", str(tmp_path / "run")]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run" / "stages").exists()


@pytest.mark.parametrize(
    "stage",
    [
        'kind = "head"\nwindows = 1\nbase = "theirs"',
        'kind = "ctc"\nbatch_seconds = 20\nbase = "starter"\nteacher = "theirs"',
        'kind = "ctc"\nbatch_seconds = 20\nbase = "starter"\nlabellers = { talk = "theirs" }',
    ],
)
def test_only_our_own_head_pack_starts_a_download(write_media, tmp_path, monkeypatch, capsys, stage):
    def download(name):
        raise PackError(f"would fetch {name}")

    shutil.copytree(store.LARGE_FOLDER, tmp_path / "theirs")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sources, "is_here", lambda name: False)
    monkeypatch.setattr(sources, "from_hub", download)
    for name in "0.wav", "1.wav":
        write_media(tmp_path / name, np.random.default_rng(0).uniform(-0.2, 0.2, 8000))
    (tmp_path / "dev.tsv").write_text("audio\ttext\n1.wav\t食飯", "utf-8")
    (tmp_path / "talk.tsv").write_text("audio\troman\n0.wav\tto-siā", "utf-8")
    (tmp_path / "mine.toml").write_text(
        'version = 1\nname = "mine"\ndev = "dev.tsv"\n'
        'speech = [{ name = "talk", kind = "sentences", files = "talk.tsv" }]\n'
        '[[stage]]\nname = "one"\nshares = { talk = 1 }\nsteps = 2\nlearning_rate = 1e-3\nevaluations = 0\n'
        + stage
    )
    assert main(["train", "mine.toml", "--data", "."]) == 1
    assert "run: jiboo models download large" in capsys.readouterr().err
    (tmp_path / "ours.toml").write_text((tmp_path / "mine.toml").read_text().replace("theirs", "large"))
    assert main(["train", "ours.toml", "--data", ".", "--out", "ours"]) == 1
    assert "would fetch openai/whisper-large-v3-turbo" in capsys.readouterr().err
