"""A drop-in for SGLang's `inkling_gate_topk_renorm`, on XPU, CUDA and CPU."""

from importlib.util import find_spec

import torch

_library = find_spec(f"{__name__}._ops")
if _library is None:
    raise ImportError("kgen_inkling's ops are not built: install the package with pip")
torch.ops.load_library(_library.origin)

_TYPES = {torch.float32: "f32", torch.bfloat16: "bf16", torch.float16: "f16"}


def _op_name(logits: torch.Tensor, k: int, n_shared_experts: int) -> str:
    routed = int(logits.shape[-1]) - n_shared_experts
    return f"inkling_{routed}_{n_shared_experts}_{k}_{_TYPES.get(logits.dtype)}_gate"


def supports(logits: torch.Tensor, k: int, n_shared_experts: int) -> bool:
    """Whether there is a kernel for this shape, type and device. If not, keep your own path."""
    variant = getattr(torch.ops.kgen, _op_name(logits, k, n_shared_experts) + "_variant", None)
    return variant is not None and variant(logits.device) != ""


def inkling_gate_topk_renorm(
    logits: torch.Tensor,
    k: int,
    n_shared_experts: int,
    route_scale: float,
    global_scale: torch.Tensor,
    bias: torch.Tensor,
    *,
    return_packed_topk: bool = False,
) -> tuple[torch.Tensor | None, torch.Tensor | None, torch.Tensor, torch.Tensor | None]:
    """Returns (weights, ids, shared, None), or (None, None, shared, packed) in packed mode.

    `logits` is [T, routed + shared], and its rows may be padded. `weights` and `shared` have its
    type; `ids` and `packed` are int32. Keep `bias` and `global_scale` in float32 to save a copy.
    """
    name = _op_name(logits, k, n_shared_experts)
    if not hasattr(torch.ops.kgen, name):
        raise NotImplementedError(
            f"no kernel was built for {logits.dtype} logits of shape {tuple(logits.shape)} with "
            f"{k=} and {n_shared_experts=}: pass that shape to generate.py and install again"
        )
    inputs = logits, bias.float().reshape(-1), global_scale.float().reshape(1), float(route_scale)
    if return_packed_topk:
        packed, shared = getattr(torch.ops.kgen, name + "_packed")(*inputs)
        return None, None, shared, packed
    weights, ids, shared = getattr(torch.ops.kgen, name)(*inputs)
    return weights, ids, shared, None
