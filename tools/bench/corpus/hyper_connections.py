"""Hyper-connections and other residuals of several streams: the twins of hyper_connections.kgen."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .common import BF16, F32, Outputs, gains, projection, rows, shared, twin, unit_rms


@twin(
    streams=rows(2, 2048),
    fn=projection(4, 2048),
    scale=shared(2, mean=0.2, std=0.05, dtype=F32),
    base=shared(2, 4, mean=0.5, std=0.3, dtype=F32),
)
def hyper_width(streams: Tensor, fn: Tensor, scale: Tensor, base: Tensor) -> Outputs:
    dynamic = F.linear(F.layer_norm(streams, streams.shape[-1:], eps=1e-5), fn).float().tanh()
    alpha = dynamic[..., :-1] * scale[0] + base[:, :-1]
    beta = dynamic[..., -1] * scale[1] + base[:, -1]
    y = (alpha[..., :1] * streams).sum(1)
    mixed = (alpha[..., 1:, None] * streams[:, :, None]).sum(1)
    return y.to(BF16), mixed.to(BF16), beta


@twin(blocks=rows(8, 7168), current=rows(7168), gain=gains(7168), query=shared(7168, std=0.012))
def attention_residual(blocks: Tensor, current: Tensor, gain: Tensor, query: Tensor) -> Outputs:
    values = torch.cat((blocks, current[:, None]), 1)
    scores = (unit_rms(values, 1e-5) * (gain.float() * query)).sum(-1)
    return ((scores.softmax(-1)[..., None] * values).sum(1).to(BF16),)


@twin(
    x=rows(2048),
    residual=rows(2048),
    beta=shared(4, mean=1.0, dtype=F32),
    carry=shared(4, 4, std=0.5, dtype=F32),
    read=shared(4, 4, std=0.5, dtype=F32),
    gain=gains(2048),
)
def frac_connection(
    x: Tensor, residual: Tensor, beta: Tensor, carry: Tensor, read: Tensor, gain: Tensor
) -> Outputs:
    carried = (carry[..., None] * residual.view(-1, 1, 4, 512)).sum(2)
    stream = (beta[:, None] * x.view(-1, 4, 512) + carried).to(BF16)
    mixed = (read[..., None] * stream[:, None]).sum(2).flatten(1)
    return stream.flatten(1), (unit_rms(mixed, 1e-5) * gain).to(BF16)


@twin(first=rows(2048), others=rows(3, 2048, std=2.0), gain=gains(2048))
def altup_collapse(first: Tensor, others: Tensor, gain: Tensor) -> Outputs:
    first, others = first.float(), others.float()
    target = first.square().mean(-1, keepdim=True).sqrt()
    sizes = others.square().mean(-1, keepdim=True).clamp(min=1e-5).sqrt()
    average = (first + (others * (target[:, None] / sizes)).sum(1)) / 4
    return ((unit_rms(average, 1e-6) * gain).to(BF16),)
