"""Turns the benchmarks' results into the tables and the plot of docs/performance.md."""

import math
from pathlib import Path
from typing import Any

import matplotlib as mpl
from corpus_report import SIZES, by_kernel, speedup
from gpu_targets import CASES
from matplotlib.figure import Figure
from tables import table, time_cell

Json = dict[str, Any]


def _rows_of(results: Json, kernel: str) -> list[Json]:
    return [row for row in results["rows"] if row["kernel"] == kernel]


def _label(peer: Json) -> str:
    return f"{peer['name']} ({peer['version']})"


def _peer_times(rows: list[Json]) -> dict[str, dict[int, float]]:
    times: dict[str, dict[int, float]] = {}
    for row in rows:
        for peer in row["peers"]:
            times.setdefault(_label(peer), {})[row["tokens"]] = peer["time"]
    return times


def _above(time: float, limit: float) -> bool:
    """As printed, so that a reader never sees a figure lose to its equal."""
    return float(time_cell(time)) > float(time_cell(limit))


def _our_cell(row: Json) -> str:
    loses = any(_above(row["kgen"], peer["time"]) for peer in row["peers"])
    return f"**{time_cell(row['kgen'])}**" if loses else time_cell(row["kgen"])


def _target_cell(row: Json) -> str:
    target = CASES[row["kernel"]].target.get(row["tokens"])
    return f"{target:g}{', **missed**' * _above(row['kgen'], target)}" if target else ""


def _held_table(results: Json) -> str:
    held = {name: _rows_of(results, name) for name, case in CASES.items() if case.target}
    counts = sorted({row["tokens"] for rows in held.values() for row in rows})
    lines = []
    for name, rows in held.items():
        cells = {"kgen": {row["tokens"]: _our_cell(row) for row in rows}}
        for label, times in _peer_times(rows).items():
            cells[label] = {tokens: time_cell(time) for tokens, time in times.items()}
        cells["copy"] = {row["tokens"]: time_cell(row["copy"]) for row in rows}
        cells["target"] = {row["tokens"]: _target_cell(row) for row in rows}
        lines += [
            [f"`{name}`" if label == "kgen" else "", label, *(line.get(t, "") for t in counts)]
            for label, line in cells.items()
            if line
        ]
    return table(["kernel", "", *(f"T={tokens}" for tokens in counts)], lines) if lines else ""


def _other_table(results: Json) -> str:
    def line(row: Json) -> list[str]:
        best = min(row["peers"], key=lambda peer: peer["time"], default=None)
        peer = f"{time_cell(best['time'])}, {_label(best)}" if best else ""
        ours = [_our_cell(row), time_cell(row["overlapped"])]
        return [f"`{row['kernel']}`", str(row["tokens"]), *ours, time_cell(row["copy"]), peer]

    lines = [line(row) for row in results["rows"] if not CASES[row["kernel"]].target]
    return table(["kernel", "T", "kgen", "overlapped", "copy", "best peer"], lines) if lines else ""


def cuda_tables(results: Json) -> str:
    overheads = results["overheads"]
    parts = [
        f"{results['device']}, PyTorch {results['torch']}, in µs. An empty kernel takes "
        f"{overheads['empty']:.2f}, and a tiny copy {overheads['copy']:.2f}.\n",
        _held_table(results),
        _other_table(results),
    ]
    if steps := results.get("steps"):
        parts.append(
            f"For `telechat4_mhc_pre`, the worst rise from T to T + 1 tokens is "
            f"{steps['worst']:.2f} (T + 1) / T, at T = {steps['tokens']}. The limit is 1.3.\n"
        )
    return "\n".join(filter(None, parts))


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
            *(time_cell(result["microseconds"].get(column)) for column in columns),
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
    if not kernels:
        return
    figure = Figure(figsize=(3 * len(kernels), 3), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(kernels), squeeze=False)[0], kernels, strict=True):
        rows = _rows_of(results, name)
        tokens = [row["tokens"] for row in rows]
        axes.loglog(tokens, [row["kgen"] for row in rows], "o-", label="kgen")
        best = [min((peer["time"] for peer in row["peers"]), default=math.nan) for row in rows]
        if any(row["peers"] for row in rows):
            axes.loglog(tokens, best, "s-", label="best peer")
        axes.loglog(tokens, [row["copy"] for row in rows], ":", color="grey", label="copy")
        axes.set(title=name, xlabel="tokens", ylabel="µs a call, in a model")
        axes.minorticks_off()
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    figure.axes[0].legend()
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "kgen"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def draw_corpus_plot(runs: list[Json], path: Path) -> None:
    figure = Figure(figsize=(4.5 * len(runs), 3), layout="constrained")
    for axes, results in zip(figure.subplots(1, len(runs), squeeze=False)[0], runs, strict=True):
        for held_out, label, shift in ((True, "held out", -0.12), (False, "others", 0.12)):
            rows = by_kernel(results, held_out=held_out).values()
            points = [(at + shift, speedup(row)) for own in rows for at, row in enumerate(own)]
            axes.semilogy(*zip(*points, strict=True), "o", alpha=0.5, label=label)
        axes.axhline(1, color="grey", linestyle=":")
        axes.set_xticks(range(len(SIZES)), SIZES)
        axes.set(title=results["device"], ylabel="torch.compile's time / kgen's")
    _save(figure, path)
