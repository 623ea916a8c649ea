"""The ops of vllm-xpu-kernels, with the arguments of their schemas in `torch.ops`."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ._kernels import dtype_of, flat, groups_of, kernel, require

_CACHE_TYPES = {
    "fp8": torch.float8_e4m3fn,
    "fp8_e4m3": torch.float8_e4m3fn,
    "fp8_e5m2": torch.float8_e5m2,
}

# Routers


def _route(
    name: str,
    outputs: tuple[Tensor, Tensor, Tensor],
    logits: Tensor,
    *inputs: object,
    **defines: object,
) -> None:
    weights, ids, sources = outputs
    sizes = {"E": logits.shape[-1], "K": weights.shape[-1]}
    op = kernel("routers", name, logits, **sizes, ACT=logits.dtype, ID=ids.dtype, **defines)
    op.out(logits, *inputs, weights=weights, ids=ids, sources=sources)


def topk_softmax(
    topk_weights: Tensor,
    topk_indices: Tensor,
    token_expert_indices: Tensor,
    gating_output: Tensor,
    renormalize: bool,
    bias: Tensor | None = None,
    is_padding: Tensor | None = None,
) -> None:
    outputs = topk_weights, topk_indices, token_expert_indices
    _route("topk_softmax", outputs, gating_output, bias, is_padding, renormalize)


def topk_sigmoid(
    topk_weights: Tensor,
    topk_indices: Tensor,
    token_expert_indices: Tensor,
    gating_output: Tensor,
    renormalize: bool,
    bias: Tensor | None = None,
    routed_scaling_factor: float = 1.0,
    is_padding: Tensor | None = None,
) -> None:
    outputs = topk_weights, topk_indices, token_expert_indices
    _route(
        "topk_sigmoid", outputs, gating_output, bias, is_padding, renormalize, routed_scaling_factor
    )


def topk_softplus_sqrt(
    topk_weights: Tensor,
    topk_indices: Tensor,
    token_expert_indices: Tensor,
    gating_output: Tensor,
    renormalize: bool,
    routed_scaling_factor: float,
    correction_bias: Tensor | None = None,
    input_ids: Tensor | None = None,
    tid2eid: Tensor | None = None,
    is_padding: Tensor | None = None,
) -> None:
    outputs = topk_weights, topk_indices, token_expert_indices
    rest = is_padding, renormalize, routed_scaling_factor
    if tid2eid is None:
        _route("topk_softplus_sqrt", outputs, gating_output, correction_bias, *rest)
        return
    require(input_ids is not None, "tid2eid needs input_ids")
    types = {"WORD": dtype_of(input_ids, torch.int32), "ENTRY": tid2eid.dtype}
    _route("topk_softplus_sqrt_hashed", outputs, gating_output, input_ids, tid2eid, *rest, **types)


def grouped_topk(
    scores: Tensor,
    n_group: int,
    topk_group: int,
    topk: int,
    renormalize: bool,
    routed_scaling_factor: float,
    bias: Tensor,
    scoring_func: int,
) -> tuple[Tensor, Tensor]:
    """`scoring_func` is 0 for scores as they are, or 1 for their sigmoid."""
    require(scoring_func in (0, 1), f"scoring_func is {scoring_func}, and not 0 or 1")
    sizes = {"E": scores.shape[-1], "GROUPS": n_group, "KEPT": topk_group, "K": topk}
    sums = torch.promote_types(scores.dtype, bias.dtype)
    types = {"ACT": scores.dtype, "BIAS": bias.dtype, "SUM": sums}
    op = kernel("routers", "grouped_topk", scores, **sizes, **types, SIGMOID=scoring_func == 1)
    return op(scores, bias, renormalize, routed_scaling_factor)


# Dispatch


def moe_align_block_size(
    topk_ids: Tensor,
    num_experts: int,
    block_size: int,
    sorted_token_ids: Tensor,
    experts_ids: Tensor,
    num_tokens_post_pad: Tensor,
    maybe_expert_map: Tensor | None = None,
) -> None:
    sizes = {"E": num_experts, "K": topk_ids.shape[-1], "BLOCK": block_size}
    op = kernel("dispatch", "moe_align_block_size", topk_ids, **sizes, ID=topk_ids.dtype)
    op.out(topk_ids, maybe_expert_map, sorted_token_ids, experts_ids, total=num_tokens_post_pad)


def moe_sum(
    input: Tensor, output: Tensor, topk_ids: Tensor | None = None, expert_map: Tensor | None = None
) -> None:
    require(expert_map is None or topk_ids is not None, "expert_map requires topk_ids")
    types = {"ACT": input.dtype, "ID": dtype_of(topk_ids, torch.int32)}
    op = kernel("dispatch", "moe_sum", input, K=input.shape[-2], H=input.shape[-1], **types)
    op.out(input, topk_ids, expert_map, y=output)


def moe_gather(
    output: Tensor,
    moe_output: Tensor,
    topk_weights: Tensor,
    unpermuted_row_to_permuted_row: Tensor,
    num_experts: int,
) -> None:
    places = unpermuted_row_to_permuted_row.reshape(topk_weights.shape)
    sizes = {"K": places.shape[-1], "H": output.shape[-1]}
    op = kernel("dispatch", "moe_gather", output, **sizes, ACT=output.dtype, ID=places.dtype)
    op.out(moe_output, topk_weights, places, y=output)


# mHC


def _streams(residual: Tensor) -> dict[str, object]:
    return {"N": residual.shape[-2], "H": residual.shape[-1], "ACT": residual.dtype}


def mhc_pre(
    residual: Tensor,
    fn: Tensor,
    hc_scale: Tensor,
    hc_base: Tensor,
    rms_eps: float,
    hc_pre_eps: float,
    hc_sinkhorn_eps: float,
    hc_post_mult_value: float,
    sinkhorn_repeat: int,
) -> tuple[Tensor, Tensor, Tensor]:
    """Gives the post mix, the comb mix and the layer's input."""
    op = kernel("mhc", "mhc_pre", residual, **_streams(residual), ROUNDS=sinkhorn_repeat)
    return op(
        residual, fn, hc_scale, hc_base, rms_eps, hc_pre_eps, hc_sinkhorn_eps, hc_post_mult_value
    )


