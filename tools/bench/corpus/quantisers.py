"""Quantisers: the twins of quantisers.kgen."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .common import BF16, F32, Outputs, gains, rows, shared, twin, unit_rms


@twin(x=rows(8192))
def int8_token_quant(x: Tensor) -> Outputs:
    x = x.float()
    scale = x.abs().amax(-1).clamp(min=1e-10) / 127
    return (x / scale[:, None]).round().to(torch.int8), scale


@twin(x=rows(5120), residual=rows(5120), gain=gains(5120))
def add_norm_fp8_quant(x: Tensor, residual: Tensor, gain: Tensor) -> Outputs:
    stream = (residual + x).to(BF16)
    normed = unit_rms(stream, 1e-6) * gain
    scale = normed.abs().amax(-1).clamp(min=1e-10) / 448
    return stream, (normed / scale[:, None]).to(torch.float8_e4m3fn), scale


@twin(gate_up=rows(2 * 2048))
def swiglu_fp8_quant(gate_up: Tensor) -> Outputs:
    gate, up = gate_up.float().chunk(2, -1)
    groups = (F.silu(gate) * up).unflatten(-1, (-1, 128))
    scales = groups.abs().amax(-1).clamp(min=1e-10) / 448
    return (groups / scales[..., None]).flatten(1).to(torch.float8_e4m3fn), scales


def pack_fp4(x: Tensor) -> Tensor:
    """Rounds to e2m1, ties to even, and packs two values in a byte. PyTorch has no such cast."""
    size = x.abs()
    # The values are 0.5 apart up to 2, then 1 apart up to 4, and the last is 6.
    above_two = torch.where(size < 4, size + 2, size / 2 + 4)
    codes = torch.where(size < 2, size * 2, above_two).round().clamp(max=7)
    codes = torch.where(x < 0, codes + 8, codes).to(torch.uint8)
    return codes[:, 0::2] | (codes[:, 1::2] << 4)


@twin(x=rows(7168), global_scale=shared(1, mean=400.0, std=10.0, dtype=F32))
def nvfp4_quant(x: Tensor, global_scale: Tensor) -> Outputs:
    groups = x.float().unflatten(-1, (-1, 16))
    scales = (groups.abs().amax(-1) / 6 * global_scale).clamp(max=448).to(torch.float8_e4m3fn)
    stored = scales.float()
    inverse = torch.where(stored == 0, 0.0, global_scale / stored)
    return pack_fp4((groups * inverse[..., None]).flatten(1)), scales
