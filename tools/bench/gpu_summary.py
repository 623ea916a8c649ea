"""The CUDA benchmark's results for a terminal: a block for each kernel, a column for each T."""

from collections import defaultdict
from typing import Any

from gpu_targets import CASES
from tables import time_cell

Json = dict[str, Any]


def _figures(row: Json) -> dict[str, str]:
    def ours(label: str, times: Json) -> dict[str, str]:
        mark = "" if times.get("same_bits", True) else " BITS!"
        return {
            label: time_cell(times["kgen"]) + mark,
            f"{label}, launches alone": "+".join(f"{time:.1f}" for time in times["launches"]),
        }

    figures = ours("kgen", row)
    for name, times in row["others"].items():
        figures |= ours(f"@{name}", times)
    return figures | {
        **{f"{peer['name']} {peer['version']}": time_cell(peer["time"]) for peer in row["peers"]},
        "kgen, overlapped": time_cell(row["overlapped"]),
        "copy": time_cell(row["copy"]),
        "target": time_cell(CASES[row["kernel"]].target.get(row["tokens"])),
    }


def _block(kernel: str, rows: list[Json]) -> str:
    columns = [{kernel: f"T={row['tokens']}"} | _figures(row) for row in rows]
    labels = dict.fromkeys(label for column in columns for label, text in column.items() if text)
    widths = [2 + max(map(len, column.values())) for column in columns]
    return "".join(
        "".join(c.get(label, "").rjust(width) for c, width in zip(columns, widths, strict=True))
        + f"  {label}\n"
        for label in labels
    )


def summary(results: Json) -> str:
    by_kernel = defaultdict(list)
    failures = list(results["failures"])
    for row in results["rows"]:
        by_kernel[row["kernel"]].append(row)
        failures += [f"{row['kernel']} at T={row['tokens']}: {each}" for each in row["failures"]]
    text = "".join(f"failed: {failure}\n" for failure in failures)
    overheads = results["overheads"]
    text += (
        f"{results['device']}, us a call in a model. An empty kernel takes "
        f"{overheads['empty']:.2f}, and a tiny copy {overheads['copy']:.2f}.\n"
    )
    text += "".join(f"\n{_block(kernel, rows)}" for kernel, rows in by_kernel.items())
    if "BITS!" in text:
        text += "\nBITS! marks a schedule whose bits differ from the default's.\n"
    if steps := results.get("steps"):
        text += f"\nworst rise: {steps['worst']:.2f} (T + 1) / T, from T={steps['tokens']}\n"
    return text
