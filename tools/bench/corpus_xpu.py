"""What the corpus moves and spills as Battlemage machine code, by the executor. No GPU is used."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from corpus import Kernel, kernels
from tables import table
from xpu import calls_of

# Three times the cache, so that it hides little.
CALL_BYTES = 54_000_000
MOST_TOKENS = 4096
TARGET = 1.2


@dataclass
class Counts:
    kernel: Kernel
    traffic: float  # Over the least.
    spills_on: set[str]


def counts_of(kgen: Path, kernel: Kernel) -> Counts:
    command = [
        str(kgen),
        "explain",
        str(kernel.spec),
        "-k",
        kernel.name,
        "-t",
        "xpu,cuda",
        "--json",
    ]
    variants = json.loads(subprocess.check_output(command))
    tokens = min(CALL_BYTES // variants[0]["least_bytes_per_token"], MOST_TOKENS)
    call = calls_of(kgen, kernel.spec, [tokens], "-k", kernel.name)[0]
    spills_on = {
        variant["target"]
        for variant in variants
        for plan in variant["plans"]
        for launch in plan["launches"]
        if launch["compiled"]["spill_bytes"]
    }
    return Counts(kernel, call["dram_bytes"] / call["least_bytes"], spills_on)


def summary_table(kgen: Path) -> str:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        counts = list(pool.map(lambda kernel: counts_of(kgen, kernel), kernels()))

    def line(*, held_out: bool) -> list[str]:
        own = [each for each in counts if each.kernel.held_out == held_out]

        def listed(chosen: list[Counts]) -> str:
            names = ", ".join(f"`{each.kernel.name}`" for each in chosen)
            return str(len(chosen)) if held_out or not chosen else f"{len(chosen)}: {names}"

        return [
            f"{len(own)} {'held out' if held_out else 'others'}",
            listed([each for each in own if each.traffic > TARGET]),
            f"{max(each.traffic for each in own):.2f}",
            *(listed([each for each in own if name in each.spills_on]) for name in ("xpu", "cuda")),
        ]

    header = ["kernels", f"over {TARGET} times their least bytes", "worst"]
    return table(
        [*header, "spill on Battlemage", "spill on CUDA"],
        [line(held_out=True), line(held_out=False)],
    )


if __name__ == "__main__":
    print(summary_table(Path(__file__).resolve().parents[2] / "build/bin/kgen"), end="")
