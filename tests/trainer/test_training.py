"""`jiboo train` on a toy kind of stage. The real kinds go through it in their own tests."""

import gc
import json
import os
import socket
import subprocess
import sys
import threading
from importlib import import_module
from pathlib import Path

import pytest
import torch
from accelerate import Accelerator
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

from jiboo.cli import main
from jiboo_trainer import dry_run, recipe
from jiboo_trainer.locks import locked
from jiboo_trainer.progress import Reporter
from jiboo_trainer.run import Run

TOY = Path(__file__).with_name("toy_stage.py")
STAGE = {"kind": "toy", "base": "toys/toy", "steps": 6, "learning_rate": 0.1, "checkpoint_minutes": 0}
# The second step is best, and the fifth is the third in a row that is no better.
PEAKED = {"evaluations": 6, "cers": [9, 5, 7, 6, 8, 1], "patience": 3}


@pytest.fixture(scope="module", autouse=True)
def quick_collections():
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture
def toy(monkeypatch):
    monkeypatch.syspath_prepend(TOY.parent)
    module = import_module("toy_stage")
    monkeypatch.setitem(recipe.KINDS, "toy", module.ToyStage)
    monkeypatch.setattr("jiboo_trainer.materials.build_text_models", lambda *_: None)
    return module


def write_recipe(path, stages):
    """Its speech and dev set do not exist, and no toy needs them."""
    lines = ['version = 1\nname = "toys"\ndev = "no.tsv"\nspeech = [{ name = "no", files = "no.tsv" }]']
    for name, settings in stages.items():
        lines += ["[[stage]]", *(f"{k} = {json.dumps(v)}" for k, v in (STAGE | settings).items())]
        lines += [f'name = "{name}"']
    path.write_text("\n".join(lines))
    return str(path)


@pytest.fixture
def train(toy, tmp_path):
    def train(*options, out="run", **stages):
        path = write_recipe(tmp_path / "toys.toml", stages)
        return main(["train", path, "--out", str(tmp_path / out), *options])

    return train


@pytest.fixture
def interrupt(toy, monkeypatch):
    def interrupt(at):
        forward, left = toy.Toy.forward, [KeyboardInterrupt]

        def interrupted(self, batch):
            if batch[0] == at and left:
                raise left.pop()
            return forward(self, batch)

        monkeypatch.setattr(toy.Toy, "forward", interrupted)

    return interrupt


def weights(run, stage="a"):
    return load_file(run / "stages" / stage / "model.safetensors")


def assert_same(one, other):
    torch.testing.assert_close(one, other, rtol=0, atol=0)


def curves(run, stage="a"):
    """Every point in the files, whether or not TensorBoard would purge it."""
    return sorted(
        (value.tag, event.step, value.simple_value)
        for path in (run / "curves" / stage).iterdir()
        for event in LegacyEventFileLoader(str(path)).Load()
        for value in event.summary.value
    )


def listing(folder):
    return sorted(path.name for path in folder.iterdir())


def notes(run):
    return (run / "notes.txt").read_text().splitlines()


def test_the_best_step_is_the_result_and_patience_ends_the_stage(train, tmp_path):
    assert train(a=PEAKED) == 0
    run = tmp_path / "run"
    outcome = Run.open(run).outcome("a")
    assert (outcome["steps"], outcome["kept_step"], outcome["dev_cer"]) == (5, 2, 5)
    points = {(name, step): value for name, step, value in curves(run)}
    assert weights(run)["common.bias"].item() == points["bias", 2] != points["bias", 5]
    assert [points["dev CER", step] for step in range(1, 6)] == PEAKED["cers"][:5]
    assert {"loss/fit", "loss/rare", "learning rate", "head learning rate"} < {name for name, _ in points}
    assert listing(run / "stages/a") == ["model.json", "model.safetensors", "stage.json"]


def test_a_checkpoint_leaves_out_what_is_frozen(train, interrupt, tmp_path):
    interrupt(4)
    assert train(a=PEAKED) == 130
    written = [tmp_path / "run/stages/a/checkpoint.pt", *(tmp_path / "run/stages/a").rglob("best-*")]
    assert len(written) == 2 and all(path.stat().st_size < 20_000 for path in written)


def test_curves_have_no_duplicates_after_steps_are_taken_again(train, interrupt, tmp_path, capsys):
    seldom = {"a": {"evaluations": 2, "checkpoint_minutes": 60}}
    assert train(out="whole", **seldom) == 0
    interrupt(5)
    assert (train(**seldom), train(**seldom)) == (130, 0)
    assert "resuming after step 3" in capsys.readouterr().err
    assert curves(tmp_path / "run") == curves(tmp_path / "whole")


