"""The ops of sgl-kernel-xpu, with the arguments of their schemas in `torch.ops.sgl_kernel`."""

import torch
from torch import Tensor

from ._kernels import BITS, dtype_of, flat, kernel, require

# Routers


def moe_fused_gate(
    input: Tensor,
    bias: Tensor | None,
    num_expert_group: int,
    topk_group: int,
    topk: int,
    num_fused_shared_experts: int = 0,
    scoring_func: int = 0,
    renormalize: bool = True,
    routed_scaling_factor: float = 1.0,
    apply_routed_scaling_factor_on_output: bool = False,
) -> list[Tensor]:
    """Gives the weights and the ids. `scoring_func` is 0 for a sigmoid, or 1 for a softmax."""
    require(scoring_func in (0, 1), f"scoring_func is {scoring_func}, and not 0 or 1")
    sizes = {
        "E": input.shape[-1],
        "GROUPS": num_expert_group,
        "KEPT": topk_group,
        "K": topk,
        "S": num_fused_shared_experts,
    }
    types = {"ACT": input.dtype, "BIAS": dtype_of(bias, input.dtype)}
    op = kernel("routers", "moe_fused_gate", input, **sizes, **types, SOFTMAX=scoring_func == 1)
    return list(
        op(input, bias, renormalize, routed_scaling_factor, apply_routed_scaling_factor_on_output)
    )


def hash_topk(
    router_logits: Tensor,
    input_ids: Tensor,
    tid2eid: Tensor,
    topk_weights: Tensor,
    topk_ids: Tensor,
    routed_scaling_factor: float = 1.0,
) -> None:
    """The outputs' columns beyond the table's are for shared experts."""
    routed = tid2eid.shape[-1]
    sizes = {"E": router_logits.shape[-1], "K": routed, "S": topk_ids.shape[-1] - routed}
    types = {"ACT": router_logits.dtype, "WORD": input_ids.dtype, "ENTRY": tid2eid.dtype}
    op = kernel("routers", "hash_topk", router_logits, **sizes, **types)
    op.out(
        router_logits, input_ids, tid2eid, routed_scaling_factor, weights=topk_weights, ids=topk_ids
    )


def inkling_gate_topk_renorm(
    logits: Tensor,
    k: int,
    n_shared_experts: int,
    route_scale: float,
    global_scale: Tensor,
    bias: Tensor,
    *,
    return_packed_topk: bool = False,
) -> tuple[Tensor | None, Tensor | None, Tensor, Tensor | None]:
    """Gives (weights, ids, shared, None), or (None, None, shared, packed)."""
    sizes = {"E": logits.shape[-1] - n_shared_experts, "S": n_shared_experts, "K": k}
    types = {"ACT": logits.dtype, "BIAS": bias.dtype, "SCALE": global_scale.dtype}
    op = kernel("routers", "inkling_gate_topk_renorm", logits, **sizes, **types)
    is_plain = not return_packed_topk
    weights, ids, shared, packed = op(
        logits,
        flat(bias),
        flat(global_scale),
        route_scale,
        with_weights=is_plain,
        with_ids=is_plain,
        with_packed=not is_plain,
    )
    return (weights, ids, shared, None) if is_plain else (None, None, shared, packed)


# Dispatch


def moe_align_block_size(
    topk_ids: Tensor,
    num_experts: int,
    block_size: int,
    sorted_token_ids: Tensor,
    experts_ids: Tensor,
    num_tokens_post_pad: Tensor,
    cumsum_buffer: Tensor,
    pad_sorted_token_ids: bool = False,
) -> None:
    """`num_experts` counts the id -1 too. It needs no buffer, and always pads."""
    sizes = {"E": num_experts, "K": topk_ids.shape[-1], "BLOCK": block_size}
    op = kernel("dispatch", "moe_align_with_unrouted", topk_ids, **sizes, ID=topk_ids.dtype)
    op.out(topk_ids, sorted_token_ids, experts_ids, total=num_tokens_post_pad)


