"""Hyper-connections and other residuals of several streams: the twins of hyper_connections.kgen."""

import torch
import torch.nn.functional as F
from torch import Tensor

from ..common import BF16, Outputs, gains, projection, rows, shared, twin, unit_rms


@twin(
    streams=rows(4, 2048),
    gain=gains(2048),
    router=shared(4, 2048, std=20.0),
    coefs=projection(16, 4),
)
def altup_predict(streams: Tensor, gain: Tensor, router: Tensor, coefs: Tensor) -> Outputs:
    normed = (unit_rms(streams[:, 0], 1e-6) * gain / 2048).to(router.dtype)
    mix = F.linear(F.linear(normed, router).tanh(), coefs).view(-1, 4, 4)
    return ((streams + (mix[..., None].float() * streams[:, None]).sum(2)).to(BF16),)


@twin(x=rows(2048), streams=rows(4, 2048), inject=rows(4, std=4.0), gain=shared(4, 2048))
def gated_stream_write(x: Tensor, streams: Tensor, inject: Tensor, gain: Tensor) -> Outputs:
    written = (streams + 2 * torch.sigmoid(inject / 4)[..., None] * x[:, None]).to(BF16)
    return written, (unit_rms(written, 1e-6) * (1 + gain.float())).to(BF16)
