"""A kind of stage that trains in milliseconds. As a program, it is `jiboo` with that kind added."""

import json
import os
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import nn

from jiboo.cli import main
from jiboo_trainer import materials as materials_module
from jiboo_trainer.locks import once
from jiboo_trainer.loop import Lesson
from jiboo_trainer.recipe import KINDS
from jiboo_trainer.stage import Stage


class ToyStage(Stage):
    LESSON = "toy_stage"

    kind: Literal["toy"]
    cers: tuple[float, ...] = ()  # after each step; without them, the CER is the model's real error


class Toy(nn.Module):
    def __init__(self):
        super().__init__()
        self.frozen = nn.Linear(4, 20_000).requires_grad_(False)
        self.common, self.rare, self.never = nn.Linear(4, 1), nn.Linear(4, 1), nn.Linear(4, 1)
        self.register_buffer("batches", torch.zeros(()))

    def forward(self, batch):
        number, inputs = batch
        self.batches += 1
        if number in (3, 8, 9, 10, 11):  # one batch, and then a whole step of four, with nothing to learn
            return {"fit": torch.zeros(())}
        noisy = nn.functional.dropout(inputs, 0.2) + np.random.normal(0, 0.01)
        losses = {"fit": (self.common(noisy) - inputs.sum(1, keepdim=True)).square().mean()}
        return losses | ({"rare": self.rare(noisy).square().mean()} if number % 7 == 1 else {})


class Batches(torch.utils.data.Dataset):
    def __getitem__(self, number):
        return number, torch.randn(2 + number % 3, 4, generator=torch.Generator().manual_seed(number))


def prepare(stage, materials, seed):
    def note(what):
        with (materials.run.folder / "notes.txt").open("a") as notes:
            notes.write(f"{what} {stage.name}\n")

    def evaluate():
        if stage.cers:
            return stage.cers[int(toy.batches) - 1]
        return (toy.common.weight - 1).abs().sum().item()

    def save(folder):
        note("saved")
        (folder / "model.json").write_text(json.dumps({"version": 1, "kind": "toy"}))
        save_file(toy.state_dict(), folder / "model.safetensors")

    once(materials.scratch / "labels", lambda _: note("prepared"))
    toy = Toy()
    toy.common.bias.data += materials.accelerator.process_index  # which the first's weights must replace
    if folder := materials.earlier(stage.base):
        toy.load_state_dict(load_file(folder / "model.safetensors"))
    pretrained = list(toy.common.parameters())
    return Lesson(toy, pretrained, Batches(), evaluate, save, lambda: {"bias": toy.common.bias.item()})


def killed_at_every_moment(recipe, runs, stride):
    """For every `stride`th time that a run touches a file: kill a run just then, and resume it."""
    import gc
    import itertools
    import signal
    import sys

    def train(folder, moment=-1):
        if child := os.fork():
            return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        touches = itertools.count()

        def hook(event, arguments):
            changes = event in ("os.rename", "os.remove", "os.rmdir", "os.truncate")
            writes = event == "open" and str(runs) in str(arguments[0]) and arguments[1] not in ("r", "rb")
            if (changes or writes) and next(touches) == moment:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(hook)
        os._exit(main(["train", recipe, "--out", str(folder)]))

    assert main(["train", recipe, "--out", str(runs / "whole")]) == 0
    gc.freeze()
    for moment in itertools.count(0, stride):
        if train(runs / str(moment), moment) == 0:
            return
        assert train(runs / str(moment)) == 0


if __name__ == "__main__":
    import sys

    KINDS["toy"] = ToyStage
    materials_module.build_text_models = lambda *_: None
    if sys.argv[1] == "kill":
        sys.exit(killed_at_every_moment(sys.argv[2], Path(sys.argv[3]), int(sys.argv[4])))
    sys.exit(main())
