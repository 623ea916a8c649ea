"""The calls that the corpus is timed on."""

from typing import Any

import torch
from corpus import Kernel
from cpu_kernels import least_bytes, zeroed_outputs

Json = dict[str, Any]
MOST_TOKENS = 8192


def tensors_for(kernel: Kernel, manifest: Json, tokens: int) -> Json:
    return kernel.inputs(tokens) | zeroed_outputs(manifest, tokens)


def token_counts(kernel: Kernel, manifest: Json, most_bytes: int) -> list[int]:
    """1, 64, and the largest power of two from 128 whose call moves at most so many bytes."""
    one, two = (least_bytes(manifest, tensors_for(kernel, manifest, n), n) for n in (1, 2))
    large = MOST_TOKENS
    while large > 128 and large * (two - one) > most_bytes:
        large //= 2
    return [1, 64, large]


def disagreements(ours: Json, theirs: tuple[torch.Tensor, ...]) -> list[str]:
    """Guards against timing two different things. Exact checks are the tests' job."""

    def agree(value: torch.Tensor, wanted: torch.Tensor) -> bool:
        if value.dtype != wanted.dtype or value.element_size() == 1:
            value, wanted = value.view(torch.uint8), wanted.view(torch.uint8)
        close = torch.isclose(value.float(), wanted.float().view_as(value), rtol=0.05, atol=0.02)
        return bool(close.float().mean() > 0.8)

    return [
        name for name, wanted in zip(ours, theirs, strict=True) if not agree(ours[name], wanted)
    ]
