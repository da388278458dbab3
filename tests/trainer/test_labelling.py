"""What a CTC stage learns from, with the starter pack as the one who listens."""

import csv
import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from jiboo.cli import main
from jiboo.ctc.emissions import Emissions
from jiboo.hokkien import TONES, UNITS, pronounce
from jiboo.pack import STARTER
from jiboo_trainer.ctc_objective import CtcObjective
from jiboo_trainer.ctc_teachers import PackedModel, Teacher
from jiboo_trainer.labelling import Labeller
from jiboo_trainer.readings import Reader
from jiboo_trainer.recipe import read_recipe
from jiboo_trainer.run import Run
from jiboo_trainer.training import Training

CPU = torch.device("cpu")
RECIPE = """
version = 1
name = "tiny"
dev = "han.tsv"
speech = [
    {{ name = "han", kind = "transcribed", files = "han.tsv" }},
    {{ name = "long", kind = "transcribed", files = "long.tsv" }},
    {{ name = "raw", kind = "unlabelled", files = "raw.tsv" }},
]

[[stage]]
name = "student"
base = '{base}'
teacher = "starter"
imitation = 1
shares = {{ han = 1, long = 1, raw = 1 }}
steps = 3
batch_seconds = 5
learning_rate = 1e-3
evaluations = 0
checkpoint_minutes = 0
"""


@pytest.fixture(scope="module")
def rows(data):
    with (data / "sentences/dev.tsv").open(encoding="utf-8") as table:
        chosen = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))[30:210:30]
    return [row | {"audio": str(data / "sentences" / row["audio"])} for row in chosen]


@pytest.fixture(scope="module")
def recipe(rows, sentences, write_media, tiny_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    write_media(folder / "long.wav", sentences[0])
    tables = {
        "han": ["audio\ttext", *(f"{row['audio']}\t{row['text']}" for row in rows)],
        "raw": ["audio\ttranslation", *(f"{row['audio']}\t{row['translation']}" for row in rows)],
        "long": ["audio\ttext", "long.wav\t" + "".join(row["text"] for row in rows)],
    }
    for name, lines in tables.items():
        (folder / f"{name}.tsv").write_text("\n".join(lines), "utf-8")
    (folder / "tiny.toml").write_text(RECIPE.format(base=tiny_encoder("wav2vec2")), "utf-8")
    return folder / "tiny.toml"


@pytest.fixture
def materials(recipe, tmp_path):
    run = Run(tmp_path, read_recipe(recipe), recipe.parent)
    run.begin({}, (), print)
    return Training(run).materials(run, run.recipe.stage[0])


def agreement(clips, rows):
    """The share of the syllables that were said which are in the labels, less any that were not said."""
    said = [sound[:2] for row in rows for sound in pronounce(row["roman"])]
    labels = [sound[:2] for clip in clips for sound in clip.sounds or ()]
    return sum(min(said.count(each), labels.count(each)) for each in set(said)) / max(len(said), len(labels))


def test_han_text_is_read_as_it_was_said(materials, rows):
    assert agreement(Labeller(materials, None).transcribed("han", 1440), rows) > 0.9


def test_a_long_recording_is_cut_into_its_phrases(materials, rows, sentences):
    clips = Labeller(materials, None).transcribed("long", 1440)
    (whole,) = (materials.bank.clips[each] for each in materials.utterances("long"))
    for row in sentences[1]:
        own = [
            clip
            for clip in clips
            if row["start_ms"] < 5 * (clip.start + clip.end) - 10 * whole.start < row["end_ms"]
        ]
        assert sum(len(clip.sounds) for clip in own) == len(pronounce(row["roman"]))
    assert agreement(clips, rows) > 0.9


def heard(roman):
    steps = [0, *(unit for sound in pronounce(roman) for unit in (sound.initial, 0, sound.final, 0))]
    units = np.float32(np.eye(UNITS)[steps] * 12 - 12)
    return Emissions(units, np.zeros((len(steps), TONES), np.float32), np.ones(4 * len(steps), np.float32))


def test_the_sound_chooses_among_readings_and_unreadable_text_gets_none():
    reader, silence = Reader(STARTER), heard("")
    for roman in ("ke-nn̄g", "kue-nn̄g"):
        assert reader.sounds("雞卵", heard(roman)) == pronounce(roman)
    assert reader.sounds("食飯，tshit-thô", silence) == pronounce("tsia̍h-pn̄g, tshit-thô")
    assert [reader.sounds(text, silence) for text in ("", "。", "3點", "食pizza", "真OK")] == [None] * 5


@pytest.mark.parametrize("is_ctc", [True, False], ids=["by its emissions", "by its text, as any pack"])
def test_a_packs_labels_are_mostly_what_was_said(materials, rows, is_ctc):
    teacher = Teacher("starter", CPU)
    teacher.is_ctc = is_ctc
    assert agreement(Labeller(materials, teacher).unlabelled("raw"), rows) > 0.75


def test_a_teacher_that_writes_gives_labels_unless_it_makes_them_up(materials, rows, tmp_path, monkeypatch):
    texts = {row["translation"]: row["text"] for row in rows} | {rows[0]["translation"]: "多謝收看" * 20}

    class Writer:
        load = to = classmethod(lambda cls, _: cls())

        def transcribe(self, clips, guides):
            return [texts[guide["zh"]] for guide in guides]

    monkeypatch.setattr("jiboo_trainer.ctc_teachers.Transcriber", Writer)
    (tmp_path / "model.json").write_text(json.dumps({"kind": "pgca", "longest_ms": 10_000}))
    clips = Labeller(materials, Teacher(str(tmp_path), CPU)).unlabelled("raw")
    assert agreement(clips, rows[1:]) > 0.9 and sum(not clip.sounds for clip in clips) == 1


def test_a_resumed_student_labels_nothing_again_and_ends_the_same(recipe, tmp_path, monkeypatch):
    def train(out):
        return main(["train", str(recipe), "--out", str(tmp_path / out)])

    forward, steps = CtcObjective.forward, iter([True, True])

    def interrupted(self, batch):
        if not next(steps, False):
            raise KeyboardInterrupt
        return forward(self, batch)

    assert train("whole") == 0
    with monkeypatch.context() as patch:
        patch.setattr(CtcObjective, "forward", interrupted)
        assert train("resumed") == 130
    monkeypatch.delattr(PackedModel, "listen")
    assert train("resumed") == 0
    whole, resumed = (
        load_file(tmp_path / out / "stages/student/model.safetensors") for out in ("whole", "resumed")
    )
    torch.testing.assert_close(resumed, whole, rtol=0, atol=0)
