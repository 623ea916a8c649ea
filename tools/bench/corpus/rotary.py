"""Rotary embeddings: the twins of rotary.kgen."""

import torch
from torch import Tensor

from .common import (
    BF16,
    F16,
    F32,
    Outputs,
    cos_sin_table,
    frequencies,
    gains,
    indices,
    rotate_halves,
    rotate_pairs,
    rows,
    twin,
    unit_rms,
)


@twin(
    q=rows(32, 128), k=rows(2, 128), position=indices(32768), cos_sin=cos_sin_table(32768, 64, 1e4)
)
def interleaved_rotary(q: Tensor, k: Tensor, position: Tensor, cos_sin: Tensor) -> Outputs:
    cos, sin = cos_sin[position].chunk(2, -1)
    return tuple(torch.cat((rotate_pairs(x[..., :64], cos, sin), x[..., 64:]), -1) for x in (q, k))


@twin(
    q=rows(32, 128),
    k=rows(8, 128),
    q_gain=gains(128),
    k_gain=gains(128),
    position=indices(40960),
    cos_sin=cos_sin_table(40960, 128, 1e6),
)
def qk_norm_rotary(
    q: Tensor, k: Tensor, q_gain: Tensor, k_gain: Tensor, position: Tensor, cos_sin: Tensor
) -> Outputs:
    cos, sin = cos_sin[position].chunk(2, -1)
    q, k = unit_rms(q, 1e-6) * q_gain, unit_rms(k, 1e-6) * k_gain
    return rotate_halves(q, cos, sin).to(BF16), rotate_halves(k, cos, sin).to(BF16)


def phi_angles(tokens: int) -> Tensor:
    return torch.outer(torch.arange(1, tokens + 1, dtype=F32), frequencies(32, 1e4))


@twin(
    q=rows(32, 80, dtype=F16),
    k=rows(32, 80, dtype=F16),
    cos=lambda tokens: phi_angles(tokens).cos().half(),
    sin=lambda tokens: phi_angles(tokens).sin().half(),
)
def partial_rotary(q: Tensor, k: Tensor, cos: Tensor, sin: Tensor) -> Outputs:
    return tuple(torch.cat((rotate_halves(x[..., :32], cos, sin), x[..., 32:]), -1) for x in (q, k))


@twin(
    q=rows(40, 128),
    k=rows(8, 128),
    position=indices(8192),
    frequency=lambda _: frequencies(128, 5e5),
)
def rotary_l2_norm(q: Tensor, k: Tensor, position: Tensor, frequency: Tensor) -> Outputs:
    angles = position[:, None] * frequency
    cos, sin = angles.cos(), angles.sin()
    return tuple(unit_rms(rotate_pairs(x, cos, sin), 1e-5).to(BF16) for x in (q, k))
