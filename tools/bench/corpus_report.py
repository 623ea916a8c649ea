"""The corpus's times as tables."""

import statistics
from collections import defaultdict
from typing import Any

from corpus import kernels
from tables import table, time_cell

Json = dict[str, Any]
SIZES = ["T=1", "T=64", "large T"]
MEAN_TARGETS = {"cuda": [2.0, 2.2, 1.6], "cpu": [3.0, 3.0, 3.0]}
WORST_TARGET = 0.95


def by_kernel(results: Json, *, held_out: bool) -> dict[str, list[Json]]:
    names = {kernel.name for kernel in kernels() if kernel.held_out == held_out}
    rows = defaultdict(list)
    for row in results["rows"]:
        if row["kernel"] in names:
            rows[row["kernel"]].append(row)
    return rows


def speedup(row: Json) -> float:
    return float(row["compiled"] / row["kgen"])


def _against(ratio: float, target: float) -> str:
    return f"{ratio:.2f}" if ratio >= target else f"{ratio:.2f}, **missed** {target}"


def kernel_table(results: Json) -> str:
    """Only the kernels that may be tuned on, and any kernel's faults."""

    def cells(row: Json) -> list[str]:
        return [time_cell(row["kgen"]), f"{speedup(row):.2f}"]

    header = [cell for size in SIZES for cell in (f"µs, {size}", "speed-up")]
    rows = (
        [
            name,
            *(cell for row in own for cell in cells(row)),
            str(own[-1]["tokens"]),
            f"{own[-1]['copy'] / own[-1]['kgen']:.2f}",
        ]
        for name, own in sorted(by_kernel(results, held_out=False).items())
    )
    return table(["kernel", *header, "large T", "copy / kgen"], rows) + "".join(
        f"{row['kernel']} at T={row['tokens']}: {fault}\n"
        for row in results["rows"]
        for fault in row["faults"]
    )


def summary_table(runs: list[Json]) -> str:
    def line(results: Json, *, held_out: bool) -> list[str]:
        rows = by_kernel(results, held_out=held_out).values()
        columns = [[speedup(row) for row in column] for column in zip(*rows, strict=True)]
        means = map(statistics.geometric_mean, columns)
        return [
            f"{results['device']}, PyTorch {results['torch']}",
            f"{len(rows)} {'held out' if held_out else 'others'}",
            *map(_against, means, MEAN_TARGETS[results["target"]]),
            _against(min(map(min, columns)), WORST_TARGET),
        ]

    lines = (line(results, held_out=held_out) for results in runs for held_out in (True, False))
    return table(["device", "kernels", *SIZES, "worst call"], lines)
