"""The training loop, for any objective: schedule, mixed precision, progress and exact resumption."""

import gc
import math
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch import nn
from torch.utils.data import DataLoader, Dataset

from jiboo_trainer.progress import Reporter
from jiboo_trainer.recipe import Optimiser, TrainingError

CHECKPOINT = "checkpoint.pt"


def make_accelerator() -> Accelerator:
    """CUDA in bfloat16 if there is one. A processor stays in float32, since most are very slow otherwise."""
    cuda = torch.cuda.is_available()
    return Accelerator(
        cpu=not cuda, mixed_precision="bf16" if cuda and torch.cuda.is_bf16_supported() else "no"
    )


def _optimiser(objective: nn.Module, pretrained: nn.Module, settings: Optimiser) -> torch.optim.AdamW:
    known = set(pretrained.parameters())
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for parameter in objective.parameters():
        if parameter.requires_grad:
            rate = settings.learning_rate if parameter in known else settings.head_learning_rate
            groups.setdefault((rate, settings.weight_decay * (parameter.ndim > 1)), []).append(parameter)
    return torch.optim.AdamW(
        [
            {"params": members, "peak": rate, "weight_decay": decay}
            for (rate, decay), members in groups.items()
        ],
        betas=(0.9, 0.98),
        fused=True,
    )


def _schedule(step: int, settings: Optimiser) -> float:
    """Up in a line, then down in a line."""
    return min((step + 1) / max(settings.warm_up * settings.steps, 1), (1 - step / settings.steps) / 0.8, 1)


def fit(
    accelerator: Accelerator,
    objective: nn.Module,
    pretrained: nn.Module,
    batches: Dataset[Any],
    settings: Optimiser,
    seed: int,
    folder: Path,
    evaluate: Callable[[], float],
    reporter: Reporter,
) -> None:
    """Minimise the sum of the losses that `objective(batch)` names, from the folder's checkpoint if any.

    Each step draws its own batch and seeds its own randomness, so a checkpoint needs only the weights,
    the optimiser and the step's number.
    """
    objective.to(accelerator.device)
    optimiser, done = _optimiser(objective, pretrained, settings), 0
    if (folder / CHECKPOINT).exists():
        state = torch.load(folder / CHECKPOINT, map_location="cpu", weights_only=True)
        objective.load_state_dict(state["objective"])
        optimiser.load_state_dict(state["optimiser"])
        done = state["done"]
    on_gpu = accelerator.device.type == "cuda"
    workers = min((os.cpu_count() or 1) // 2, 6) if on_gpu else 0
    gc.collect()  # a forked worker would hang on freeing the threads of a discarded FFmpeg decoder
    loader = DataLoader(
        batches, None, sampler=range(done, settings.steps), num_workers=workers, pin_memory=on_gpu
    )
    saved_at = time.monotonic()
    with reporter.steps(folder.name, done, settings.steps) as advance:
        for step, batch in enumerate(loader, done):
            torch.manual_seed(seed << 32 | step)
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * _schedule(step, settings)
            objective.train()
            with accelerator.autocast():
                losses = objective(send_to_device(batch, accelerator.device, non_blocking=True))
            accelerator.backward(sum(losses.values()))
            norm = accelerator.clip_grad_norm_(objective.parameters(), 1.0)
            if not math.isfinite(norm):
                raise TrainingError(
                    f"{folder.name}: training diverged at step {step}; lower the learning rate"
                )
            optimiser.step()
            optimiser.zero_grad()
            advance(**{name: loss.item() for name, loss in losses.items()})

            done = step + 1
            if done * settings.evaluations // settings.steps > step * settings.evaluations // settings.steps:
                objective.eval()
                reporter.say(f"{folder.name}: {evaluate():.1f}% CER on the dev set after {done} steps")
            if time.monotonic() - saved_at >= 60 * settings.checkpoint_minutes:
                state = {
                    "objective": objective.state_dict(),
                    "optimiser": optimiser.state_dict(),
                    "done": done,
                }
                torch.save(state, folder / "checkpoint.part")
                (folder / "checkpoint.part").replace(folder / CHECKPOINT)
                saved_at = time.monotonic()
