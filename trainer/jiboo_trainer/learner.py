"""One step of training, for any lesson: accumulation, mixed precision, the schedule and AdamW."""

import gc
import math
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import gather_object, send_to_device, set_seed
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from jiboo.workers import usable_cores
from jiboo_trainer.errors import TrainingError
from jiboo_trainer.processes import batches_per_step, share_weights, sum_gradients
from jiboo_trainer.stage import Optimiser, Stage

_LEAST_SCALE = 1e-3  # a float16 gradient that overflows even at this scale has diverged


@dataclass(frozen=True)
class Lesson:
    """What a kind of stage gives the loop.

    A checkpoint holds the objective's buffers and those parameters that require a gradient, so all else
    must come out the same from `prepare`. A teacher kept outside the objective is the lesson's to place on
    the device and to keep in evaluation mode.
    """

    objective: nn.Module  # from a batch to losses by name, whose sum is minimised
    pretrained: Collection[nn.Parameter]  # these take `learning_rate`, and the rest `head_learning_rate`
    batches: Dataset[Any]  # a batch depends on its number alone
    evaluate: Callable[[], float] | None  # the dev set's error rate in percent, freely decoded
    save: Callable[[Path], None]  # writes the model, with its model.json, in an empty folder
    scalars: Callable[[], Mapping[str, float]] = dict  # further curves, such as the gates


def schedule(step: int, settings: Optimiser) -> float:
    """The share of the learning rate: up in a line, level, then down."""
    warm_up = settings.warm_up if settings.warm_up > 1 else settings.warm_up * settings.steps
    falling = max(min(settings.decay * settings.steps, settings.steps - warm_up), 1)
    left = min((settings.steps - step) / falling, 1)
    height = {"linear": left, "cosine": (1 - math.cos(math.pi * left)) / 2, "constant": 1}[settings.schedule]
    return min((step + 1) / max(warm_up, 1), height)


def seed_all(*numbers: int) -> None:
    """Torch, NumPy and Python take 32 bits, so the numbers are mixed into that many."""
    set_seed(int(np.random.SeedSequence(numbers).generate_state(1)[0]))


class Learner:
    """Each batch seeds its own randomness, so neither a pause nor the number of processes matters."""

    def __init__(self, lesson: Lesson, stage: Stage, seed: int, accelerator: Accelerator) -> None:
        self.lesson, self._stage, self._seed, self._accelerator = lesson, stage, seed, accelerator
        self._objective = lesson.objective.to(accelerator.device)
        self._parameters = [each for each in self._objective.parameters() if each.requires_grad]
        if not self._parameters:
            raise TrainingError(f"{stage.name}: every layer is frozen, so there is nothing to train")
        share_weights(self._parameters, accelerator)
        self._per_step = batches_per_step(stage.accumulation, accelerator)
        self._pretrained = set(lesson.pretrained)
        self._optimiser = self._adam()
        self._scaler = torch.GradScaler(
            accelerator.device.type, enabled=accelerator.mixed_precision == "fp16"
        )

    def _adam(self) -> torch.optim.AdamW:
        stage, known = self._stage, self._pretrained
        groups: defaultdict[tuple[float, float], list[nn.Parameter]] = defaultdict(list)
        for parameter in self._parameters:
            rate = stage.learning_rate if parameter in known else stage.head_learning_rate
            groups[rate, stage.weight_decay * (parameter.ndim > 1)].append(parameter)
        return torch.optim.AdamW(
            [{"params": each, "peak": rate, "weight_decay": decay} for (rate, decay), each in groups.items()],
            betas=stage.betas,
            fused=True,
        )

    def weights(self) -> dict[str, Tensor]:
        """Those that training can change."""
        state = self._objective.state_dict(keep_vars=True)
        return {
            name: value.detach()
            for name, value in state.items()
            if value.requires_grad or not isinstance(value, nn.Parameter)
        }

    def set_weights(self, weights: Mapping[str, Tensor]) -> None:
        self._objective.load_state_dict({name: weights[name] for name in self.weights()}, strict=False)

    def state(self) -> dict[str, Any]:
        optimiser, scaler = self._optimiser.state_dict(), self._scaler.state_dict()
        return {"objective": self.weights(), "optimiser": optimiser, "scaler": scaler}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.set_weights(state["objective"])
        self._optimiser.load_state_dict(state["optimiser"])
        if state.get("scaler"):
            self._scaler.load_state_dict(state["scaler"])

    def evaluate(self) -> float:
        assert self.lesson.evaluate
        seed_all(self._seed)
        self._objective.eval()
        with torch.no_grad():
            return float(self.lesson.evaluate())

    def learn(self, steps: Sequence[int]) -> Iterator[tuple[dict[str, float], dict[str, float]]]:
        """Takes each step, and yields its losses and its other measures."""
        accelerator, on_gpu = self._accelerator, self._accelerator.device.type == "cuda"
        mine = range(accelerator.process_index, self._per_step, accelerator.num_processes)
        cores = usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        if workers := min(cores // 2, 6) * on_gpu:
            gc.collect()  # a forked worker would hang on freeing the threads of a discarded FFmpeg decoder
        loader = DataLoader(
            self.lesson.batches,
            None,
            sampler=(step * self._per_step + index for step in steps for index in mine),
            num_workers=workers,
            pin_memory=on_gpu,
        )
        batches = iter(loader)
        for step in steps:
            self._objective.train()
            losses = [self._backward(next(batches), step * self._per_step + index) for index in mine]
            measures = self._update(step)
            means: defaultdict[str, float] = defaultdict(float)
            for each in gather_object([{name: loss.item() for name, loss in one.items()} for one in losses]):
                for name, loss in each.items():
                    means[name] += loss / self._per_step
            yield dict(means), measures

    def _backward(self, batch: Any, number: int) -> dict[str, Tensor]:
        seed_all(self._seed, number)
        with self._accelerator.autocast():
            losses = self._objective(send_to_device(batch, self._accelerator.device, non_blocking=True))
        total = self._scaler.scale(torch.stack([loss.float() for loss in losses.values()]).sum())
        if total.requires_grad:
            torch.autograd.backward(total / self._per_step)
        return {name: loss.detach() for name, loss in losses.items()}

    def _update(self, step: int) -> dict[str, float]:
        sum_gradients(self._parameters, self._accelerator)
        share, measures = schedule(step, self._stage), {}
        for group in self._optimiser.param_groups:
            group["lr"] = group["peak"] * share
            new = group["params"][0] not in self._pretrained
            measures["head learning rate" if new else "learning rate"] = group["lr"]
        if any(each.grad is not None for each in self._parameters):
            self._scaler.unscale_(self._optimiser)
            norm = nn.utils.clip_grad_norm_(self._parameters, self._stage.clipping or math.inf).item()
            if math.isfinite(norm):
                measures["gradient norm"] = norm
            elif not self._scaler.is_enabled() or self._scaler.get_scale() < _LEAST_SCALE:
                raise TrainingError(
                    f"{self._stage.name}: training diverged at step {step}; lower the learning rate"
                )
            self._scaler.step(self._optimiser)
            self._scaler.update()
            self._optimiser.zero_grad()
        return measures