def scatter_tokens_to_experts(input: Tensor, src2dst_map: Tensor, output: Tensor) -> None:
    require(input.dtype == output.dtype, "input and output must have the same type")
    if input.shape[0] == 0:
        return
    places, bits = src2dst_map.reshape(input.shape[0], -1), BITS[input.element_size()]
    op = kernel(
        "dispatch",
        "scatter_tokens_to_experts",
        input,
        K=places.shape[1],
        H=input.shape[1],
        BITS=bits,
        ID=places.dtype,
    )
    op(input.view(bits), places, output.view(bits))


def apply_shuffle_mul_sum(
    input: Tensor,
    output: Tensor,
    permutation: Tensor,
    routed_scaling_factor: float = 1.0,
    factors: Tensor | None = None,
) -> None:
    if output.shape[0] == 0:
        return
    places = permutation.reshape(output.shape[0], -1)
    types = {"ACT": input.dtype, "ID": places.dtype, "FACTOR": dtype_of(factors, torch.float32)}
    op = kernel(
        "dispatch", "apply_shuffle_mul_sum", input, K=places.shape[1], H=input.shape[1], **types
    )
    op.out(
        input,
        places,
        routed_scaling_factor,
        None if factors is None else factors.reshape(places.shape),
        y=output,
    )


# mHC


def hc_split_sinkhorn(
    mixes: Tensor,
    hc_scale: Tensor,
    hc_base: Tensor,
    pre: Tensor,
    post: Tensor,
    comb: Tensor,
    hc_mult: int,
    sinkhorn_iters: int,
    eps: float,
) -> None:
    op = kernel("mhc", "hc_split_sinkhorn", mixes, N=hc_mult, ROUNDS=sinkhorn_iters)
    op.out(mixes, hc_scale, hc_base, eps, pre=pre, post=post, comb=comb)


# Caches and state


def store_cache(k: Tensor, v: Tensor, k_cache: Tensor, v_cache: Tensor, indices: Tensor) -> None:
    require(
        k.dtype == v.dtype == k_cache.dtype == v_cache.dtype,
        "k, v and the caches must have the same type",
    )
    bits = BITS[k.element_size()]
    op = kernel("caches", "store_cache", k, D=k.shape[-1], BITS=bits, ID=indices.dtype)
    op(k.view(bits), v.view(bits), k_cache.view(bits), v_cache.view(bits), indices)


def causal_conv1d_update(
    x: Tensor,
    conv_state: Tensor,
    weight: Tensor,
    bias_: Tensor | None,
    silu_activation: bool,
    cache_seqlens_: Tensor | None,
    conv_state_indices_: Tensor | None,
    pad_slot_id: int,
) -> None:
    """`x` is [batch, channels, steps]. With `cache_seqlens_`, the state is a ring."""
    sizes = {"D": x.shape[1], "S": x.shape[2], "W": weight.shape[1], "L": conv_state.shape[2]}
    require(sizes["L"] >= sizes["W"] - 1, "the state is shorter than the convolution needs")
    name = "causal_conv1d_update"
    if cache_seqlens_ is not None:
        name += "_ring"
    elif x.is_contiguous() and conv_state.is_contiguous():
        name += "_dense"
    op = kernel("caches", name, x, **sizes, SILU=silu_activation, ACT=x.dtype, TAP=weight.dtype)
    seen = [] if cache_seqlens_ is None else [cache_seqlens_]
    op(x, conv_state, weight, bias_, conv_state_indices_, pad_slot_id, *seen)


# Sampling


def top_k_renorm_probs(
    probs: Tensor, renorm_probs: Tensor, maybe_top_k_arr: Tensor | None, top_k_val: int
) -> None:
    types = {"ACT": probs.dtype, "COUNT": dtype_of(maybe_top_k_arr, torch.int32)}
    op = kernel("sampling", "top_k_renorm_probs", probs, V=probs.shape[-1], **types)
    op.out(probs, maybe_top_k_arr, top_k_val, y=renorm_probs)


def top_p_renorm_probs(
    probs: Tensor, renorm_probs: Tensor, maybe_top_p_arr: Tensor | None, top_p_val: float
) -> None:
    op = kernel("sampling", "top_p_renorm_probs", probs, V=probs.shape[-1], ACT=probs.dtype)
    op.out(probs, maybe_top_p_arr, top_p_val, y=renorm_probs)
