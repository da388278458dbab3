"""Half precision on a processor, where the processor has instructions for it."""

from contextlib import AbstractContextManager, nullcontext

import torch


def quick_products(device: torch.device) -> AbstractContextManager[object]:
    """Matrix products in bfloat16, if there is AVX-512 BF16. Other processors emulate it slowly."""
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        return torch.autocast("cpu", torch.bfloat16)
    return nullcontext()
