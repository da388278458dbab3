import csv
import shutil

import pytest

from jiboo.cli import main
from jiboo.letters.language_model import LanguageModel
from jiboo_trainer.corpora import read_corpus
from jiboo_trainer.letters.decoding import language_model
from jiboo_trainer.loop import Loop
from jiboo_trainer.progress import Reporter
from jiboo_trainer.recipe import Recipe
from jiboo_trainer.run import Run
from jiboo_trainer.sources import Sources


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@pytest.fixture(scope="module")
def compared(options, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compared") / "run"
    line = ["compare", *options(), "--source", "qab.tsv", "--control", "qac.tsv", "--seeds", "2"]
    assert main([*line, "--out", str(folder)]) == 0
    return line, folder


def test_a_language_of_tones_is_learnt_and_scored_on_new_speakers(learnt):
    (row,) = rows(learnt / "results/target-only.tsv")
    assert float(row["cer"]) < 15 and float(row["greedy_cer"]) < 15
    assert "WER with LM" in (learnt / "results/summary.txt").read_text("utf-8")


def test_each_strategy_has_a_table_that_rank_can_read(compared):
    results = compared[1] / "results"
    sequential = rows(results / "sequential.tsv")
    assert [(row["source"], row["seed"]) for row in sequential] == [
        (source, seed) for seed in "12" for source in ("qab", "qac")
    ]
    assert all(float(row[key]) > 0 for row in sequential for key in ("wer", "zero_shot_wer", "zero_shot_cer"))
    assert [(row["source"], row["zero_shot_wer"]) for row in rows(results / "target-only.tsv")] == [
        ("", "")
    ] * 2
    assert "qac (control)" in (results / "summary.txt").read_text("utf-8")


def test_speakers_are_kept_apart_and_seeds_differ(compared):
    run = Run.open(compared[1])
    sources = Sources(run.recipe, run.data)
    parts = [sources.utterances(run.recipe.speech[0]), *(sources.held_out("qaa", n) for n in ("dev", "test"))]
    speakers = [{each.speaker for each in part} for part in parts]
    assert all(speakers) and sum(map(len, speakers)) == len(set.union(*speakers)) == 12
    assert [each.text for each in read_corpus(run.folder, "test.tsv")] == [each.text for each in parts[2]]
    first, second = ((run.stage(f"target-only-{n}") / "model.safetensors").read_bytes() for n in (1, 2))
    assert first != second


def test_a_later_command_adds_to_the_folder_and_resumes_where_it_stopped(compared, tmp_path, monkeypatch):
    line, folder = compared[0][:-6], shutil.copytree(compared[1], tmp_path / "run")
    line = [*line, "--source", "qab.tsv", "--seeds", "1", "--out", str(folder)]
    line += ["--strategy", "sequential,joint:0.001,tokens"]
    fit, trained = Loop.fit, []

    def interrupted(loop):
        trained.append(loop._stage.name)
        if len(trained) == 2:
            raise KeyboardInterrupt
        fit(loop)

    monkeypatch.setattr(Loop, "fit", interrupted)
    assert main(line) != 0 and main(line) == 0
    assert trained == ["joint-0_06min-qab-1", "tokens-30h-qab-1", "tokens-30h-qab-1"]
    assert rows(folder / "results/sequential.tsv") == rows(compared[1] / "results/sequential.tsv")
    log = (folder / "log.txt").read_text("utf-8")
    assert "joint-0_06min-qab-1: 5 of 5 lines of 'qab'" in log  # of 0.66 s each
    assert '"<qab>"' in (folder / "stages/tokens-30h-qab-1/model.json").read_text("utf-8")


def test_another_base_cannot_join_a_comparison(compared, options, capsys):
    assert main(["compare", *options(base="hubert"), "--out", str(compared[1])]) != 0
    assert capsys.readouterr().err.rstrip().endswith("had other settings; name another --out")


def test_the_language_model_has_not_seen_dev_or_test(corpus, tmp_path):
    recipe = Recipe.model_validate(
        {
            "version": 1,
            "name": "x",
            "language": "qaa",
            "test_share": 0.2,
            "speech": [{"name": "target", "files": "qaa.tsv"}],
            "text": [{"files": str(tmp_path / "text.txt")}],
            "stage": [
                {"name": "x", "kind": "letters", "base": "y", "shares": {"target": 1}}
                | {"batch": 1, "steps": 1, "learning_rate": 1}
            ],
        }
    )
    sources = Sources(recipe, corpus)
    dev, test = (sources.held_out("qaa", part)[0].text for part in ("dev", "test"))
    (tmp_path / "text.txt").write_text(
        f"Kept words!\nLeaked dev. {dev}\n{test.upper()} Leaked test\n", "utf-16"
    )
    words = LanguageModel.load(language_model(Run(tmp_path, recipe, corpus), sources, Reporter(None))).words
    assert {"kept", "words", "ab"} <= set(words) and "leaked" not in words
