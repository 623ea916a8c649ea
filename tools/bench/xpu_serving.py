"""Battlemage's counts and ESTIMATES for run-time sizes, and for the kernels of specs/serving."""

import tempfile
from pathlib import Path

from generality import PAIRS, SPECS, Pair, ratio_cell
from tables import table, time_cell
from xpu import ROOT, calls_of

KGEN = ROOT / "build" / "bin" / "kgen"
PAIR_TOKENS = [1, 8192]
SERVING = [
    ("store_cache", "HEADS=8,D=128,PAGE=16", [1, 64, 4096]),
    ("conv_update", "D=4096", [1, 64, 512]),
    ("mx_quant", "H=4096", [1, 64, 4096]),
    ("moe_align", "", [1, 64, 4096]),
    ("sampling", "V=150000", [1, 8, 64]),
]


def pair_row(pair: Pair, scratch: Path) -> list[str]:
    size = [] if pair.strided else ["--size", f"{pair.parameter}={pair.size}"]
    # Of the cases that fit the size, a call takes the first.
    fixed, general = (
        calls_of(KGEN, Path(spec), PAIR_TOKENS, *options)[: len(PAIR_TOKENS)]
        for spec, *options in (pair.fixed(), pair.general(scratch) + size)
    )
    ratios = [
        ratio_cell(ours[key] / theirs[key], pair.limit)
        for key in ("instructions", "microseconds")
        for ours, theirs in zip(general, fixed, strict=True)
    ]
    return [f"`{pair.kernel}`", pair.generality, str(pair.size), str(pair.limit), *ratios]


def serving_rows(spec: str, sizes: str, tokens: list[int]) -> list[list[str]]:
    calls = calls_of(
        KGEN, SPECS / "serving" / f"{spec}.kgen", tokens, *["--size", sizes] * bool(sizes)
    )
    rows = []
    for kernel in dict.fromkeys(call["kernel"] for call in calls):
        own = [call for call in calls if call["kernel"] == kernel][: len(tokens)]
        last = own[-1]
        rows.append(
            [
                f"`{kernel}`",
                sizes.replace(",", ", "),
                ", ".join(map(str, tokens)),
                ", ".join(time_cell(call["microseconds"]) for call in own),
                f"{last['instructions'] / last['tokens']:.0f}",
                f"{last['floor_microseconds'] / last['microseconds']:.2f}",
            ]
        )
    return rows


def main() -> None:
    costs = [
        f"{cost}, T={count}" for cost in ("instructions", "estimated µs") for count in PAIR_TOKENS
    ]
    with tempfile.TemporaryDirectory() as scratch:
        rows = [pair_row(pair, Path(scratch)) for pair in PAIRS]
    print(table(["kernel", "built with", "run at", "target", *costs], rows), flush=True)
    header = ["kernel", "sizes", "T", "estimated µs", "instructions a token", "floor / time"]
    print(table(header, (row for each in SERVING for row in serving_rows(*each))), end="")


if __name__ == "__main__":
    main()
