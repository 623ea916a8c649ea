"""What each op of kgen.engines computes, in PyTorch. Each takes the op's own arguments."""

import torch
from torch import Tensor
from torch.nn import functional

# Routers


def _weights(scores: Tensor, ids: Tensor, renormalize: bool, scale: float) -> Tensor:
    picked = scores.gather(1, ids.long())
    return scale * (picked / picked.sum(1, keepdim=True) if renormalize else picked)


def _report(
    outputs: tuple[Tensor, ...],
    scores: Tensor,
    ids: Tensor,
    renormalize: bool,
    scale: float,
    padding: Tensor | None,
) -> None:
    weights = _weights(scores, ids, renormalize, scale)
    if padding is not None:
        weights, ids = weights * ~padding[:, None], ids.masked_fill(padding[:, None], -1)
    outputs[0].copy_(weights)
    outputs[1].copy_(ids)
    outputs[2].copy_(
        torch.arange(ids.numel(), device=ids.device).view(ids.shape[1], ids.shape[0]).t()
    )


def _best(scores: Tensor, bias: Tensor | None, k: int) -> Tensor:
    return (scores if bias is None else scores + bias).topk(k).indices


def topk_softmax(
    w: Tensor,
    ids: Tensor,
    rows: Tensor,
    x: Tensor,
    renormalize: bool,
    bias: Tensor | None,
    padding: Tensor | None,
) -> None:
    scores = x.float().softmax(1)
    _report((w, ids, rows), scores, _best(scores, bias, w.shape[1]), renormalize, 1, padding)


def topk_sigmoid(
    w: Tensor,
    ids: Tensor,
    rows: Tensor,
    x: Tensor,
    renormalize: bool,
    bias: Tensor | None,
    scale: float,
    padding: Tensor | None,
) -> None:
    scores = x.sigmoid().float()
    _report((w, ids, rows), scores, _best(scores, bias, w.shape[1]), renormalize, scale, padding)


def topk_softplus_sqrt(
    w: Tensor,
    ids: Tensor,
    rows: Tensor,
    x: Tensor,
    renormalize: bool,
    scale: float,
    bias: Tensor | None,
    words: Tensor | None,
    table: Tensor | None,
    padding: Tensor | None,
) -> None:
    scores = functional.softplus(x.float()).sqrt()
    picks = _best(scores, bias, w.shape[1]) if table is None else table[words]
    _report((w, ids, rows), scores, picks, renormalize, scale, padding)


def _best_in_groups(merits: Tensor, groups: int, counted: int, kept: int, k: int) -> Tensor:
    each = torch.unflatten(merits, 1, (groups, -1))
    chosen = each.topk(counted).values.sum(2).topk(kept).indices
    is_kept = (chosen[:, None] == torch.arange(groups, device=each.device)[:, None]).any(
        2, keepdim=True
    )
    return each.where(is_kept, -torch.inf).flatten(1).topk(k).indices


def grouped_topk(
    x: Tensor,
    groups: int,
    kept: int,
    k: int,
    renormalize: bool,
    scale: float,
    bias: Tensor,
    scoring: int,
) -> tuple[Tensor, Tensor]:
    scores = x.sigmoid() if scoring else x
    ids = _best_in_groups(scores + bias, groups, 2, kept, k)
    return _weights(scores.float(), ids, renormalize, scale), ids.int()


def _with_shared(
    weights: Tensor, ids: Tensor, first: int, count: int, scale: float
) -> list[Tensor]:
    shared = (weights.sum(1, keepdim=True) / scale).expand(-1, count)
    more = torch.arange(first, first + count, device=ids.device).expand(len(ids), -1)
    return [torch.cat([weights, shared], 1), torch.cat([ids, more], 1).int()]


def moe_fused_gate(
    x: Tensor,
    bias: Tensor | None,
    groups: int,
    kept: int,
    k: int,
    shared: int,
    scoring: int,
    renormalize: bool,
    scale: float,
    applies: bool,
) -> list[Tensor]:
    scores = x.float().softmax(1) if scoring else x.float().sigmoid()
    merits = scores if bias is None else scores + bias
    ids = _best_in_groups(merits, groups, 2 - scoring, kept, k - shared)
    weights = _weights(scores, ids, renormalize, scale if applies and renormalize else 1)
    return _with_shared(weights, ids, x.shape[1], shared, scale)


def hash_topk(
    x: Tensor, words: Tensor, table: Tensor, w: Tensor, ids: Tensor, scale: float
) -> None:
    weights = _weights(functional.softplus(x.float()).sqrt(), table[words], True, 1)
    both = _with_shared(weights, table[words], x.shape[1], w.shape[1] - table.shape[1], scale)
    w.copy_(both[0])
    ids.copy_(both[1])