def mhc_post(x: Tensor, residual: Tensor, post_layer_mix: Tensor, comb_res_mix: Tensor) -> Tensor:
    op = kernel("mhc", "mhc_post", x, **_streams(residual))
    return op(x, residual, post_layer_mix.reshape(residual.shape[:-1]), comb_res_mix)


def mhc_fused_post_pre(
    x: Tensor,
    residual: Tensor,
    post_layer_mix: Tensor,
    comb_res_mix: Tensor,
    fn: Tensor,
    hc_scale: Tensor,
    hc_base: Tensor,
    rms_eps: float,
    hc_pre_eps: float,
    hc_sinkhorn_eps: float,
    hc_post_mult_value: float,
    sinkhorn_repeat: int,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Gives the new residual, and then what `mhc_pre` gives for it."""
    op = kernel("mhc", "mhc_fused_post_pre", x, **_streams(residual), ROUNDS=sinkhorn_repeat)
    last = x, residual, post_layer_mix.reshape(residual.shape[:-1]), comb_res_mix
    return op(
        *last, fn, hc_scale, hc_base, rms_eps, hc_pre_eps, hc_sinkhorn_eps, hc_post_mult_value
    )


def hc_head_fused(
    hs_flat: Tensor,
    fn: Tensor,
    hc_scale: Tensor,
    hc_base: Tensor,
    out: Tensor,
    rms_eps: float,
    hc_eps: float,
) -> None:
    op = kernel("mhc", "hc_head_fused", hs_flat, **_streams(hs_flat))
    op.out(hs_flat, fn, flat(hc_scale), hc_base, rms_eps, hc_eps, y=out)


# Norms


def _norm(input: Tensor, weight: Tensor | None) -> dict[str, object]:
    return {"H": input.shape[-1], "ACT": input.dtype, "GAIN": dtype_of(weight, input.dtype)}


def rms_norm(result: Tensor, input: Tensor, weight: Tensor | None, epsilon: float) -> None:
    if input.dim() > 2 and input.stride(-3) != input.stride(-2) * input.shape[-2]:
        op = kernel(
            "norms", "rms_norm_of_heads", input, HEADS=input.shape[-2], **_norm(input, weight)
        )
    else:
        op = kernel("norms", "rms_norm", input, **_norm(input, weight))
    op.out(input, weight, epsilon, y=result)


def fused_add_rms_norm(
    input: Tensor, residual: Tensor, weight: Tensor | None, epsilon: float
) -> None:
    op = kernel("norms", "fused_add_rms_norm", input, **_norm(input, weight))
    op(input, residual, weight, epsilon)


def rms_norm_dynamic_per_token_quant(
    result: Tensor,
    input: Tensor,
    weight: Tensor,
    scale: Tensor,
    epsilon: float,
    scale_ub: Tensor | None = None,
    residual: Tensor | None = None,
) -> None:
    op = kernel(
        "norms", "rms_norm_dynamic_per_token_quant", input, **_norm(input, weight), Q=result.dtype
    )
    op.out(input, weight, epsilon, flat(scale_ub), residual, q=result, scale=scale.view(-1, 1))


def _scales(scales: Tensor, groups: int, transposed: bool) -> Tensor:
    """The flag, and not the strides, says how these lie in memory."""
    tokens = scales.numel() // groups
    return (
        scales.as_strided((tokens, groups), (1, tokens))
        if transposed
        else scales.view(tokens, groups)
    )


def rms_norm_per_block_quant(
    result: Tensor,
    input: Tensor,
    weight: Tensor,
    scale: Tensor,
    epsilon: float,
    scale_ub: Tensor | None,
    residual: Tensor | None,
    group_size: int,
    is_scale_transposed: bool,
    scale_ue8m0: bool = False,
) -> None:
    groups = groups_of(input.shape[-1], group_size)
    form = {"G": groups, "POWER_OF_TWO": scale_ue8m0, "Q": result.dtype}
    op = kernel("norms", "rms_norm_per_block_quant", input, **_norm(input, weight), **form)
    scales = _scales(scale, groups, is_scale_transposed)
    op.out(input, weight, epsilon, flat(scale_ub), residual, q=result, scales=scales)


# Activations


def _activate(name: str, out: Tensor, input: Tensor, *scalars: float) -> None:
    kernel("activations", name, input, H=out.shape[-1], ACT=input.dtype).out(input, *scalars, y=out)


def silu_and_mul(result: Tensor, input: Tensor) -> None:
    _activate("silu_and_mul", result, input)


def gelu_and_mul(out: Tensor, input: Tensor) -> None:
    _activate("gelu_and_mul", out, input)


def gelu_tanh_and_mul(out: Tensor, input: Tensor) -> None:
    _activate("gelu_tanh_and_mul", out, input)


def swigluoai_and_mul(out: Tensor, input: Tensor, alpha: float = 1.702, limit: float = 7.0) -> None:
    _activate("swigluoai_and_mul", out, input, alpha, limit)


def silu_and_mul_per_block_quant(
    out: Tensor,
    input: Tensor,
    scales: Tensor,
    group_size: int,
    scale_ub: Tensor | None = None,
    is_scale_transposed: bool = False,
    scale_ue8m0: bool = False,
) -> None:
    groups = groups_of(out.shape[-1], group_size)
    form = {"H": out.shape[-1], "G": groups, "POWER_OF_TWO": scale_ue8m0}
    op = kernel(
        "activations", "silu_and_mul_per_block_quant", input, **form, ACT=input.dtype, Q=out.dtype
    )
    op.out(input, flat(scale_ub), q=out, scales=_scales(scales, groups, is_scale_transposed))


# Quantisation


def _quantiser(input: Tensor, result: Tensor) -> dict[str, object]:
    return {"H": input.shape[-1], "ACT": input.dtype, "Q": result.dtype}


def static_scaled_fp8_quant(
    result: Tensor, input: Tensor, scale: Tensor, group_shape: Sequence[int] | None = None
) -> None:
    """`group_shape` is the tokens and the columns that share a scale, with -1 for all."""
    whole = max(input.numel() // input.shape[-1], 1), input.shape[-1]
    if scale.numel() == 1:
        scale = scale.reshape(1, 1)
    elif group_shape is not None:
        shape = [
            1 if each == -1 else groups_of(all_, each)
            for all_, each in zip(whole, group_shape, strict=True)
        ]
        fits = list(scale.shape) == shape or (1 in shape and scale.shape == (max(shape),))
        require(fits, f"group_shape needs scales of the shape {shape}")
        scale = scale.reshape(shape)
    require(scale.dim() == 2, "a scale with one axis needs group_shape")
    op = kernel(
        "quantisation",
        "static_scaled_fp8_quant",
        input,
        **_quantiser(input, result),
        G=scale.shape[1],
    )
    op.out(input, scale, groups_of(whole[0], scale.shape[0]), q=result)


def dynamic_scaled_fp8_quant(result: Tensor, input: Tensor, scale: Tensor) -> None:
    op = kernel("quantisation", "dynamic_scaled_fp8_quant", input, **_quantiser(input, result))
    op.out(input, q=result, scale=scale.view(1))


def dynamic_per_token_scaled_fp8_quant(
    result: Tensor, input: Tensor, scale: Tensor, scale_ub: Tensor | None = None
) -> None:
    op = kernel(
        "quantisation", "dynamic_per_token_scaled_fp8_quant", input, **_quantiser(input, result)
    )
    op.out(input, flat(scale_ub), q=result, scale=scale.view(-1))


def per_token_group_fp8_quant(
    input: Tensor,
    output_q: Tensor,
    output_s: Tensor,
    group_size: int,
    eps: float,
    fp8_min: float,
    fp8_max: float,
    scale_ue8m0: bool,
    dummy_is_scale_transposed: bool = False,
    dummy_is_tma_aligned: bool = False,
) -> None:
    form = {"G": groups_of(input.shape[-1], group_size), "POWER_OF_TWO": scale_ue8m0}
    op = kernel(
        "quantisation", "per_token_group_fp8_quant", input, **_quantiser(input, output_q), **form
    )
    op.out(input, eps, fp8_min, fp8_max, q=output_q, scales=output_s)


def per_token_group_quant_mxfp4(
    input: Tensor, output_q: Tensor, output_s: Tensor, group_size: int, eps: float
) -> None:
    sizes = {"H": input.shape[-1], "G": groups_of(input.shape[-1], group_size)}
    op = kernel("quantisation", "per_token_group_quant_mxfp4", input, **sizes, ACT=input.dtype)
    op.out(input, eps, q=output_q.view(torch.float4_e2m1fn_x2), scales=output_s)


# Rotary embeddings


def rotary_embedding(
    positions: Tensor,
    query: Tensor,
    key: Tensor | None,
    head_size: int,
    cos_sin_cache: Tensor,
    is_neox: bool,
) -> None:
    def heads_of(tensor: Tensor) -> Tensor:
        return (
            tensor
            if tensor.dim() == positions.dim() + 2
            else torch.unflatten(tensor, -1, (tensor.shape[-1] // head_size, head_size))
        )

    query, key = heads_of(query), None if key is None else heads_of(key)
    sizes = {
        "HEADS": query.shape[-2],
        "KV_HEADS": 1 if key is None else key.shape[-2],
        "D": head_size,
        "R": cos_sin_cache.shape[-1],
    }
    op = kernel(
        "rotary",
        "rotary_embedding",
        query,
        **sizes,
        NEOX=is_neox,
        ACT=query.dtype,
        ANGLE=cos_sin_cache.dtype,
    )
    op(positions, query, key, cos_sin_cache)


def fused_qk_norm_rope(
    qkv: Tensor,
    num_heads_q: int,
    num_heads_k: int,
    num_heads_v: int,
    head_dim: int,
    eps: float,
    q_weight: Tensor,
    k_weight: Tensor,
    cos_sin_cache: Tensor,
    is_neox: bool,
    position_ids: Tensor,
    forced_token_heads_per_warp: int = -1,
) -> None:
    heads = num_heads_q + num_heads_k
    qk = torch.unflatten(qkv, -1, (heads + num_heads_v, head_dim))[..., :heads, :]
    sizes = {
        "HEADS": num_heads_q,
        "KV_HEADS": num_heads_k,
        "D": head_dim,
        "R": cos_sin_cache.shape[-1],
    }
    op = kernel(
        "rotary",
        "fused_qk_norm_rope",
        qkv,
        **sizes,
        NEOX=is_neox,
        ACT=qkv.dtype,
        ANGLE=cos_sin_cache.dtype,
    )
    op(qk, eps, q_weight, k_weight, cos_sin_cache, position_ids)


# Caches


def _as_stored(cache: Tensor, kv_cache_dtype: str) -> Tensor:
    if kv_cache_dtype == "auto":
        return cache
    require(kv_cache_dtype in _CACHE_TYPES, f"Unsupported data type of kv cache: {kv_cache_dtype}")
    require(cache.element_size() == 1, f"a cache of {cache.dtype} cannot hold {kv_cache_dtype}")
    return cache.view(_CACHE_TYPES[kv_cache_dtype])


def reshape_and_cache_flash(
    key: Tensor,
    value: Tensor,
    key_cache: Tensor,
    value_cache: Tensor,
    slot_mapping: Tensor,
    kv_cache_dtype: str,
    k_scale: Tensor,
    v_scale: Tensor,
) -> None:
    keys, values = _as_stored(key_cache, kv_cache_dtype), _as_stored(value_cache, kv_cache_dtype)
    scales = [] if kv_cache_dtype == "auto" else [k_scale.reshape(-1, 1), v_scale.reshape(-1, 1)]
    sizes = {
        "HEADS": key.shape[1],
        "D": key.shape[2],
        "PAGE": keys.shape[1],
        "S": k_scale.numel() if scales else 0,
    }
    op = kernel("caches", "reshape_and_cache_flash", key, **sizes, ACT=key.dtype, CACHE=keys.dtype)
    # For a graph, an engine pads the keys and values, but not the slots.
    tokens = slot_mapping.shape[0]
    op(key[:tokens], value[:tokens], keys, values, slot_mapping, *scales)


def concat_and_cache_mla(
    kv_c: Tensor,
    k_pe: Tensor,
    kv_cache: Tensor,
    slot_mapping: Tensor,
    kv_cache_dtype: str,
    scale: Tensor,
) -> None:
    cache, is_scaled = _as_stored(kv_cache, kv_cache_dtype), kv_cache_dtype != "auto"
    sizes = {"LATENT": kv_c.shape[1], "R": k_pe.shape[1], "PAGE": cache.shape[1]}
    op = kernel(
        "caches",
        "concat_and_cache_mla",
        kv_c,
        **sizes,
        SCALED=is_scaled,
        ACT=kv_c.dtype,
        CACHE=cache.dtype,
    )
    tokens = slot_mapping.shape[0]
    op(kv_c[:tokens], k_pe[:tokens], cache, slot_mapping, flat(scale) if is_scaled else None)
