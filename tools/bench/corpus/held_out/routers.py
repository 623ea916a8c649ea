"""Routers: the twins of routers.kgen."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..common import F32, Outputs, gains, rows, shared, twin, unit_rms


@twin(x=rows(2816), gain=gains(2816), router=shared(128, 2816, std=1.0), expert_scale=gains(128))
def gemma4_router(x: Tensor, gain: Tensor, router: Tensor, expert_scale: Tensor) -> Outputs:
    normed = (unit_rms(x, 1e-6) * gain * 2816**-0.5).to(router.dtype)
    best, ids = F.linear(normed, router).softmax(-1, dtype=F32).topk(8)
    return best / best.sum(-1, keepdim=True) * expert_scale[ids], ids.int()


@twin(logits=rows(64, dtype=F32))
def dense_router(logits: Tensor) -> Outputs:
    lse = logits.logsumexp(-1)
    best, ids = logits.topk(8)
    return torch.zeros_like(logits).scatter(-1, ids, (best - lse[:, None]).exp()), lse.square()
