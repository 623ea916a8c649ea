"""Routers: the twins of routers.kgen."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .common import BF16, F32, Outputs, projection, rows, shared, twin


@twin(x=rows(2880), router=projection(128, 2880), bias=shared(128))
def gpt_oss_router(x: Tensor, router: Tensor, bias: Tensor) -> Outputs:
    best, ids = F.linear(x, router, bias).topk(4)
    return best.softmax(-1, dtype=F32), ids.int()


@twin(logits=rows(512, dtype=F32), bias=shared(512, dtype=F32))
def nemotron_router(logits: Tensor, bias: Tensor) -> Outputs:
    scores = logits.sigmoid()
    ids = (scores + bias).topk(22).indices
    picked = scores.gather(-1, ids)
    return picked / (picked.sum(-1, keepdim=True) + 1e-20) * 5.0, ids.int()


@twin(x=rows(5120), logits=rows(128))
def llama4_router(x: Tensor, logits: Tensor) -> Outputs:
    best, ids = logits.max(-1)
    return x * best.sigmoid()[:, None], ids.int()


@twin(x=rows(6144), logits=rows(768, dtype=F32), bias=shared(768, std=1e-3, dtype=F32))
def longcat_router(x: Tensor, logits: Tensor, bias: Tensor) -> Outputs:
    scores = logits.softmax(-1)
    picks = (scores + bias).topk(12).indices
    picked = scores.gather(-1, picks) * 6.0
    real = picks < 512
    identity = x * picked.masked_fill(real, 0.0).sum(-1, keepdim=True)
    return torch.where(real, picked, 0.0), torch.where(real, picks, -1).int(), identity.to(BF16)
