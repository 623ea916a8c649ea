"""Gated mixes: the twins of mixes.kgen."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .common import BF16, F32, Outputs, gains, projection, rows, twin, unit_rms


@twin(gate_up=rows(2 * 2880, std=3.0))
def interleaved_swiglu(gate_up: Tensor) -> Outputs:
    gate = gate_up[:, 0::2].clamp(max=7.0)
    up = gate_up[:, 1::2].clamp(-7.0, 7.0)
    return (gate * torch.sigmoid(1.702 * gate) * (up + 1),)


@twin(
    prefix=rows(64, 128),
    prefix_lse=rows(64, std=2.0, dtype=F32),
    suffix=rows(64, 128),
    suffix_lse=rows(64, std=2.0, dtype=F32),
)
def merge_attention_states(
    prefix: Tensor, prefix_lse: Tensor, suffix: Tensor, suffix_lse: Tensor
) -> Outputs:
    peak = torch.maximum(prefix_lse, suffix_lse)
    p, s = (prefix_lse - peak).exp(), (suffix_lse - peak).exp()
    total = p + s
    y = prefix * (p / total)[..., None] + suffix * (s / total)[..., None]
    return y.to(BF16), peak + total.log()


@twin(x=rows(2048), left=projection(64, 2048), right=projection(2048, 64), gain=gains(2048))
def laurel(x: Tensor, left: Tensor, right: Tensor, gain: Tensor) -> Outputs:
    branch = F.linear(F.linear(x, left), right)
    return ((x + unit_rms(branch, 1e-6) * gain).to(BF16),)


@twin(gate=rows(16384), up=rows(16384))
def sparse_geglu(gate: Tensor, up: Tensor) -> Outputs:
    gate = gate.float()
    std, mean = torch.std_mean(gate, -1, correction=0, keepdim=True)
    kept = F.relu(gate - mean - 1.6448536 * std)
    return ((F.gelu(kept, approximate="tanh") * up).to(BF16),)
