import shutil

import numpy as np
import pytest

from jiboo_trainer.errors import TrainingError
from jiboo_trainer.recipe import Recipe
from jiboo_trainer.run import Run
from jiboo_trainer.sources import DevSet, Sources
from jiboo_trainer.training import Training

STAGE = {"name": "a", "base": "starter", "shares": {"all": 1}, "steps": 1, "batch_seconds": 4}


def recipe(files=".", **settings):
    speech, stage = [{"name": "all", "files": files}], [STAGE | {"learning_rate": 1}]
    return Recipe(version=1, name="mine", speech=speech, stage=stage, **settings)


def write_table(path, numbers):
    rows = (f"{number}.wav\t食飽{chr(0x4E00 + number)}\t{number % 4}" for number in numbers)
    path.write_text("\n".join(["audio\ttext\tspeaker", *rows]), "utf-8")


@pytest.fixture
def corpus(tmp_path, write_media):
    for number in range(12):
        write_media(tmp_path / f"corpus/{number}.wav", np.sin(np.arange(8000) / (number + 2)) / 4)
    write_table(tmp_path / "corpus/clips.tsv", range(12))
    return tmp_path / "corpus"


def test_without_a_dev_set_whole_speakers_are_held_out(corpus):
    mine = recipe()
    train, dev = Sources(mine, corpus).utterances(mine.speech[0]), DevSet(mine, corpus).utterances
    assert len(train) + len(dev) == 12
    assert not {each.speaker for each in train} & {each.speaker for each in dev}
    assert len(DevSet(mine, corpus, 2).clips) == 2 < len(dev)


def test_a_named_dev_set_is_left_out_of_training(corpus):
    write_table(corpus / "few.tsv", [1, 2])
    mine = recipe("clips.tsv", dev="few.tsv")
    train = Sources(mine, corpus).utterances(mine.speech[0])
    assert {int(each.audio.stem) for each in train} == set(range(12)) - {1, 2}


def test_bad_rows_stop_a_run_before_it_begins_and_the_folder_can_be_used_again(corpus, tmp_path):
    write_table(corpus / "clips.tsv", range(14))
    run = Run(tmp_path / "run", recipe(), corpus)
    with pytest.raises(TrainingError, match="2 of 14 rows are bad"):
        Training(run).carry_out()
    assert [path.name for path in run.folder.iterdir()] == ["bad-rows.txt"]
    write_table(corpus / "clips.tsv", range(12))
    assert Training(run).check().keys() == {"a"}


def test_a_run_follows_its_corpus_to_another_folder_but_not_to_other_recordings(corpus, tmp_path):
    def begin(data):
        run = Run(tmp_path / "run", recipe(), data)
        run.begin(corpora := Training(run).check(), (), print)
        run.claim("a", corpora["a"])
        (run.stage("a") / "model.json").touch()

    begin(corpus)
    begin(moved := shutil.move(corpus, tmp_path / "moved"))
    write_table(moved / "clips.tsv", range(8))
    with pytest.raises(TrainingError, match="began on other recordings"):
        begin(moved)
