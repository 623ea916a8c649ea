"""Times kgen's cuda kernels beside a copy of as many bytes, and some beside PyTorch.

  tools/bench/gpu.py -o cuda.json                  build the kernels and time them
  tools/bench/gpu.py --generate DIR                only build them; then, on a machine without kgen,
  tools/bench/gpu.py --kernels DIR -o cuda.json

Each figure is the median over replays of a CUDA graph of many calls. From 512 tokens up, wide
kernels rotate through enough inputs to defeat the L2 cache. Rows of logits are padded to a multiple
of 8 elements, as a GEMM leaves them. `serial` keeps each call from starting before the last one has
ended. `--schedule KERNEL:SCHEDULE` adds a rival schedule, whose bits must equal the default's.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from cpu_kernels import least_bytes, random_tensors
from gpu_kernels import Json, Kernel
from gpu_targets import CASES
from torch_peers import PEERS

ROOT = Path(__file__).resolve().parents[2]
FORMAT_VERSION = 1
CACHE_DEFEATING_BYTES = 200 << 20
Work = Callable[[], Any]


def generate(folder: Path, kernels: list[str], schedules: list[str]) -> None:
    def build(name: str) -> None:
        kernel, _, schedule = name.partition(":")
        spec = ROOT / "specs" / f"{CASES[kernel].spec}.kgen"
        kgen = os.environ.get("KGEN", ROOT / "build/bin/kgen")
        forced = ["--schedule", schedule] if schedule else []
        output = folder / name.replace(":", "@")
        subprocess.run(
            [kgen, "build", spec, "-k", kernel, "-t", "cuda", "-o", output, *forced], check=True
        )

    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(build, kernels + schedules))


def microseconds(calls: Sequence[Sequence[Work]], moved: int) -> float:
    """The time of one call, where each of `calls` is its launches on one set of inputs."""
    rounds = max(1, min(100, (2 << 30) // max(moved, 1)) // len(calls))
    for work in calls[0]:
        work()
    graph = torch.cuda.CUDAGraph()
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        graph.capture_begin()
        for call in list(calls) * rounds:
            for work in call:
                work()
        graph.capture_end()
    events = [torch.cuda.Event(enable_timing=True) for _ in range(12)]
    for event in events:
        graph.replay()
        event.record()
    torch.cuda.synchronize()
    times = [start.elapsed_time(end) for start, end in pairwise(events)]
    return float(statistics.median(times)) * 1000 / (rounds * len(calls))


def device_tensors(kernel: Kernel, tokens: int) -> Json:
    with torch.device("cuda"):
        tensors = random_tensors(kernel.manifest, tokens)
    if (logits := tensors.get("logits")) is not None:
        width = logits.shape[1]
        tensors["logits"] = torch.nn.functional.pad(logits, (0, -width % 8))[:, :width]
    return tensors


def outputs_of(
    kernel: Kernel, tensors: Json, tokens: int, workspace: torch.Tensor
) -> list[torch.Tensor]:
    written = [t["name"] for t in kernel.manifest["tensors"] if t["role"] in ("out", "inout")]
    fresh = {name: tensors[name].clone() for name in written}
    workspace.fill_(0xFF)
    for launch in kernel.bind(tensors | fresh | kernel.pack(tensors), tokens, workspace):
        launch()
    return [value.view(torch.uint8) for value in fresh.values()]


def rival_call(
    name: str, kernels: dict[str, Kernel], tensors: Json, workspace: torch.Tensor
) -> list[Work]:
    manifest = kernels[name].manifest
    inputs = {t["name"]: tensors[t["name"]] for t in manifest["tensors"] if t["role"] != "out"}
    if CASES[name].rival == "compiled":
        torch.compiler.reset()
        return [partial(torch.compile(PEERS[name].function, dynamic=False), **inputs)]
    # Padded to 264 outputs, which suits cuBLAS better, and with f32 logits as the gate needs.
    weight = torch.nn.functional.pad(inputs["projection"], (0, 0, 0, 6)).T
    logits = torch.mm(inputs["hidden"], weight, out_dtype=torch.float32)
    gate = kernels["inkling_gate"].bind(tensors | {"logits": logits}, len(logits), workspace)
    return [partial(torch.mm, inputs["hidden"], weight, out_dtype=torch.float32, out=logits), *gate]


def measure(
    name: str, kernels: dict[str, Kernel], tokens: int, workspace: torch.Tensor, rivals: bool
) -> Json:
    kernel = kernels[name]
    sets = [device_tensors(kernel, tokens)]
    moved = least_bytes(kernel.manifest, sets[0], tokens)
    weights = {
        t["name"]: sets[0][t["name"]] for t in kernel.manifest["tensors"] if t["role"] == "weight"
    }
    if tokens >= 512 and "logits" not in sets[0]:
        sets += [
            device_tensors(kernel, tokens) | weights for _ in range(CACHE_DEFEATING_BYTES // moved)
        ]

    def calls_of(which: Kernel, starts_early: bool) -> list[list[Work]]:
        packed = which.pack(sets[0])
        return [which.bind(s | packed, tokens, workspace, starts_early=starts_early) for s in sets]

    def time_of(which: Kernel) -> tuple[float, list[float]]:
        calls = calls_of(which, starts_early=True)
        stages = range(len(calls[0])) if len(calls[0]) > 1 else []
        alone = [microseconds([[call[i]] for call in calls], moved) for i in stages]
        return microseconds(calls, moved), alone

    row: Json = {
        "kernel": name,
        "tokens": tokens,
        "schedule": kernel.plan_for(sets[0], tokens)["schedule"],
    }
    expected = outputs_of(kernel, sets[0], tokens, workspace)
    others = [key for key in kernels if key.startswith(f"{name}@")]
    for other in others:
        if not all(
            map(torch.equal, expected, outputs_of(kernels[other], sets[0], tokens, workspace))
        ):
            print(f"{other} gives other bits than the default, at {tokens} tokens")
            row["mismatch"] = other

    row["others"] = {other.partition("@")[2]: time_of(kernels[other]) for other in others}
    row["kgen"], row["launches"] = time_of(kernel)
    row["serial"] = microseconds(calls_of(kernel, starts_early=False), moved)
    halves = [torch.randn(2, moved // 8, device="cuda") for _ in sets]
    row["copy"] = microseconds([[partial(torch.mul, h[0], 1, out=h[1])] for h in halves], moved)
    if rivals and CASES[name].rival:
        row["rival"] = microseconds([rival_call(name, kernels, sets[0], workspace)], moved)
    return row


def describe(row: Json) -> str:
    case, tokens = CASES[row["kernel"]], row["tokens"]
    figures = {
        "kgen": row["kgen"],
        "serial": row["serial"],
        "target": case.target.get(tokens),
        case.rival: row.get("rival"),
        "copy": row["copy"],
    }
    text = " ".join(f"{label} {time:.2f}" for label, time in figures.items() if time)
    alone = "+".join(f"{time:.1f}" for time in row["launches"])
    return f"{row['kernel']} T={tokens}: {text} {alone}"


def run(folder: Path, names: list[str], rivals: bool, steps: bool) -> Json:
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        folders = sorted(folder.iterdir())
        loaded = pool.map(lambda path: Kernel(path, Path(scratch)), folders)
        kernels = dict(zip((path.name for path in folders), loaded, strict=True))
        workspace = torch.empty(256 << 20, dtype=torch.uint8, device="cuda")
        result: Json = {
            "version": FORMAT_VERSION,
            "device": torch.cuda.get_device_name(),
            "rows": [],
        }
        for name in (name for name in names if name in kernels):
            for tokens in CASES[name].tokens:
                result["rows"].append(measure(name, kernels, tokens, workspace, rivals))
                print(describe(result["rows"][-1]), flush=True)
        if steps:
            result["steps"] = time_steps(kernels["telechat4_mhc_pre"], workspace)
        return result


def time_steps(kernel: Kernel, workspace: torch.Tensor) -> Json:
    """The worst rise from T to T + 1 tokens, over (T + 1) / T. A slow plan shows as a cliff."""
    changes = {plan["max_tokens"] for plan in kernel.variant["plans"]} - {None}
    starts = sorted(changes | set(range(1, 130)))
    tensors = device_tensors(kernel, starts[-1] + 1)
    tensors |= kernel.pack(tensors)
    times = {
        t: microseconds([kernel.bind(tensors, t, workspace)], 40 << 20)
        for t in {*starts, *(s + 1 for s in starts)}
    }
    ratio, tokens = max((times[t + 1] / times[t] * t / (t + 1), t) for t in starts)
    print(f"worst step: {ratio:.2f} (T+1)/T, from T={tokens}")
    return {"worst": ratio, "tokens": tokens}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("-o", "--output", type=Path)
    parser.add_argument("--generate", type=Path, metavar="DIR")
    parser.add_argument("--kernels", type=Path, metavar="DIR")
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES), metavar="KERNEL")
    parser.add_argument("--schedule", nargs="+", default=[], metavar="KERNEL:SCHEDULE")
    parser.add_argument("--quick", action="store_true", help="leave out PyTorch and the steps")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.kernels or options.generate or Path(scratch)
        if not options.kernels:
            generate(folder, options.only, options.schedule)
        if options.generate:
            return
        steps = not options.quick and "telechat4_mhc_pre" in options.only
        result = run(folder, options.only, not options.quick, steps)
    if options.output:
        options.output.write_text(json.dumps(result, indent=1) + "\n")


if __name__ == "__main__":
    main()
