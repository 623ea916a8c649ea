"""Runs a small Qwen3 MoE with vLLM's ops from kgen: its routers, norms, activation and rotation."""

from collections import Counter
from typing import Any
from unittest import mock

import torch
from kgen.engines import vllm
from torch import Tensor
from transformers.models.qwen3_moe import Qwen3MoeConfig
from transformers.models.qwen3_moe import modeling_qwen3_moe as qwen

calls: Counter[str] = Counter()


def call(op: Any, *arguments: object) -> None:
    calls[op.__name__] += 1
    op(*arguments)


def norm(module: Any, x: Tensor) -> Tensor:
    y = x.new_empty(x.shape)
    call(vllm.rms_norm, y, x, module.weight, module.variance_epsilon)
    return y


def route(module: Any, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    logits = x.flatten(0, -2) @ module.weight.t()
    weights = logits.new_empty(len(logits), module.top_k, dtype=torch.float32)
    ids = torch.empty_like(weights, dtype=torch.int64)
    sources = torch.empty_like(weights, dtype=torch.int32)
    call(vllm.topk_softmax, weights, ids, sources, logits, module.norm_topk_prob)
    return logits, weights.to(x.dtype), ids


def experts(module: Any, x: Tensor, ids: Tensor, weights: Tensor) -> Tensor:
    y = torch.zeros_like(x)
    for expert, (up, down) in enumerate(zip(module.gate_up_proj, module.down_proj, strict=True)):
        tokens, ranks = torch.where(ids == expert)
        hidden = x.new_empty(len(tokens), down.shape[1])
        call(vllm.silu_and_mul, hidden, x[tokens] @ up.t())
        y.index_add_(0, tokens, weights[tokens, ranks, None] * (hidden @ down.t()))
    return y


def rotate(q: Tensor, k: Tensor, cos: Tensor, sin: Tensor) -> tuple[Tensor, Tensor]:
    """transformers has [batch, heads, steps, size], and each angle twice."""
    batch, _, steps, size = q.shape
    angles = torch.cat([cos[0, :, : size // 2], sin[0, :, : size // 2]], 1)
    positions = torch.arange(steps).expand(batch, steps)
    call(vllm.rotary_embedding, positions, q.transpose(1, 2), k.transpose(1, 2), size, angles, True)
    return q, k


@torch.no_grad()
def logits_before_and_after() -> tuple[Tensor, Tensor, Counter[str]]:
    torch.manual_seed(0)
    config = Qwen3MoeConfig(
        vocab_size=500,
        hidden_size=128,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        head_dim=32,
        num_experts=8,
        num_experts_per_tok=2,
        moe_intermediate_size=64,
        norm_topk_prob=True,
        initializer_range=0.1,
    )
    model = qwen.Qwen3MoeForCausalLM(config).eval()
    words = torch.randint(500, (2, 11))
    before = model(words).logits
    with (
        mock.patch.object(qwen.Qwen3MoeRMSNorm, "forward", norm),
        mock.patch.object(qwen.Qwen3MoeTopKRouter, "forward", route),
        mock.patch.object(qwen.Qwen3MoeExperts, "forward", experts),
        mock.patch.object(qwen, "apply_rotary_pos_emb", rotate),
    ):
        return before, model(words).logits, calls


if __name__ == "__main__":
    wanted, got, made = logits_before_and_after()
    print(f"{dict(made)}: the logits differ by at most {(got - wanted).abs().max():.1e}")
