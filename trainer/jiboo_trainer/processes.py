"""The devices and processes that train together: one, or as many as `accelerate launch` started."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

import torch
from accelerate import Accelerator, InitProcessGroupKwargs
from accelerate.utils import broadcast_object_list
from torch import distributed, nn

from jiboo_trainer.errors import TrainingError

_LONGEST_WAIT = timedelta(days=7)  # for the first process, which may be labelling a corpus

T = TypeVar("T")


def make_accelerator() -> Accelerator:
    """CUDA in mixed precision if there is one. A processor is many times slower in anything but float32."""
    cuda = torch.cuda.is_available()
    half = "bf16" if cuda and torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    group = InitProcessGroupKwargs(backend="nccl" if cuda else "gloo", timeout=_LONGEST_WAIT)
    several = int(os.environ.get("WORLD_SIZE", 1)) > 1
    return Accelerator(
        cpu=not cuda, mixed_precision=half if cuda else "no", kwargs_handlers=[group] * several
    )


def batches_per_step(accumulation: int, accelerator: Accelerator) -> int:
    """Rounded up, so that no process is idle."""
    processes: int = accelerator.num_processes
    return math.ceil(accumulation / processes) * processes


def from_first(value: T) -> T:
    """The first process's value, in all of them."""
    shared: T = broadcast_object_list([value])[0]
    return shared


@contextmanager
def first_goes_first(accelerator: Accelerator) -> Iterator[None]:
    """The others wait for the first to leave the block. If it fails, they stop and leave it to say why."""
    if not accelerator.is_main_process:
        if not from_first(False):
            raise TrainingError("stopping, as the first process has failed")
        yield
        return
    succeeded = False
    try:
        yield
        succeeded = True
    finally:
        from_first(succeeded)


def share_weights(parameters: Sequence[nn.Parameter], accelerator: Accelerator) -> None:
    if accelerator.num_processes > 1:
        for parameter in parameters:
            distributed.broadcast(parameter.detach(), 0)


def sum_gradients(parameters: Sequence[nn.Parameter], accelerator: Accelerator) -> None:
    """Unlike DistributedDataParallel, this allows a process's batches to use any parameters, or none."""
    if accelerator.num_processes == 1:
        return
    users = torch.tensor([float(each.grad is not None) for each in parameters], device=accelerator.device)
    distributed.all_reduce(users)
    sums = []
    for parameter, used in zip(parameters, users.tolist(), strict=True):
        if used:  # a gradient of zero would still decay the weight
            if parameter.grad is None:
                parameter.grad = torch.zeros_like(parameter)
            sums.append(distributed.all_reduce(parameter.grad, async_op=True))
    for pending in sums:
        pending.wait()
