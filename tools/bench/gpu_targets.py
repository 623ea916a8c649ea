"""What the CUDA benchmark times, and the figures that it is held to on an H200, in microseconds."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Case:
    spec: str
    tokens: tuple[int, ...]
    target: dict[int, float] = field(default_factory=dict)
    rival: str = ""  # "compiled" or "cublas": timed in the same run.


def _held(spec: str, tokens: tuple[int, ...], goal: list[float]) -> Case:
    """A goal of 0 stands for none."""
    return Case(spec, tokens, {t: time for t, time in zip(tokens, goal, strict=True) if time})


MIXER_TOKENS = (1, 8, 64, 512, 4096, 8192)
STREAMING = ["rmsnorm", "add_rmsnorm", "clamped_swiglu", "expert_sum", "head_rmsnorm"]
CASES = {
    "inkling_gate": _held("inkling_gate", (*MIXER_TOKENS, 65536), [1.7, 0, 1.8, 2, 4.3, 6.2, 31]),
    "deepseek_v3_gate": _held("deepseek_v3_gate", (1, 64, 4096, 65536), [2.4, 2.5, 6.0, 45]),
    "telechat4_mhc_pre": _held("telechat4_mhc", MIXER_TOKENS, [5.5, 0, 7, 14, 60, 115]),
    "telechat4_mhc_post": _held(
        "telechat4_mhc", MIXER_TOKENS, [1.14, 1.39, 2.05, 10.3, 64.8, 125.3]
    ),
    "telechat4_mhc_post_pre": _held("telechat4_mhc", MIXER_TOKENS, [6, 0, 8.5, 21, 104, 200]),
    "inkling_gate_fused": Case("inkling_gate", (1, 8, 16, 32, 64, 128, 256, 512), rival="cublas"),
    **{name: Case(name, (1, 512, 8192)) for name in [*STREAMING, "fp8_group_quant", "rotary"]},
    "kimi_k3_gate": Case("kimi_k3_gate", (1, 512, 8192), rival="compiled"),
    "low_rank_gate": Case("low_rank_gate", (1, 8, 64, 512, 8192), rival="compiled"),
}
