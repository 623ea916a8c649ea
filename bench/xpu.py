"""What Intel's compiler makes of each kernel on Battlemage, and ESTIMATES for an Arc Pro B60.

Nothing here runs on a GPU. The counts come from ocloc's disassembly, through `kgen explain`. An
estimate is, for each call, a fixed cost for each launch plus the largest of three bounds:

  memory   the plan's bytes over the bandwidth that a kernel can reach
  issue    instructions times hardware threads, over the vector engines at one a cycle
  latency  one thread's instructions, for each wave of threads that the GPU holds at once

The disassembly counts a loop's body once, so the last two are too low for kernels that loop.
"""

import argparse
import json
import math
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
FORMAT_VERSION = 1
TOKENS = [1, 64, 512, 4096, 8192]

# From the B60's specification.
VECTOR_ENGINES = 160
THREADS_PER_ENGINE = 8
CYCLES_PER_MICROSECOND = 2400
PEAK_BYTES_PER_MICROSECOND = 456e3
LANES = 16
# Assumed.
REACHABLE_BANDWIDTH = 0.85
LAUNCH_MICROSECONDS = 2.0
CYCLES_PER_DEPENDENT_INSTRUCTION = 4

# Measured on a B60 by the authors of sgl-kernel-xpu's Triton kernel (its pull request 528).
PUBLISHED = {"inkling_gate": {1: 4.95, 64: 6.96, 512: 4.22, 4096: 20.57, 8192: 37.09}}

Json = dict[str, Any]


def explain(kgen: Path, spec: Path) -> list[Json]:
    """The variant of each kernel that Battlemage would run."""
    command = [str(kgen), "explain", str(spec), "-t", "xpu", "--xpu-device", "bmg", "--json"]
    best: dict[str, Json] = {}
    for variant in json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout):
        best.setdefault(variant["kernel"], variant)
    return list(best.values())


def plan_for(variant: Json, tokens: int) -> Json:
    return next(plan for plan in variant["plans"] if tokens <= (plan["max_tokens"] or tokens))


def estimate(variant: Json, tokens: int) -> float:
    plan = plan_for(variant, tokens)
    tiles = math.ceil(tokens / plan["tokens_per_tile"])
    # Later tiles find the weights in the cache.
    weights = min(plan["bytes_per_tile"] * tiles, variant["least_shared_bytes"])
    moved = plan["bytes_per_token"] * tokens + weights
    memory = moved / (PEAK_BYTES_PER_MICROSECOND * REACHABLE_BANDWIDTH)
    cycles = 0.0
    for launch in plan["launches"]:
        groups = sum(
            math.ceil(tokens / part["tokens_per_tile"]) * part["groups_per_tile"]
            for part in launch["grid"]
        )
        threads = groups * math.ceil(launch["group_size"] / LANES)
        waves = math.ceil(threads / (VECTOR_ENGINES * THREADS_PER_ENGINE))
        cycles += launch["compiled"]["instructions"] * max(
            threads / VECTOR_ENGINES, waves * CYCLES_PER_DEPENDENT_INSTRUCTION
        )
    fixed = LAUNCH_MICROSECONDS * len(plan["launches"])
    return float(fixed + max(memory, cycles / CYCLES_PER_MICROSECOND))


def table(header: list[str], rows: list[list[Any]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def describe_loads(compiled: Json) -> str:
    def listed(counts: dict[str, int], unit: str) -> list[str]:
        return [f"{counts[width]} x {width} {unit}" for width in sorted(counts, key=int)[::-1]]

    return ", ".join(listed(compiled["loads"], "B") + listed(compiled["block_loads"], "B block"))


def counts_table(variants: list[Json]) -> str:
    """Lists the plan that many dense, aligned rows get. `kgen explain` has the others."""
    keys = ["instructions", "registers", "local_bytes", "spill_bytes"]
    rows: list[list[Any]] = []
    for variant in variants:
        for number, launch in enumerate(plan_for(variant, TOKENS[-1])["launches"], 1):
            counts = [launch["compiled"][key] for key in keys]
            rows.append([variant["kernel"], number, *counts, describe_loads(launch["compiled"])])
    header = ["kernel", "launch", *(key.replace("_", " ") for key in keys)]
    return table([*header, "loads, by a lane's width"], rows)


def estimates_table(variants: list[Json]) -> str:
    rows: list[list[Any]] = []
    for variant in variants:
        name = variant["kernel"]
        rows.append([name, *(f"{estimate(variant, tokens):.1f}" for tokens in TOKENS)])
        if name in PUBLISHED:
            rows.append(["(its Triton peer, measured by its authors)", *PUBLISHED[name].values()])
    return table(["estimated microseconds", *(f"T={tokens}" for tokens in TOKENS)], rows)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("specs", nargs="*", type=Path, help="default: the shipped ones")
    parser.add_argument("--kgen", type=Path, default=ROOT / "build" / "bin" / "kgen")
    parser.add_argument("-o", "--output", type=Path, help="also write the figures as JSON")
    options = parser.parse_args()

    specs = options.specs or sorted((ROOT / "specs").glob("*.kgen"))
    variants = [variant for spec in specs for variant in explain(options.kgen, spec)]
    for variant in variants:
        if not all(launch["compiled"] for plan in variant["plans"] for launch in plan["launches"]):
            print(f"no figures for {variant['kernel']}; `kgen explain` says why", file=sys.stderr)
            return 1
        variant["estimated_microseconds"] = {t: estimate(variant, t) for t in TOKENS}
    print(f"Compiled for Battlemage:\n\n{counts_table(variants)}\n")
    print(f"Estimates for an Arc Pro B60, not measurements:\n\n{estimates_table(variants)}")
    if options.output:
        options.output.write_text(json.dumps({"version": FORMAT_VERSION, "kernels": variants}))
    return 0


if __name__ == "__main__":
    sys.exit(main())
