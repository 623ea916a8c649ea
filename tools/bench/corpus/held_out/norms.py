"""Norms: the twins of norms.kgen."""

import torch.nn.functional as F
from torch import Tensor

from ..common import BF16, Outputs, gains, rows, shared, twin, unit_rms


@twin(x=rows(8192), gate=rows(8192), gain=gains(8192))
def gated_group_norm(x: Tensor, gate: Tensor, gain: Tensor) -> Outputs:
    groups = (x.float() * F.silu(gate.float())).unflatten(-1, (8, -1))
    return ((unit_rms(groups, 1e-5).flatten(-2) * gain).to(BF16),)


@twin(x=rows(4096), gate=rows(4096), gain=gains(4096), bias=shared(4096))
def rwkv_group_norm(x: Tensor, gate: Tensor, gain: Tensor, bias: Tensor) -> Outputs:
    return (F.group_norm(x, 64, gain, bias, 64e-5) * F.silu(gate),)