def test_the_best_so_far_is_measured_again_on_another_dev_set(train, interrupt, toy, tmp_path, monkeypatch):
    interrupt(4)
    assert train(a=PEAKED) == 130
    prepare = toy.prepare
    harder = {"cers": [99, 50, 99, 99, 40, 45]}
    monkeypatch.setattr(toy, "prepare", lambda stage, *rest: prepare(stage.model_copy(update=harder), *rest))
    assert train(a=PEAKED | {"dev_clips": 9}) == 0
    assert Run.open(tmp_path / "run").outcome("a")["kept_step"] == 5


def test_a_checkpoint_with_only_weights_optimiser_and_step_resumes(train, interrupt, tmp_path):
    assert train(out="whole", a={"evaluations": 1}) == 0
    interrupt(4)
    assert train(a={"evaluations": 1}) == 130
    state = torch.load(path := tmp_path / "run/stages/a/checkpoint.pt")
    torch.save({key: state[key] for key in ("objective", "optimiser", "done")}, path)
    path.with_name("stage.json").unlink()
    assert train(a={"evaluations": 1}) == 0
    assert_same(weights(tmp_path / "run"), weights(tmp_path / "whole"))


def test_a_damaged_checkpoint_is_named(train, interrupt, tmp_path, capsys):
    interrupt(4)
    assert train(a={}) == 130
    os.truncate(tmp_path / "run/stages/a/checkpoint.pt", 300)
    assert train(a={}) == 1
    assert "checkpoint.pt: is damaged" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="forks a process that has loaded torch")
def test_a_run_killed_at_any_moment_resumes_to_the_same_result(tmp_path):
    path, runs = write_recipe(tmp_path / "toys.toml", {"a": PEAKED}), tmp_path / "runs"
    subprocess.run([sys.executable, TOY, "kill", path, runs, "5"], check=True, timeout=600)
    assert len(list(runs.iterdir())) > 10
    for run in runs.iterdir():
        assert_same(weights(run), weights(runs / "whole"))
        assert curves(run) == curves(runs / "whole")
        assert (run / "stages/a/stage.json").read_text() == (runs / "whole/stages/a/stage.json").read_text()
        assert len(list((run / "stages/a").iterdir())) == 3


def test_two_processes_match_one_with_the_same_batches(train, tmp_path):
    stages = {"a": {"accumulation": 4}, "b": {"base": "a", "accumulation": 3, "patience": 1, "steps": 40}}
    path = write_recipe(tmp_path / "two.toml", stages)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = f"--multi_gpu --num_processes 2 --main_process_ip 127.0.0.1 --main_process_port {port}".split()
    command = [sys.executable, "-m", "accelerate.commands.launch", *launch, TOY, "train", path]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    two = subprocess.run(
        [*command, "--out", tmp_path / "two"], env=environment, capture_output=True, text=True, timeout=600
    )
    assert two.returncode == 0, two.stderr
    assert two.stdout.count("Trained") == 1 and two.stderr.count("4 batches a step in 2 processes") == 2
    assert notes(tmp_path / "two") == ["prepared a", "saved a", "prepared b", "saved b"]

    stages["b"]["accumulation"] = 4
    assert train(**stages) == 0
    for stage in stages:
        one, other = (weights(tmp_path / run, stage) for run in ("run", "two"))
        assert one.pop("batches") == 2 * other.pop("batches")
        torch.testing.assert_close(one, other)
        ours, theirs = (curves(tmp_path / run, stage) for run in ("run", "two"))
        assert [point[:2] for point in ours] == [point[:2] for point in theirs]
        assert [point[2] for point in ours] == pytest.approx([point[2] for point in theirs], abs=1e-4)


def test_float16_skips_a_step_that_overflows_and_resumes_its_scale(
    train, toy, interrupt, tmp_path, monkeypatch
):
    monkeypatch.setattr(Accelerator, "mixed_precision", "fp16")
    monkeypatch.setattr(Accelerator, "autocast", lambda _: torch.autocast("cpu", torch.float16))
    long = {"a": {"steps": 20}}
    assert train(out="whole", **long) == 0
    taken = [step for name, step, _ in curves(tmp_path / "whole") if name == "gradient norm"]
    assert taken[0] > 1 and taken[-1] == 20
    interrupt(14)
    assert (train(**long), train(**long)) == (130, 0)
    assert_same(weights(tmp_path / "run"), weights(tmp_path / "whole"))


def test_a_stage_that_diverges_says_so(train, capsys):
    assert train(a={"learning_rate": 1e30}) == 1
    assert "a: training diverged" in capsys.readouterr().err


