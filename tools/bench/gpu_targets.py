"""What the CUDA benchmark times, and its goals on an H200, in microseconds a call in a model."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Case:
    spec: str
    tokens: tuple[int, ...]
    target: dict[int, float] = field(default_factory=dict)


def _held(spec: str, goals: list[float]) -> Case:
    target = dict(zip((1, 64, 512, 4096, 8192, 65536), goals, strict=False))
    return Case(spec, tuple(target), target)


STREAMING = ["rmsnorm", "add_rmsnorm", "clamped_swiglu", "expert_sum", "head_rmsnorm"]
CASES = {
    "inkling_gate": _held("inkling_gate", [1.5, 1.6, 1.8, 3.5, 4.9, 24]),
    "deepseek_v3_gate": _held("deepseek_v3_gate", [1.65, 1.75, 2.0, 3.9, 6.0, 34]),
    "telechat4_mhc_pre": _held("telechat4_mhc", [3.68, 5.59, 12, 56, 100]),
    "telechat4_mhc_post": _held("telechat4_mhc", [1.0, 1.7, 10.2, 63.8, 126]),
    "telechat4_mhc_post_pre": _held("telechat4_mhc", [4.14, 5.73, 21, 112, 215]),
    "inkling_gate_fused": Case("inkling_gate", (1, 8, 16, 32, 64, 128, 256, 512, 4096)),
    **{name: Case(name, (1, 512, 8192)) for name in [*STREAMING, "fp8_group_quant", "rotary"]},
    "kimi_k3_gate": Case("kimi_k3_gate", (1, 512, 8192)),
    "low_rank_gate": Case("low_rank_gate", (1, 8, 64, 128, 256, 512, 8192)),
}
