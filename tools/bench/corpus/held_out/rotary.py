"""Rotary embeddings: the twins of rotary.kgen."""

import torch
from torch import Tensor

from ..common import (
    Outputs,
    cos_sin_table,
    gains,
    indices,
    rotate_halves,
    rotate_pairs,
    rows,
    twin,
    unit_rms,
)


@twin(
    q=rows(28, 128),
    k=rows(4, 128),
    position=indices(32768, 3),
    cos_sin=cos_sin_table(32768, 128, 1e6),
)
def multimodal_rotary(q: Tensor, k: Tensor, position: Tensor, cos_sin: Tensor) -> Outputs:
    sections = cos_sin[position].view(-1, 3, 2, 64).split([16, 24, 24], -1)
    cos, sin = torch.cat([part[:, axis] for axis, part in enumerate(sections)], -1).unbind(1)
    return rotate_halves(q, cos, sin), rotate_halves(k, cos, sin)


@twin(
    q=rows(16, 192),
    kv=rows(576),
    gain=gains(512),
    position=indices(163840),
    cos_sin=cos_sin_table(163840, 64, 1e4),
)
def latent_rotary(
    q: Tensor, kv: Tensor, gain: Tensor, position: Tensor, cos_sin: Tensor
) -> Outputs:
    cos, sin = cos_sin[position].chunk(2, -1)
    q = torch.cat((q[..., :128], rotate_pairs(q[..., 128:], cos, sin)), -1)
    latent = (unit_rms(kv[:, :512], 1e-6) * gain).to(kv.dtype)
    return q, torch.cat((latent, rotate_pairs(kv[:, None, 512:], cos, sin)[:, 0]), -1)
