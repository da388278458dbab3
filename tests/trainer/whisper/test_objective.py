import copy
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from jiboo.features import HOP
from jiboo_trainer.augmentation import Augmenter
from jiboo_trainer.sound_bank import Clip
from jiboo_trainer.whisper import surgery
from jiboo_trainer.whisper.batches import Batches
from jiboo_trainer.whisper.building import open_transcriber
from jiboo_trainer.whisper.lines import Line
from jiboo_trainer.whisper.objective import Objective, Weights, misalignment
from jiboo_trainer.whisper.pgca import Guide, Guides
from jiboo_trainer.whisper.speaking import Speaker
from jiboo_trainer.whisper.syllables import Stock

AUGMENTER = Augmenter(torch.randn(100 * HOP, generator=torch.Generator().manual_seed(0)))
DISTIL = Weights(divergence=1, hidden=1)


@pytest.fixture
def model(tiny_whisper):
    torch.manual_seed(0)
    model = open_transcriber(tiny_whisper)
    model.padded = False
    return model


@pytest.fixture
def batch(model):
    lines = [Line("ab", 30, clip=Clip(10, 40)), Line("cde", 40, clip=Clip(50, 90))]
    return Batches([lines], Speaker(Stock([]), np.ones(100, bool), [], 0, 0), model, None, 0)[0]


def test_a_copy_of_its_teacher_has_nothing_to_learn_from_it(model, batch):
    losses = Objective(model, AUGMENTER, DISTIL, copy.deepcopy(model))(batch)
    assert [losses[name].item() for name in ("divergence", "hidden")] == pytest.approx([0, 0], abs=1e-5)


def test_a_smaller_student_comes_closer_to_a_teacher_that_never_changes(model, batch):
    teacher = copy.deepcopy(model)
    teacher.padded, before = True, copy.deepcopy(teacher.state_dict())
    surgery.keep_layers(model, 1, 1)
    surgery.squeeze(model)
    objective, history = Objective(model, AUGMENTER, DISTIL, teacher), []
    optimiser = torch.optim.Adam(objective.parameters(), 3e-3)
    for _ in range(5):
        history.append(objective(batch))
        optimiser.zero_grad()
        (history[-1]["divergence"] + history[-1]["hidden"]).backward()
        optimiser.step()
    assert all(history[-1][name] < 0.8 * history[0][name] for name in ("divergence", "hidden"))
    assert all(torch.equal(weights, before[name]) for name, weights in teacher.state_dict().items())


def test_the_gate_penalty_is_the_sum_of_their_squares(model, batch):
    model.add_pgca(Guides(("zh",), "", None, 8))
    for block in model.blocks:
        block.gate.data.fill_(np.arctanh(0.5))
    guided = batch._replace(guides=[Guide(torch.randn(2, 3, 8), torch.ones(2, 3, dtype=torch.bool))])
    losses = Objective(model, AUGMENTER, Weights(gate_penalty=0.01))(guided)
    assert losses["gates"].item() == pytest.approx(0.01 * 4 * 0.25)


def test_attention_is_misaligned_only_off_the_targets_syllable():
    decoded = SimpleNamespace(audio_weights=[torch.eye(5)[None, None, :2]])  # token n attends to step n

    def loss(*moments):
        return misalignment(decoded, torch.tensor([moments]), frames=20).item()

    assert loss((0, 4), (4, 8)) == pytest.approx(0, abs=0.01)
    assert loss((0, 4), (0, 0)) == pytest.approx(0, abs=0.01)
    assert loss((0, 4), (12, 16)) > 3
