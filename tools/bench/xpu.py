"""What each kernel executes as Battlemage machine code, and ESTIMATES for an Arc Pro B60.

Nothing here runs on a GPU. Each figure is of one call, from `kgen bench -t xpu --simulate=bmg`.
"""

import argparse
import json
import subprocess
import sys
from itertools import groupby
from pathlib import Path
from typing import Any

from tables import table
from xpu_targets import FUSED, TARGETS, Target, target_table

ROOT = Path(__file__).resolve().parents[2]
FORMAT_VERSION = 2
TOKENS = [1, 64, 512, 4096]

# Measured on a B60 by the authors of sgl-kernel-xpu's Triton kernel (its pull request 528).
PUBLISHED = {"inkling_gate": {1: 4.95, 8: 6.24, 64: 6.96, 512: 4.22, 4096: 20.57, 8192: 37.09}}

Json = dict[str, Any]


def calls_of(kgen: Path, spec: Path, tokens: list[int], *more: str) -> list[Json]:
    options = ["-t", "xpu", "--simulate=bmg", "--json", "--tokens", ",".join(map(str, tokens))]
    result = subprocess.run(
        [kgen, "bench", spec, *options, *more], check=False, stdout=subprocess.PIPE
    )
    if result.returncode:
        sys.exit(result.returncode)  # kgen has said why.
    calls: list[Json] = json.loads(result.stdout)
    return calls


def call_for(kgen: Path, target: Target) -> Json:
    spec = ROOT / "specs" / f"{target.spec}.kgen"
    return calls_of(kgen, spec, [target.tokens], "-k", target.kernel)[0]


def rows_of(name: str, calls: list[Json]) -> list[list[str]]:
    """The counts are those of the last call."""
    last = calls[-1]
    counts = [
        f"{last['instructions'] / last['tokens']:.0f}",
        f"{last['messages'] / last['tokens']:.0f}",
        f"{last['dram_bytes'] / last['least_bytes']:.2f}",
    ]
    rows = [[f"`{name}`", last["variant"], *counts, *(f"{c['microseconds']:.1f}" for c in calls)]]
    if published := PUBLISHED.get(name):
        times = [str(published.get(call["tokens"], "")) for call in calls]
        rows.append(["its Triton peer, measured by its authors", *[""] * (1 + len(counts)), *times])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("specs", nargs="*", type=Path, help="default: the shipped ones")
    parser.add_argument("--kgen", type=Path, default=ROOT / "build" / "bin" / "kgen")
    parser.add_argument("--tokens", type=int, nargs="+", default=TOKENS, metavar="N")
    parser.add_argument("-o", "--output", type=Path, help="also write the figures as JSON")
    options = parser.parse_args()

    if not options.specs:
        print(target_table({each: call_for(options.kgen, each) for each in [*TARGETS, FUSED]}))
    tokens = sorted(options.tokens)
    specs = options.specs or sorted((ROOT / "specs").glob("*.kgen"))
    calls = [call for spec in specs for call in calls_of(options.kgen, spec, tokens)]
    by_kernel = groupby(calls, key=lambda call: call["kernel"])
    rows = [row for name, group in by_kernel for row in rows_of(name, list(group))]
    counts = ["instructions a token", "messages a token", "DRAM over least bytes"]
    print(f"Counts at T={tokens[-1]}, then estimated µs on an Arc Pro B60, not measurements:\n")
    print(table(["kernel", "variant", *counts, *(f"T={count}" for count in tokens)], rows), end="")
    if options.output:
        options.output.write_text(json.dumps({"version": FORMAT_VERSION, "calls": calls}))


if __name__ == "__main__":
    main()
