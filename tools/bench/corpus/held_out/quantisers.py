"""Quantisers: the twins of quantisers.kgen."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..common import F16, Outputs, gains, rows, twin, unit_rms


@twin(x=rows(11008, dtype=F16))
def asymmetric_int8_quant(x: Tensor) -> Outputs:
    x = x.float()
    low = x.amin(-1)
    scale = (x.amax(-1) - low) / 255
    zero = (-128 - low / scale).round()
    q = ((x / scale[:, None]).round() + zero[:, None]).clamp(-128, 127)
    return q.to(torch.int8), scale, zero.int()


@twin(gate=rows(6912), up=rows(6912), gain=gains(6912))
def bitnet_mlp_quant(gate: Tensor, up: Tensor, gain: Tensor) -> Outputs:
    normed = unit_rms(F.relu(gate.float()).square() * up, 1e-5) * gain
    scale = 127 / normed.abs().amax(-1).clamp(min=1e-5)
    return (normed * scale[:, None]).round().to(torch.int8), scale