def test_a_named_stage_trains_with_only_what_it_needs(train, tmp_path, capsys):
    stages = {"a": {}, "b": {}, "c": {"base": "a"}}
    assert train("--stage", "c", **stages) == 0
    assert "Still to train: b" in capsys.readouterr().out
    assert train(**stages) == train(out="whole", **stages) == 0
    assert notes(tmp_path / "run")[1::2] == ["saved a", "saved c", "saved b"]
    for stage in stages:
        assert_same(weights(tmp_path / "run", stage), weights(tmp_path / "whole", stage))
    assert train("--stage", "cc", **stages) == 2
    assert "no stage called cc; did you mean c?" in capsys.readouterr().err


def test_a_recipe_may_gain_and_change_stages_that_have_not_begun(train, interrupt, tmp_path):
    interrupt(4)
    assert train(a={}, b={}) == 130
    assert train(new={}, a={"evaluations": 1}, b={"steps": 2}) == 0
    assert train(out="whole", a={}) == 0
    assert_same(weights(tmp_path / "run"), weights(tmp_path / "whole"))


def test_a_stage_that_has_begun_is_replaced_only_by_name_and_is_kept(train, tmp_path, capsys):
    assert train(a={}, b={"base": "a"}) == 0
    before = weights(tmp_path / "run", "b")
    assert train("--stage", "a", a={"steps": 2}, b={"base": "a"}) == 1
    assert "begin again with --stage a --stage b" in capsys.readouterr().err
    assert train(a={}) == train(a={}, b={"base": "a", "steps": 2}) == 1
    assert train("--stage", "b", a={}, b={"base": "a", "steps": 2}) == 0
    assert notes(tmp_path / "run")[1::2] == ["saved a", "saved b", "saved b"]
    assert_same(load_file(tmp_path / "run/replaced/b-1/model.safetensors"), before)


def test_a_second_command_trains_beside_a_busy_stage_or_waits_for_it(train, tmp_path, monkeypatch, capsys):
    stages, waiting, say = {"a": {}, "b": {}}, threading.Event(), Reporter.say
    monkeypatch.setattr(Reporter, "say", lambda *said: waiting.set() if "waiting" in said[1] else say(*said))
    second = threading.Thread(target=train, kwargs=stages)
    assert train("--stage", "b", **stages) == 0
    with locked(busy := tmp_path / "run/stages/a"):
        busy.mkdir()
        assert train("--stage", "c", **stages, c={}) == 0
        stages["c"] = {}
        assert train("--stage", "a", **stages | {"a": {"steps": 2}}) == 1
        second.start()
        assert waiting.wait(60) and "saved a" not in notes(tmp_path / "run")
        (busy / "model.json").write_text("{}")
    second.join()
    assert "a: already trained" in capsys.readouterr().err


def test_a_folder_of_other_things_is_left_alone(train, tmp_path, capsys):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/thesis.txt").touch()
    assert train(a={}) == 1
    assert "not a folder that `jiboo train` made" in capsys.readouterr().err
    assert listing(tmp_path / "run") == ["thesis.txt"]


def test_a_mistyped_base_is_refused_before_any_stage_trains(train, tmp_path, capsys):
    assert train(first={}, b={"base": "frist"}) == 1
    assert "called frist; did you mean first?" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_a_dry_run_scales_up_timed_steps_and_leaves_nothing(train, toy, tmp_path, monkeypatch, capsys):
    clock, forward = [0], toy.Toy.forward

    def takes_a_second(self, batch):
        clock[0] += 1
        return forward(self, batch)

    monkeypatch.setattr(toy.Toy, "forward", takes_a_second)
    monkeypatch.setattr(dry_run, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    stages = {"a": {"steps": 7200}, "b": {"base": "a", "steps": 600, "accumulation": 3}}
    assert train("--dry-run", out="runs/run", **stages) == 0
    a, b, total = capsys.readouterr().out.splitlines()
    assert a.startswith("a: 2.0 hours (1.00 s a step)") and b.startswith("b: 30.0 min (3.00 s a step)")
    assert total.startswith("In all: 2.5 hours")
    assert listing(tmp_path) == ["toys.toml"]


def test_a_dry_run_builds_on_finished_stages_and_changes_none(train, tmp_path, capsys):
    assert train(a={}) == 0
    before = {path: path.stat().st_mtime_ns for path in (tmp_path / "run").rglob("*") if path.is_file()}
    capsys.readouterr()
    assert train("--dry-run", a={}, b={"base": "a"}) == 0
    assert [line.split(":")[0] for line in capsys.readouterr().out.splitlines()] == ["b", "In all"]
    assert before == {
        path: path.stat().st_mtime_ns for path in (tmp_path / "run").rglob("*") if path.is_file()
    }
