"""The goals for Battlemage's counts, and how the counts compare with them."""

from dataclasses import dataclass
from typing import Any

from tables import table


@dataclass(frozen=True)
class Target:
    spec: str
    kernel: str
    tokens: int
    instructions: int  # For one token.
    dram: float  # Over the least bytes.


PRE = Target("telechat4_mhc", "telechat4_mhc_pre", 2048, 9000, 1.2)
POST = Target("telechat4_mhc", "telechat4_mhc_post", 512, 8400, 1.05)
TARGETS = [Target("inkling_gate", "inkling_gate", 4096, 650, 1.1), POST, PRE]
# It should take fewer instructions than post and pre are counted to take together.
FUSED = Target("telechat4_mhc", "telechat4_mhc_post_pre", 2048, 0, 1.2)


def target_table(calls: dict[Target, dict[str, Any]]) -> str:
    counts = {target: call["instructions"] / call["tokens"] for target, call in calls.items()}
    limits = {target: target.instructions for target in calls}
    limits[FUSED] = round(counts[POST] + counts[PRE])

    def cells(figure: float, limit: float, digits: int) -> list[str]:
        return [f"{figure:.{digits}f}", f"{limit:g}" + ", **missed**" * (figure > limit)]

    rows = [
        [
            f"`{target.kernel}`",
            str(target.tokens),
            *cells(counts[target], limits[target], 0),
            *cells(call["dram_bytes"] / call["least_bytes"], target.dram, 2),
        ]
        for target, call in calls.items()
    ]
    header = ["kernel", "T", "instructions a token", "target", "DRAM over least bytes", "target"]
    return table(header, rows)
