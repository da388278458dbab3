"""What would stop a later stage is refused before the first one trains."""

import wave

import numpy as np
import pytest

from jiboo.cli import main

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
