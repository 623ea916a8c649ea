"""Gated mixes: the twins of mixes.kgen."""

import torch.nn.functional as F
from torch import Tensor

from ..common import Outputs, projection, rows, shared, twin


@twin(x=rows(2048), routed=rows(2048), common=rows(2048), gate=projection(1, 2048))
def shared_expert_gate(x: Tensor, routed: Tensor, common: Tensor, gate: Tensor) -> Outputs:
    return (routed + F.linear(x, gate).sigmoid() * common,)


@twin(x=rows(4096), previous=rows(4096), mix=shared(3, 4096, mean=0.5))
def token_shift(x: Tensor, previous: Tensor, mix: Tensor) -> Outputs:
    return tuple(x * share + previous * (1 - share) for share in mix.unbind())
