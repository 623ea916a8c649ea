"""Turns the benchmarks' results into the tables and the plot of docs/performance.md."""

from pathlib import Path
from typing import Any

import matplotlib as mpl
from gpu_targets import CASES
from matplotlib.figure import Figure
from tables import table

Json = dict[str, Any]
RIVALS = {"compiled": "torch.compile", "cublas": "cuBLAS, then kgen's gate"}


def _time(microseconds: float | None) -> str:
    if microseconds is None:
        return ""
    return f"{microseconds:.{2 if microseconds < 10 else 1 if microseconds < 1000 else 0}f}"


def _rows_of(results: Json, kernel: str) -> list[Json]:
    return [row for row in results["rows"] if row["kernel"] == kernel]


def cuda_tables(results: Json) -> str:
    columns = ["kgen", "serial", "copy"]
    held, raced, streaming = [], [], []
    for name, case in CASES.items():
        for row in _rows_of(results, name):
            tokens, time = row["tokens"], row["kgen"]
            first = [f"`{name}`", str(tokens), *(_time(row[key]) for key in columns)]
            if case.target:
                target = case.target.get(tokens)
                held.append(
                    [*first, f"{target:g}{', **missed**' * (time > target)}" if target else ""]
                )
            elif other := row.get("rival"):
                raced.append(
                    [*first, f"{_time(other)} {RIVALS[case.rival]}", f"{other / time:.2f}x"]
                )
            else:
                streaming.append([*first, f"{row['copy'] / time:.0%}"])
    common = ["kernel", "T", *columns]
    text = f"{results['device']}, in µs:\n\n"
    text += table([*common, "target"], held) + "\n"
    text += table([*common, "rival", "speed-up"], raced) + "\n"
    text += table([*common, "share of the copy's bandwidth"], streaming)
    if steps := results.get("steps"):
        text += (
            f"\nFor `telechat4_mhc_pre`, the worst rise from T to T + 1 tokens is "
            f"{steps['worst']:.2f} (T + 1) / T, at T = {steps['tokens']}. The limit is 1.3.\n"
        )
    return text


def cpu_tables(results: Json) -> str:
    timed = results["results"][0]["microseconds"]
    columns = [key for key in ("cpu", "ref", "eager", "compiled", "floor") if key in timed]

    def verdict(entry: Json) -> str:
        missed = "" if entry["met"] else f", **missed** {entry['target']:.2f}"
        return f"{entry['what']} {entry['ratio']:.2f}{missed}"

    def row(result: Json) -> list[str]:
        threads = result["microseconds_by_threads"]
        most = max(threads, key=int)
        return [
            f"`{result['kernel']}`",
            str(result["tokens"]),
            *(_time(result["microseconds"].get(column)) for column in columns),
            f"{threads['1'] / threads[most]:.1f}x",
            "; ".join(map(verdict, result["targets"])),
        ]

    header = ["kernel", "T", *columns, "all cores", "targets"]
    text = f"{results['processor']}, {results['cores']} cores, PyTorch {results['torch']}.\n"
    for variant in dict.fromkeys(result["variant"] for result in results["results"]):
        rows = [row(result) for result in results["results"] if result["variant"] == variant]
        text += f"\n`{variant}`, in µs on one thread:\n\n{table(header, rows)}"
    return text


def draw_plot(results: Json, path: Path) -> None:
    kernels = [name for name, case in CASES.items() if case.target and _rows_of(results, name)]
    figure = Figure(figsize=(3 * len(kernels), 3), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(kernels), squeeze=False)[0], kernels, strict=True):
        rows = _rows_of(results, name)
        tokens = [row["tokens"] for row in rows]
        axes.loglog(tokens, [row["kgen"] for row in rows], "o-", label="kgen")
        axes.loglog(tokens, [row["serial"] for row in rows], "s-", label="kgen, serial")
        axes.loglog(tokens, [row["copy"] for row in rows], ":", color="grey", label="copy")
        axes.set(title=name, xlabel="tokens", ylabel="µs")
        axes.minorticks_off()
    figure.axes[0].legend()
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "kgen"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