def inkling_gate_topk_renorm(
    x: Tensor, k: int, shared: int, scale: float, learned: Tensor, bias: Tensor
) -> tuple[Tensor, Tensor, Tensor, None]:
    ids = _best(x[:, :-shared].sigmoid(), bias, k)
    w = (
        _weights(
            x.sigmoid(),
            torch.cat(
                [ids, torch.arange(len(bias), x.shape[1], device=x.device).expand(len(x), -1)], 1
            ),
            True,
            scale,
        )
        * learned
    )
    return w[:, :k], ids.int(), w[:, k:], None


# Dispatch


def _align(
    bins: Tensor, count: int, block: int, order: Tensor, experts: Tensor, total: Tensor, first: int
) -> None:
    """Picks in no bin go to one more, and from there to a spare place."""
    bins = bins.flatten().long()
    bins, picks = bins.where(bins >= 0, count).sort(stable=True)
    sizes = bins.new_zeros(count + 1).index_add(0, bins, torch.ones_like(bins))
    padded = (sizes + block - 1) // block * block
    place = (
        torch.arange(len(bins), device=bins.device)
        + ((padded - sizes).cumsum(0) - (padded - sizes))[bins]
    )
    place = place.where(bins < count, len(experts) * block)
    spare = bins.new_full([len(experts) * block + 1], len(bins))
    order.copy_(spare.scatter(0, place, picks)[: len(order)])
    owners = functional.pad(experts.long(), (0, 1))
    experts.copy_(owners.scatter(0, place // block, bins + first)[:-1])
    total.copy_(padded[:-1].sum())


def moe_align_block_size(
    ids: Tensor,
    count: int,
    block: int,
    order: Tensor,
    experts: Tensor,
    total: Tensor,
    local: Tensor | None,
) -> None:
    experts.zero_()
    _align(ids if local is None else local[ids], count, block, order, experts, total, 0)


def sglang_moe_align_block_size(
    ids: Tensor, count: int, block: int, order: Tensor, experts: Tensor, total: Tensor, *_: object
) -> None:
    _align(ids + 1, count, block, order, experts, total, -1)


def moe_sum(x: Tensor, y: Tensor, ids: Tensor | None, local: Tensor | None) -> None:
    if ids is not None and local is not None:
        x = x * ((ids >= 0) & (local[ids] >= 0))[..., None]
    y.copy_(x.float().sum(1))


def moe_gather(y: Tensor, rows: Tensor, w: Tensor, places: Tensor, _: int) -> None:
    places = places.view(w.shape)
    y.copy_(((w * (places >= 0))[..., None] * rows[places]).sum(1))


def scatter_tokens_to_experts(x: Tensor, places: Tensor, rows: Tensor) -> None:
    rows[places.view(len(x), -1)] = x[:, None]


def apply_shuffle_mul_sum(rows: Tensor, y: Tensor, places: Tensor, scale: float, w: Tensor) -> None:
    moe_gather(y, rows, w * scale, places, 0)


# mHC


def _mixes(residual: Tensor, fn: Tensor, eps: float) -> Tensor:
    return _normalised(residual.flatten(1), eps) @ fn.t()


def _split(
    m: Tensor, scale: Tensor, base: Tensor, n: int, rounds: int, eps: float
) -> tuple[Tensor, ...]:
    z = m * torch.cat([scale[0].expand(n), scale[1].expand(n), scale[2].expand(n * n)]) + base
    comb = torch.unflatten(z[:, 2 * n :], 1, (n, n)).softmax(2) + eps
    for step in range(2 * rounds - 1):
        comb = comb / (comb.sum(1 + step % 2, keepdim=True) + eps)
    return z[:, :n].sigmoid(), z[:, n : 2 * n].sigmoid(), comb


def mhc_pre(
    residual: Tensor,
    fn: Tensor,
    scale: Tensor,
    base: Tensor,
    rms_eps: float,
    pre_eps: float,
    eps: float,
    gain: float,
    rounds: int,
) -> tuple[Tensor, ...]:
    pre, post, comb = _split(
        _mixes(residual, fn, rms_eps), scale, base, residual.shape[1], rounds, eps
    )
    return (
        gain * post[..., None],
        comb,
        ((pre + pre_eps)[..., None] * residual).sum(1).to(residual.dtype),
    )


def mhc_post(x: Tensor, residual: Tensor, post: Tensor, comb: Tensor) -> Tensor:
    return (post * x[:, None] + (comb[..., None] * residual[:, :, None]).sum(1)).to(x.dtype)


def mhc_fused_post_pre(
    x: Tensor, residual: Tensor, post: Tensor, comb: Tensor, *rest: Tensor
) -> tuple[Tensor, ...]:
    mixed = mhc_post(x, residual, post, comb)
    return mixed, *mhc_pre(mixed, *rest)


def hc_head_fused(
    residual: Tensor, fn: Tensor, scale: Tensor, base: Tensor, y: Tensor, rms_eps: float, eps: float
) -> None:
    y.copy_(
        (
            ((_mixes(residual, fn, rms_eps) * scale + base).sigmoid() + eps)[..., None] * residual
        ).sum(1)
    )


def hc_split_sinkhorn(
    m: Tensor,
    scale: Tensor,
    base: Tensor,
    pre: Tensor,
    post: Tensor,
    comb: Tensor,
    n: int,
    rounds: int,
    eps: float,
) -> None:
    parts = _split(m, scale, base, n, rounds, eps)
    pre.copy_(parts[0] + eps)
    post.copy_(2 * parts[1])
    comb.copy_(parts[2])


# Norms, activations and quantisers


def _normalised(x: Tensor, eps: float) -> Tensor:
    return functional.rms_norm(x.float(), x.shape[-1:], eps=eps)


def _store(q: Tensor, values: Tensor) -> None:
    if q.dtype == torch.int8:
        q.copy_(values.round().view(q.shape))
    else:
        q.copy_(values.clamp(-torch.finfo(q.dtype).max, torch.finfo(q.dtype).max).view(q.shape))


def _quantise(
    q: Tensor, scales: Tensor, x: Tensor, cap: Tensor | None = None, power_of_two: bool = False
) -> None:
    groups = torch.unflatten(x.float(), 1, (scales.shape[1], -1))
    most = 127 if q.dtype == torch.int8 else torch.finfo(q.dtype).max
    peaks = groups.abs().amax(2)
    scale = ((peaks if cap is None else peaks.minimum(cap)) / most).clamp(min=1 / (512 * most))
    scale = scale.log2().ceil().exp2() if power_of_two else scale
    scales.copy_(scale)
    _store(q, groups / scale[..., None])


def rms_norm(y: Tensor, x: Tensor, gain: Tensor | None, eps: float) -> None:
    y.copy_(_normalised(x, eps).to(y.dtype) * (1 if gain is None else gain))


def fused_add_rms_norm(x: Tensor, residual: Tensor, gain: Tensor | None, eps: float) -> None:
    total = x.float() + residual
    residual.copy_(total)
    rms_norm(x, total, gain, eps)


def rms_norm_per_block_quant(
    q: Tensor,
    x: Tensor,
    gain: Tensor,
    scales: Tensor,
    eps: float,
    cap: Tensor | None,
    residual: Tensor | None,
    *form: object,
) -> None:
    total = x if residual is None else residual.add_(x)
    _quantise(q, scales, _normalised(total, eps) * gain, cap, power_of_two=form[2:] == (True,))


rms_norm_dynamic_per_token_quant = rms_norm_per_block_quant


def silu_and_mul(y: Tensor, x: Tensor) -> None:
    gate, up = x.chunk(2, -1)
    y.copy_(functional.silu(gate) * up)


def gelu_and_mul(y: Tensor, x: Tensor, form: str = "none") -> None:
    gate, up = x.chunk(2, -1)
    y.copy_(functional.gelu(gate, approximate=form) * up)


def gelu_tanh_and_mul(y: Tensor, x: Tensor) -> None:
    gelu_and_mul(y, x, "tanh")


def swigluoai_and_mul(y: Tensor, x: Tensor, alpha: float, limit: float) -> None:
    gate, up = torch.unflatten(x.float(), -1, (-1, 2)).clamp(max=limit).unbind(-1)
    y.copy_(functional.silu(alpha * gate) / alpha * (1 + up.clamp(min=-limit)))


def silu_and_mul_per_block_quant(q: Tensor, x: Tensor, scales: Tensor, *_: object) -> None:
    gate, up = x.chunk(2, -1)
    _quantise(q, scales, functional.silu(gate) * up)


def static_scaled_fp8_quant(q: Tensor, x: Tensor, scale: Tensor) -> None:
    rows, columns = scale.shape
    _store(q, x.view(rows, -1, columns, x.shape[1] // columns) * (1 / scale)[:, None, :, None])


def dynamic_scaled_fp8_quant(q: Tensor, x: Tensor, scale: Tensor) -> None:
    scale.copy_(x.abs().max().float() / torch.finfo(q.dtype).max)
    _store(q, x * (1 / scale))


def dynamic_per_token_scaled_fp8_quant(
    q: Tensor, x: Tensor, scales: Tensor, cap: Tensor | None
) -> None:
    _quantise(q, scales, x, cap)


def per_token_group_fp8_quant(x: Tensor, q: Tensor, scales: Tensor, *form: object) -> None:
    _quantise(q, scales, x, power_of_two=bool(form[4]))


def per_token_group_quant_mxfp4(
    x: Tensor, q: Tensor, scales: Tensor, size: int, eps: float
) -> None:
    groups = torch.unflatten(x.float(), 1, (-1, size))
    scales.copy_((groups.abs().amax(2) / 6).clamp(min=eps).log2().ceil().exp2())
    values = (groups / scales[..., None]).flatten(1)
    # The codes count the steps from 0, which are 1/2 up to 2, then 1 up to 4, and then 2.
    a = values.abs()
    steps = torch.where(a < 2, 2 * a, torch.where(a < 4, a + 2, a / 2 + 4)).round()
    codes = (steps + 8 * values.signbit()).to(torch.uint8)
    q.copy_(codes[:, ::2] + 16 * codes[:, 1::2])


# Rotary embeddings


def _turn(heads: Tensor, angles: Tensor, is_neox: bool) -> None:
    c, s = angles.float()[:, None].chunk(2, -1)
    part, axis = heads[..., : angles.shape[1]], -2 if is_neox else -1
    a, b = torch.unflatten(part, -1, (2, -1) if is_neox else (-1, 2)).unbind(axis)
    part.copy_(torch.stack([a * c - b * s, a * s + b * c], axis).flatten(-2))


def rotary_embedding(
    positions: Tensor, q: Tensor, k: Tensor | None, size: int, angles: Tensor, is_neox: bool
) -> None:
    for each in [q] if k is None else [q, k]:
        _turn(torch.unflatten(each, 1, (-1, size)), angles[positions], is_neox)


def fused_qk_norm_rope(
    qkv: Tensor,
    q: int,
    k: int,
    v: int,
    size: int,
    eps: float,
    q_gain: Tensor,
    k_gain: Tensor,
    angles: Tensor,
    is_neox: bool,
    positions: Tensor,
) -> None:
    heads = torch.unflatten(qkv, 1, (q + k + v, size))
    for part, gain in ((heads[:, :q], q_gain), (heads[:, q : q + k], k_gain)):
        part.copy_(_normalised(part, eps) * gain)
        _turn(part, angles[positions], is_neox)


# Caches, state and sampling


def _cache(cache: Tensor, slots: Tensor, values: Tensor, form: str, scale: Tensor) -> None:
    if form != "auto":
        values = (values.float() / scale).clamp(-448, 448).to(torch.float8_e4m3fn).view(cache.dtype)
    cache[slots // cache.shape[1], slots % cache.shape[1]] = values


def reshape_and_cache_flash(
    k: Tensor,
    v: Tensor,
    keys: Tensor,
    values: Tensor,
    slots: Tensor,
    form: str,
    k_scale: Tensor,
    v_scale: Tensor,
) -> None:
    _cache(keys, slots, k, form, k_scale)
    _cache(values, slots, v, form, v_scale)


def concat_and_cache_mla(
    latent: Tensor, turned: Tensor, cache: Tensor, slots: Tensor, form: str, scale: Tensor
) -> None:
    _cache(cache, slots, torch.cat([latent, turned], 1), form, scale)


def store_cache(k: Tensor, v: Tensor, keys: Tensor, values: Tensor, slots: Tensor) -> None:
    keys[slots], values[slots] = k, v


def causal_conv1d_update(
    x: Tensor,
    state: Tensor,
    taps: Tensor,
    bias: Tensor,
    silu: bool,
    seen: Tensor | None,
    slots: Tensor,
    _: int,
) -> None:
    old, length = state[slots], state.shape[2]
    if seen is not None:
        old = old.gather(2, ((seen[:, None, None] + torch.arange(length)) % length).expand_as(old))
    window = torch.cat([old, x], 2)
    new = window[..., -length:]
    if seen is not None:
        new = new.gather(
            2, ((torch.arange(length) - seen[:, None, None] - x.shape[2]) % length).expand_as(old)
        )
    state[slots] = new
    spans = window.float().unfold(2, taps.shape[1], 1)[:, :, -x.shape[2] :]
    y = (spans * taps[:, None]).sum(3) + bias[:, None]
    x.copy_(functional.silu(y) if silu else y)


def _keep(y: Tensor, probs: Tensor, ordered: Tensor, last: Tensor) -> None:
    kept = probs * (probs >= ordered.gather(1, last.long()[:, None]))
    y.copy_(kept / kept.sum(1, keepdim=True))


def top_k_renorm_probs(probs: Tensor, y: Tensor, own: Tensor | None, k: int) -> None:
    counts = torch.full([len(probs)], k) if own is None else own
    _keep(y, probs, probs.sort(descending=True).values, counts - 1)


def top_p_renorm_probs(probs: Tensor, y: Tensor, own: Tensor | None, p: float) -> None:
    ordered = probs.sort(descending=True).values
    _keep(y, probs, ordered, (ordered.cumsum(1) < (p if own is None else own[:, None])).sum(1))
