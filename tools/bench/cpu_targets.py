"""The CPU's speed targets, and how a result is judged by them."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Target:
    """The time of `rival` over kgen's on one thread must be at least `ratio`."""

    kernel: str
    tokens: int
    rival: str
    ratio: float


PRE, POST = "telechat4_mhc_pre", "telechat4_mhc_post"
STREAMING = ["add_rmsnorm", "clamped_swiglu", "expert_sum", "head_rmsnorm", "fp8_group_quant"]
TARGETS = [
    Target("inkling_gate", 4096, "eager", 25),
    Target("inkling_gate", 4096, "ref", 4),
    Target(PRE, 1, "compiled", 4),
    Target(PRE, 512, "compiled", 3),
    Target(PRE, 512, "floor", 1 / 1.5),
    Target(POST, 1, "compiled", 4),
    Target(POST, 512, "copy", 0.8),
    *(Target(kernel, 8192, "copy", 0.6) for kernel in STREAMING),
    *(Target("kimi_k3_gate", tokens, "compiled", 1) for tokens in (1, 8192)),
    *(Target("low_rank_gate", tokens, "compiled", 1) for tokens in (1, 512)),
]
UNTARGETED = [
    ("inkling_gate", 1),
    ("deepseek_v3_gate", 4096),
    ("telechat4_mhc_post_pre", 1),
    ("telechat4_mhc_post_pre", 512),
    ("rmsnorm", 8192),
    ("rotary", 8192),
]
CASES = sorted({(target.kernel, target.tokens) for target in TARGETS} | set(UNTARGETED))

# Two threads should give this where memory allows, and never lose at one token. Below a few
# percent, a loss cannot be told from noise.
TWO_THREAD_SPEEDUP = 1.8
NO_LOSS = 0.97
COMPUTE_BOUND = {"inkling_gate", "deepseek_v3_gate", "kimi_k3_gate", PRE, "low_rank_gate"}


def judge(result: dict[str, Any]) -> list[dict[str, Any]]:
    """Each target of this kernel and token count that the result has the figures for."""
    times, kernel, tokens = result["microseconds"], result["kernel"], result["tokens"]
    verdicts = [
        (f"{target.rival} / cpu", times[target.rival] / times["cpu"], target.ratio)
        for target in TARGETS
        if (target.kernel, target.tokens) == (kernel, tokens) and target.rival in times
    ]
    scaling = result["microseconds_by_threads"]
    if "2" in scaling and (tokens == 1 or kernel in COMPUTE_BOUND):
        wanted = NO_LOSS if tokens == 1 else TWO_THREAD_SPEEDUP
        verdicts.append(("1 thread / 2 threads", scaling["1"] / scaling["2"], wanted))
    return [
        {"what": what, "ratio": ratio, "target": wanted, "met": ratio >= wanted}
        for what, ratio, wanted in verdicts
    ]
