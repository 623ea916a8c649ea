"""Replacements for transformers' routers and mHC, on the ops that swap.py builds."""

from typing import Any

import torch
from torch import Tensor, nn

ops = torch.ops.kgen


class Router(nn.Module):
    """Keeps the gate's projection in PyTorch, and does all that follows it in one op."""

    def __init__(self, original: nn.Module) -> None:
        super().__init__()
        self.original = original

    def project(self, hidden: Tensor) -> Tensor:
        return nn.functional.linear(hidden.flatten(0, -2), self.original.weight)


class InklingRouter(Router):
    def forward(self, hidden: Tensor) -> tuple[Tensor, ...]:
        gate, logits = self.original, self.project(hidden)
        weights, ids, shared = ops.inkling_gate(
            logits, gate.e_score_correction_bias, gate.global_scale
        )
        return logits[:, : gate.num_experts], weights, ids.long(), shared


class DeepseekV4Router(Router):
    def forward(self, hidden: Tensor) -> tuple[Tensor, ...]:
        logits = self.project(hidden)
        weights, ids = ops.deepseek_v4_gate(logits, self.original.e_score_correction_bias)
        return logits, weights, ids.long()


class DeepseekV4HashRouter(Router):
    def __init__(self, original: nn.Module) -> None:
        super().__init__(original)
        self.table = original.tid2eid.int()

    def forward(self, hidden: Tensor, input_ids: Tensor) -> tuple[Tensor, ...]:
        logits = self.project(hidden)
        weights, ids = ops.deepseek_v4_hash_gate(logits, input_ids.flatten().int(), self.table)
        return logits, weights, ids.long()


class DeepseekV4Layer(nn.Module):
    """Three mHC ops around the layer's own attention and experts. Weights are packed once."""

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.self_attn, self.mlp, self.norm = layer.self_attn, layer.mlp, layer.input_layernorm
        first, second = layer.attn_hc, layer.ffn_hc
        self.first = ops.deepseek_v4_mhc_pre_pack_fn(first.fn), first.scale, first.base
        self.second = ops.deepseek_v4_mhc_post_pre_pack_fn(second.fn), second.scale, second.base
        self.gain = layer.post_attention_layernorm.weight

    def forward(self, streams: Tensor, input_ids: Tensor | None = None, **kwargs: Any) -> Tensor:
        batch = streams.shape[:2]
        residual = streams.flatten(0, 1)
        y, post, comb = ops.deepseek_v4_mhc_pre(residual, *self.first)
        x = self.self_attn(self.norm(y.unflatten(0, batch)), **kwargs)[0].flatten(0, 1)
        residual, y, post, comb = ops.deepseek_v4_mhc_post_pre(
            x, residual, post, comb, *self.second, self.gain
        )
        x = self.mlp(y.unflatten(0, batch), input_ids=input_ids).flatten(0, 1)
        return ops.deepseek_v4_mhc_post(x, residual, post, comb).unflatten(0, batch)


class DeepseekV4Head(nn.Module):
    def __init__(self, head: nn.Module) -> None:
        super().__init__()
        self.weights = ops.deepseek_v4_mhc_head_pack_fn(head.hc_fn), head.hc_scale, head.hc_base

    def forward(self, streams: Tensor) -> Tensor:
        y = ops.deepseek_v4_mhc_head(streams.flatten(0, 1), *self.weights)
        return y.unflatten(0, streams.shape[:2])


def swap_inkling(model: nn.Module) -> None:
    for layer in model.layers:
        layer.mlp.gate = InklingRouter(layer.mlp.gate)


def swap_deepseek_v4(model: nn.Module) -> None:
    """Call it once the model is on its device, for which the weights are packed."""
    for index, layer in enumerate(model.layers):
        router = DeepseekV4HashRouter if layer.mlp.is_hash else DeepseekV4Router
        layer.mlp.gate = router(layer.mlp.gate)
        model.layers[index] = DeepseekV4Layer(layer)
    model.hc_head = DeepseekV4Head(model.hc_head)
