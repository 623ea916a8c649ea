"""The shipped kernels as an engine would write them in PyTorch, on any device.

Each function has its kernel's name and default parameters, takes its inputs by name, and returns
its outputs in order. It updates an `inout` in place.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

Tensors = tuple[Tensor, ...]


def inkling_gate(logits: Tensor, bias: Tensor, global_scale: Tensor, route_scale: float) -> Tensors:
    ids = (logits[:, :256].sigmoid() + bias).topk(6).indices
    active = torch.cat([logits.gather(1, ids), logits[:, 256:]], 1)
    w = functional.logsigmoid(active).softmax(1) * route_scale * global_scale
    return w[:, :6].contiguous(), ids.int(), w[:, 6:].contiguous()


def _normalized(score: Tensor, ids: Tensor, scale: float) -> Tensors:
    picked = score.gather(1, ids)
    return picked / (picked.sum(1, keepdim=True) + 1e-20) * scale, ids.int()


def deepseek_v3_gate(logits: Tensor, bias: Tensor) -> Tensors:
    score = logits.sigmoid()
    groups = (score + bias).unflatten(1, (8, -1))
    merit = groups.topk(2).values.sum(2)
    kept = torch.zeros_like(merit, dtype=torch.bool).scatter(1, merit.topk(4).indices, True)
    ids = groups.where(kept[..., None], -torch.inf).flatten(1).topk(8).indices
    return _normalized(score, ids, 2.5)


def kimi_k3_gate(logits: Tensor, bias: Tensor) -> Tensors:
    score = logits.sigmoid()
    return _normalized(score, (score + bias).topk(16).indices, 1.0)


def _inverse_rms(x: Tensor) -> Tensor:
    return torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6)


def _mhc_pre(residual: Tensor, fn: Tensor, scale: Tensor, base: Tensor) -> Tensors:
    streams = residual.float()
    flat = streams.flatten(1)
    m = functional.linear(flat, fn) * _inverse_rms(flat)
    pre = torch.sigmoid(m[:, :4] * scale[0] + base[:4]) + 1e-6
    post = 2 * torch.sigmoid(m[:, 4:8] * scale[1] + base[4:8])
    c = (m[:, 8:] * scale[2] + base[8:]).unflatten(1, (4, 4)).softmax(2) + 1e-6
    for axis in [1] + [2, 1] * 19:
        c = c / (c.sum(axis, keepdim=True) + 1e-6)
    return (pre[..., None] * streams).sum(1), post, c.mT.contiguous()


def telechat4_mhc_pre(residual: Tensor, fn: Tensor, scale: Tensor, base: Tensor) -> Tensors:
    y, post, comb = _mhc_pre(residual, fn, scale, base)
    return y.to(residual.dtype), post, comb


def telechat4_mhc_post(x: Tensor, residual: Tensor, post: Tensor, comb: Tensor) -> Tensors:
    # Written out, so that torch.compile can fuse it into one pass, which it cannot with a matmul.
    total = post[..., None] * x[:, None]
    for stream in range(4):
        total = total + comb[:, stream, :, None] * residual[:, None, stream]
    return (total.to(residual.dtype),)


def telechat4_mhc_post_pre(
    x: Tensor,
    residual: Tensor,
    post: Tensor,
    comb: Tensor,
    fn: Tensor,
    scale: Tensor,
    base: Tensor,
    gain: Tensor,
) -> Tensors:
    (after,) = telechat4_mhc_post(x, residual, post, comb)
    u, next_post, next_comb = _mhc_pre(after, fn, scale, base)
    return after, *rmsnorm(u, gain), next_post, next_comb


def rmsnorm(x: Tensor, gain: Tensor) -> Tensors:
    wide = x.float()
    return ((wide * _inverse_rms(wide) * gain).to(gain.dtype),)


def add_rmsnorm(x: Tensor, residual: Tensor, gain: Tensor) -> Tensors:
    return rmsnorm(residual.add_(x), gain)


def clamped_swiglu(gate_up: Tensor) -> Tensors:
    gate, up = gate_up.float().chunk(2, 1)
    return ((functional.silu(gate.clamp(max=10)) * up.clamp(-10, 10)).to(gate_up.dtype),)


def expert_sum(experts: Tensor, weights: Tensor) -> Tensors:
    return ((weights[..., None] * experts).sum(1).to(experts.dtype),)


def fp8_group_quant(x: Tensor) -> Tensors:
    groups = x.float().unflatten(1, (-1, 128))
    scales = groups.abs().amax(2).clamp(min=1e-10) / 448
    q = (groups / scales[..., None]).clamp(-448, 448).flatten(1)
    return q.to(torch.float8_e4m3fn), scales


def low_rank_gate(x: Tensor, down: Tensor, up: Tensor) -> Tensors:
    # It rounds each product to bf16, as engines do, and so is less accurate than the spec.
    return (x * functional.linear(functional.silu(functional.linear(x, down)), up).sigmoid(),)


def rotary(x: Tensor, position: Tensor, cos_sin: Tensor) -> Tensors:
    c, s = cos_sin[position][:, None].chunk(2, 2)
    first, second = x.chunk(2, 2)
    x.copy_(torch.cat([first * c - second * s, second * c + first * s], 2))
    return ()


@dataclass(frozen=True)
class Peer:
    spec: str  # Its file in specs/, without the ending.
    function: Callable[..., Tensors]
    multiply_adds: int = 0  # For each token, in sums of products. They set the arithmetic floor.


_STREAMS = 4 * 3584
PEERS = {
    "inkling_gate": Peer("inkling_gate", inkling_gate),
    "deepseek_v3_gate": Peer("deepseek_v3_gate", deepseek_v3_gate),
    "kimi_k3_gate": Peer("kimi_k3_gate", kimi_k3_gate),
    "telechat4_mhc_pre": Peer("telechat4_mhc", telechat4_mhc_pre, (24 + 2) * _STREAMS),
    "telechat4_mhc_post": Peer("telechat4_mhc", telechat4_mhc_post, 5 * _STREAMS),
    "telechat4_mhc_post_pre": Peer("telechat4_mhc", telechat4_mhc_post_pre, (26 + 5) * _STREAMS),
    "rmsnorm": Peer("rmsnorm", rmsnorm, 4096),
    "add_rmsnorm": Peer("add_rmsnorm", add_rmsnorm, 4096),
    "head_rmsnorm": Peer("head_rmsnorm", rmsnorm, 4096),
    "clamped_swiglu": Peer("clamped_swiglu", clamped_swiglu),
    "expert_sum": Peer("expert_sum", expert_sum, 8 * 4096),
    "fp8_group_quant": Peer("fp8_group_quant", fp8_group_quant),
    "low_rank_gate": Peer("low_rank_gate", low_rank_gate, 2 * 320 * 4096),
    "rotary": Peer("rotary", rotary, 2 * 4096),
}
