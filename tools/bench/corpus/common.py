"""How a kernel of the corpus is declared, its random inputs, and the steps that twins share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

Outputs = tuple[Tensor, ...]
Input = Callable[[int], Tensor]  # Makes a tensor for a call with that many tokens.

BF16, F16, F32 = torch.bfloat16, torch.float16, torch.float32


@dataclass(frozen=True)
class Kernel:
    """A kernel of `spec`, and a PyTorch function with the same tensors.

    The twin takes the inputs by name, with weights unpacked, and returns the outputs in the spec's
    order. It gives an f4e2m1 output as uint8, as engines do. Like its model, it may round
    intermediates to 16 bits, so a router's twin can pick differently among close scores.
    """

    name: str
    spec: Path
    held_out: bool
    twin: Callable[..., Outputs]
    inputs: Callable[[int], dict[str, Tensor]]


def twin(**inputs: Input) -> Callable[[Callable[..., Outputs]], Kernel]:
    """Pairs a function with the kernel of its name, in the spec that is named like its file."""

    def pair(function: Callable[..., Outputs]) -> Kernel:
        spec = Path(inspect.getfile(function)).resolve().with_suffix(".kgen")
        return Kernel(
            name=function.__name__,
            spec=spec,
            held_out=spec.parent.name == "held_out",
            twin=function,
            inputs=lambda tokens: {name: make(tokens) for name, make in inputs.items()},
        )

    return pair


def rows(*shape: int, std: float = 1.0, dtype: torch.dtype = BF16) -> Input:
    """Normal values of this shape for each token."""
    return lambda tokens: torch.empty(tokens, *shape, dtype=dtype).normal_(0.0, std)


def shared(*shape: int, mean: float = 0.0, std: float = 0.1, dtype: torch.dtype = BF16) -> Input:
    """Normal values that all tokens share."""
    return lambda _: torch.empty(shape, dtype=dtype).normal_(mean, std)


def gains(*shape: int) -> Input:
    return shared(*shape, mean=1.0)


def projection(outputs: int, inputs: int) -> Input:
    """A linear layer's weight that keeps the variance of its input."""
    return shared(outputs, inputs, std=inputs**-0.5)


def between(low: float, high: float) -> Input:
    """One f32 setting for each token, such as a temperature."""
    return lambda tokens: torch.empty(tokens, dtype=F32).uniform_(low, high)


def indices(limit: int, *shape: int) -> Input:
    return lambda tokens: torch.randint(limit, (tokens, *shape))


def vocabulary(size: int, dtype: torch.dtype = F32) -> Input:
    """Logits that are spread widely enough for a few tokens to hold most of the probability."""
    return rows(size, std=4.0, dtype=dtype)


def frequencies(width: int, base: float) -> Tensor:
    """The angle for each position of the width / 2 pairs that a rotary embedding turns."""
    return base ** (torch.arange(0, width, 2, dtype=F32) / -width)


def cos_sin_table(positions: int, width: int, base: float) -> Input:
    """For each position, width / 2 cosines and then as many sines."""

    def make(_: int) -> Tensor:
        angles = torch.outer(torch.arange(positions, dtype=F32), frequencies(width, base))
        return torch.cat((angles.cos(), angles.sin()), -1).to(BF16)

    return make


def unit_rms(x: Tensor, eps: float) -> Tensor:
    """Scales the last axis to a root mean square of 1, in f32."""
    x = x.float()
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + eps)


def rotate_halves(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Turns [T, heads, D] by angles of [T, D / 2]. Value i pairs with value i + D / 2."""
    a, b = x.chunk(2, -1)
    cos, sin = cos[:, None], sin[:, None]
    return torch.cat((a * cos - b * sin, b * cos + a * sin), -1)


def rotate_pairs(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """The same, with neighbours as the pairs."""
    a, b = x[..., 0::2], x[..., 1::2]
    cos, sin = cos[:, None], sin[:, None]
    return torch.stack((a * cos - b * sin, b * cos + a * sin), -1).flatten(-2)
