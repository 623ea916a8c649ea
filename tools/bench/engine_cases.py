"""Arguments for each op of kgen.engines. The first of an op's calls is the one that is timed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import engine_formulas
import torch
from torch import Tensor

BF16, F32, I32, FP8 = torch.bfloat16, torch.float32, torch.int32, torch.float8_e4m3fn
Call = tuple[Any, ...]


def normal(*shape: int, dtype: torch.dtype = BF16) -> Tensor:
    return torch.randn(shape).to(dtype)


def floats(*shape: int) -> Tensor:
    return torch.randn(shape)


def blank(*shape: int, dtype: torch.dtype = F32) -> Tensor:
    return torch.zeros(shape, dtype=dtype)


def below(end: int, *shape: int, dtype: torch.dtype = I32) -> Tensor:
    return torch.randint(end, shape, dtype=dtype)


@dataclass
class Sizes:
    """Each method gives the calls of the op that has its name."""

    t: int
    h: int = 4096
    experts: int = 256
    vocabulary: int = 151936

    def _picks(self, k: int = 8, ids: torch.dtype = I32) -> Call:
        logits = floats(self.t, self.experts)
        return blank(self.t, k), blank(self.t, k, dtype=ids), blank(self.t, k, dtype=I32), logits

    def _bias(self) -> Tensor:
        return floats(self.experts) / 8

    def _padding(self) -> Tensor:
        return below(3, self.t) == 0

    def topk_softmax(self) -> list[Call]:
        return [
            (*self._picks(), True, None, None),
            (*self._picks(3, torch.int64), False, self._bias(), self._padding()),
        ]

    def topk_sigmoid(self) -> list[Call]:
        return [
            (*self._picks(), True, self._bias(), 2.5, None),
            (*self._picks(), False, None, 1.5, self._padding()),
        ]

    def topk_softplus_sqrt(self) -> list[Call]:
        hashed = below(50, self.t), below(self.experts, 50, 6)
        return [
            (*self._picks(6), True, 1.5, self._bias(), None, None, None),
            (*self._picks(6), True, 1.5, None, *hashed, self._padding()),
        ]

    def grouped_topk(self) -> list[Call]:
        x = floats(self.t, self.experts)
        return [
            (x, 8, 4, 8, True, 2.5, self._bias(), 1),
            (x.softmax(1), 1, 1, 3, False, 1.0, self._bias(), 0),
        ]

    def moe_fused_gate(self) -> list[Call]:
        x = floats(self.t, self.experts)
        return [
            (x, self._bias(), 8, 4, 8, 0, 0, True, 2.5, True),
            (x, None, 4, 2, 5, 2, 1, True, 2.5, False),
        ]

    def hash_topk(self) -> list[Call]:
        given = floats(self.t, self.experts), below(50, self.t).long(), below(self.experts, 50, 6)
        return [(*given, blank(self.t, k), blank(self.t, k, dtype=I32), 1.5) for k in (6, 7)]

    def inkling_gate_topk_renorm(self) -> list[Call]:
        return [(floats(self.t, self.experts + 2), 6, 2, 8.0, floats(1), self._bias())]

    def _aligned(self, count: int) -> Call:
        blocks = self.t * 8 // 16 + count + 1
        return (
            count,
            16,
            below(9, 16 * blocks),
            below(9, blocks),
            blank(1, dtype=I32),
        )

    def _local(self) -> Tensor:
        return (torch.arange(self.experts, dtype=I32) - self.experts // 2).clamp(min=-1)

    def moe_align_block_size(self) -> list[Call]:
        ids = below(self.experts, self.t, 8)
        return [(ids, *self._aligned(self.experts), local) for local in (None, self._local())]

    def sglang_moe_align_block_size(self) -> list[Call]:
        bins = self.experts + 1
        return [
            (below(bins, self.t, 8) - 1, *self._aligned(bins), blank(bins + 1, dtype=I32), True)
        ]

    def moe_sum(self) -> list[Call]:
        given = normal(self.t, 8, self.h), normal(self.t, self.h)
        return [(*given, None, None), (*given, below(self.experts, self.t, 8) - 1, self._local())]

    def _places(self) -> Tensor:
        return torch.randperm(8 * self.t, dtype=I32)

    def moe_gather(self) -> list[Call]:
        return [
            (
                normal(self.t, self.h),
                normal(8 * self.t, self.h),
                floats(self.t, 8),
                self._places() - 1,
                0,
            )
        ]

    def scatter_tokens_to_experts(self) -> list[Call]:
        return [(normal(self.t, self.h), self._places(), normal(8 * self.t, self.h))]

    def apply_shuffle_mul_sum(self) -> list[Call]:
        return [
            (
                normal(8 * self.t, self.h),
                normal(self.t, self.h),
                self._places(),
                2.5,
                floats(self.t, 8),
            )
        ]

    def _projection(self) -> Call:
        return (
            floats(24, 4 * self.h) / self.h**0.5,
            floats(3) / 2,
            floats(24),
            1e-6,
            1e-3,
            1e-6,
            1.5,
            20,
        )

    def mhc_pre(self) -> list[Call]:
        return [(normal(self.t, 4, self.h), *self._projection())]

    def mhc_post(self) -> list[Call]:
        return [
            (
                normal(self.t, self.h),
                normal(self.t, 4, self.h),
                floats(self.t, 4, 1),
                floats(self.t, 4, 4),
            )
        ]

    def mhc_fused_post_pre(self) -> list[Call]:
        return [(*self.mhc_post()[0], *self._projection())]

    def hc_head_fused(self) -> list[Call]:
        fn = floats(4, 4 * self.h) / self.h**0.5
        return [
            (
                normal(self.t, 4, self.h),
                fn,
                floats(1),
                floats(4),
                normal(self.t, self.h),
                1e-6,
                1e-3,
            )
        ]

    def hc_split_sinkhorn(self) -> list[Call]:
        outputs = blank(self.t, 4), blank(self.t, 4), blank(self.t, 4, 4)
        return [(floats(self.t, 24), floats(3), floats(24), *outputs, 4, 20, 1e-6)]

    def _rows(self, widths: int = 1, dtype: torch.dtype = BF16) -> Call:
        """An output, and an input that is so many times as wide."""
        return blank(self.t, self.h, dtype=dtype), normal(self.t, widths * self.h)

    def rms_norm(self) -> list[Call]:
        heads = normal(self.t, 5, 24)[:, 1:4]
        return [(*self._rows(), normal(self.h), 1e-6), (normal(self.t, 3, 24), heads, None, 1e-6)]

    def fused_add_rms_norm(self) -> list[Call]:
        return [(normal(self.t, self.h), normal(self.t, self.h), normal(self.h), 1e-6)]

    def rms_norm_dynamic_per_token_quant(self) -> list[Call]:
        rest = normal(self.h), blank(self.t, 1), 1e-6
        return [
            (*self._rows(1, FP8), *rest, None, None),
            (*self._rows(1, FP8), *rest, torch.tensor(2.0), normal(self.t, self.h)),
            (*self._rows(1, torch.int8), *rest, None, None),
        ]

    def _scales(self, size: int = 128, *, transposed: bool = False) -> Tensor:
        return blank(self.h // size, self.t).t() if transposed else blank(self.t, self.h // size)

    def rms_norm_per_block_quant(self) -> list[Call]:
        return [
            (
                *self._rows(1, FP8),
                normal(self.h),
                self._scales(transposed=other),
                1e-6,
                None,
                normal(self.t, self.h),
                128,
                other,
                other,
            )
            for other in (False, True)
        ]

    def silu_and_mul(self) -> list[Call]:
        return [self._rows(2)]

    gelu_and_mul = gelu_tanh_and_mul = silu_and_mul

    def swigluoai_and_mul(self) -> list[Call]:
        return [(*self._rows(2), 1.702, 1.5)]

    def silu_and_mul_per_block_quant(self) -> list[Call]:
        return [
            (*self._rows(2, FP8), self._scales(), 128),
            (*self._rows(2, torch.int8), self._scales(transposed=True), 128, None, True),
        ]

    def static_scaled_fp8_quant(self) -> list[Call]:
        return [(*self._rows(1, FP8), torch.rand(shape) + 0.01) for shape in ((1, 1), (self.t, 2))]

    def dynamic_scaled_fp8_quant(self) -> list[Call]:
        return [(*self._rows(1, dtype), blank(1)) for dtype in (FP8, torch.float8_e5m2)]

    def dynamic_per_token_scaled_fp8_quant(self) -> list[Call]:
        return [(*self._rows(1, FP8), blank(self.t, 1), cap) for cap in (None, torch.tensor([2.0]))]

    def per_token_group_fp8_quant(self) -> list[Call]:
        return [
            (
                *self._rows(1, FP8)[::-1],
                self._scales(transposed=other),
                128,
                1e-10,
                -448.0,
                448.0,
                other,
            )
            for other in (False, True)
        ]

    def per_token_group_quant_mxfp4(self) -> list[Call]:
        return [
            (
                normal(self.t, self.h),
                blank(self.t, self.h // 2, dtype=torch.uint8),
                self._scales(32),
                32,
                1e-10,
            )
        ]

    def rotary_embedding(self) -> list[Call]:
        positions, qkv = below(99, self.t).long(), normal(self.t, self.h + 256)
        q, k = qkv[:, : self.h], qkv[:, self.h : -128]
        return [
            (positions, q, k, 128, normal(99, 128), True),
            (positions, q, None, 128, normal(99, 32), False),
        ]

    def fused_qk_norm_rope(self) -> list[Call]:
        heads = self.h // 128
        given = normal(self.t, 128 * (heads + 4)), heads, 2, 2, 128, 1e-6, normal(128), normal(128)
        return [
            (*given, normal(99, turned), turned == 128, below(99, self.t).long())
            for turned in (128, 32)
        ]

    def _slots(self) -> Tensor:
        return torch.randperm(self.t + 3)[: self.t]

    def _pages(self, form: str, *entry: int) -> Tensor:
        return blank(self.t // 16 + 2, 16, *entry, dtype=BF16 if form == "auto" else torch.uint8)

    def reshape_and_cache_flash(self) -> list[Call]:
        k, v = normal(self.t, 2, 8, 128).unbind(1)
        scales = torch.tensor(0.3), torch.tensor(0.001)
        return [
            (
                k,
                v,
                self._pages(form, 8, 128),
                self._pages(form, 8, 128),
                self._slots(),
                form,
                *scales,
            )
            for form in ("auto", "fp8")
        ]

    def concat_and_cache_mla(self) -> list[Call]:
        return [
            (
                normal(self.t, 512),
                normal(self.t, 64),
                self._pages(form, 576),
                self._slots(),
                form,
                torch.tensor(0.3),
            )
            for form in ("auto", "fp8")
        ]

    def store_cache(self) -> list[Call]:
        return [(*(normal(self.t + more, 1024) for more in (0, 0, 3, 3)), self._slots())]

    def causal_conv1d_update(self) -> list[Call]:
        return [
            (
                normal(self.t, self.h, steps),
                normal(self.t + 3, self.h, length),
                normal(self.h, 4),
                normal(self.h),
                steps == 1,
                seen,
                self._slots().int(),
                -1,
            )
            for steps, length, seen in ((1, 3, None), (3, 5, None), (2, 5, below(20, self.t)))
        ]

    def _distributions(self) -> Call:
        return (3 * floats(self.t, self.vocabulary)).softmax(1), blank(self.t, self.vocabulary)

    def top_k_renorm_probs(self) -> list[Call]:
        return [(*self._distributions(), own, 50) for own in (None, below(99, self.t) + 1)]

    def top_p_renorm_probs(self) -> list[Call]:
        return [(*self._distributions(), own, 0.9) for own in (None, torch.rand(self.t) * 0.9)]


NAMES = [name for name in vars(Sizes) if callable(getattr(Sizes, name)) and name[0] != "_"]


def op_named(name: str) -> Callable[..., Any]:
    from kgen.engines import sglang, vllm

    return getattr(vllm, name, None) or getattr(sglang, name.removeprefix("sglang_"))


def formula_named(name: str) -> Callable[..., Any]:
    return getattr(engine_formulas, name)


def copy_of(call: Call) -> Call:
    """With the same strides."""

    def copied(tensor: Tensor) -> Tensor:
        return tensor.new_empty_strided(tensor.shape, tensor.stride()).copy_(tensor)

    return tuple(copied(each) if isinstance(each, Tensor) else each for each in call)
