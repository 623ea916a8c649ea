"""Norms: the twins of norms.kgen."""

import torch.nn.functional as F
from torch import Tensor

from .common import BF16, Outputs, gains, rows, shared, twin, unit_rms


@twin(x=rows(4544), gain=gains(4544), bias=shared(4544))
def layer_norm(x: Tensor, gain: Tensor, bias: Tensor) -> Outputs:
    return (F.layer_norm(x, gain.shape, gain, bias, 1e-5),)


@twin(x=rows(3584), residual=rows(3584), post_gain=shared(3584), pre_gain=shared(3584))
def sandwich_norm(x: Tensor, residual: Tensor, post_gain: Tensor, pre_gain: Tensor) -> Outputs:
    stream = (residual + unit_rms(x, 1e-6) * (1 + post_gain.float())).to(BF16)
    return stream, (unit_rms(stream, 1e-6) * (1 + pre_gain.float())).to(BF16)


@twin(x=rows(32, 128), gate=rows(32, 128), gain=gains(128))
def gated_head_norm(x: Tensor, gate: Tensor, gain: Tensor) -> Outputs:
    return ((unit_rms(x, 1e-6) * gain * F.silu(gate.float())).to(BF16),)


@twin(
    x=rows(3072),
    residual=rows(3072),
    gate=shared(3072, std=0.5),
    scale=shared(3072),
    shift=shared(3072),
)
def adaptive_layer_norm(
    x: Tensor, residual: Tensor, gate: Tensor, scale: Tensor, shift: Tensor
) -> Outputs:
    stream = (residual + gate * x).to(BF16)
    normed = F.layer_norm(stream.float(), scale.shape, eps=1e-6)
    return stream, (normed * (1 + scale) + shift).to(BF16)
