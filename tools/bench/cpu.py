"""Times kgen's cpu and ref code beside PyTorch, a copy and the floor, on one thread and on more.

  tools/bench/cpu.py -o cpu.json                  build the kernels and time them
  tools/bench/cpu.py --generate DIR               only build them; then, on a machine without kgen,
  tools/bench/cpu.py --kernels DIR -o cpu.json

Each instruction set runs in a process of its own, with PyTorch held to the same one. Rivals take
turns, and each figure is a median. kgen writes into given outputs; PyTorch allocates its own, from
memory that is already mapped. `copy` moves as many bytes as the kernel must, and `floor` is the
larger of that and its multiply-adds at the measured peak. For `amx` it is the copy alone.
"""

import argparse
import ctypes
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from cpu_kernels import Call, Folder, Timer, least_bytes, random_tensors
from cpu_targets import CASES, judge
from torch._inductor.cpu_vec_isa import pick_vec_isa
from torch_peers import PEERS

ROOT = Path(__file__).resolve().parents[2]
FORMAT_VERSION = 1
ROUNDS = 9
RIVALS = ["ref", "eager", "compiled"]
COLUMNS = ["cpu", *RIVALS, "copy", "floor"]
FLAGS = {
    "avx2": {"avx2", "fma"},
    "avx512": {"avx512bw", "avx512dq", "avx512vl"},
    "amx": {"amx_bf16", "amx_tile"},
}
# The most that PyTorch's own kernels, MKL and oneDNN may use beside each variant.
TORCH_VARIABLES = ["ATEN_CPU_CAPABILITY", "MKL_ENABLE_INSTRUCTIONS", "ONEDNN_MAX_CPU_ISA"]
TORCH_LIMITS = {
    "avx2": ["avx2", "AVX2", "AVX2"],
    "avx512": ["avx512", "AVX512_E3", "AVX512_CORE_FP16"],
    "amx": ["avx512", "AVX512_E4", "AVX512_CORE_AMX"],
}


def generate(folder: Path, kernels: list[str]) -> None:
    kgen = os.environ.get("KGEN", ROOT / "build" / "bin" / "kgen")
    specs = sorted({str(ROOT / "specs" / f"{PEERS[name].spec}.kgen") for name in kernels})
    chosen = [f"-k{name}" for name in kernels]
    subprocess.run([kgen, "build", *specs, *chosen, "-t", "cpu,ref", "-o", folder], check=True)


def medians(timers: dict[str, Timer], seconds: float) -> dict[str, float]:
    """Microseconds a call. Each timer gets about `seconds`, in rounds between the others'."""
    plans = {}
    for name, timer in timers.items():
        timer(1)
        each = max(timer(1), 1e-7)
        plans[name] = max(1, int(seconds / ROUNDS / each)), max(1, int(4 * seconds / each))
    samples: dict[str, list[float]] = {name: [] for name in timers}
    for turn in range(ROUNDS):
        for name, (calls, rounds) in plans.items():
            if turn < rounds:
                samples[name].append(1e6 * timers[name](calls) / calls)
    return {name: statistics.median(taken) for name, taken in samples.items()}


def python_timer(function: Callable[..., Any], inputs: dict[str, Any]) -> Timer:
    def seconds(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            function(**inputs)
        return time.perf_counter() - start

    return seconds


def medians_beside_copy(
    timers: dict[str, Timer], folder: Folder, moved: int, seconds: float
) -> dict[str, float]:
    """With `copy`, the faster of two ways to move so many bytes."""
    # Half a page apart, so that loads are not mistaken for the stores before them.
    copy = torch.ones(moved // 2 + 2048).byte()[2048:], torch.ones(moved // 2).byte(), moved // 2
    ways = {way: folder.timer(f"time_{way}", *copy) for way in ("memcpy", "vector_copy")}
    times = medians(timers | ways, seconds)
    times["copy"] = min(map(times.pop, ways))
    return times


def check_agreement(name: str, call: Call, kernel: dict[str, Any], tensors: dict[str, Any]) -> None:
    """Guards against timing two different things. Exact checks are the tests' job."""
    roles = {tensor["name"]: tensor["role"] for tensor in kernel["tensors"]}
    given = {key: tensors[key] for key, role in roles.items() if role != "out"}
    want = {key: tensors[key].clone() for key, role in roles.items() if role == "inout"}
    outputs = PEERS[name].function(**given | want)
    want |= dict(zip([key for key, role in roles.items() if role == "out"], outputs, strict=True))
    call.timer()(1)
    for key, expected in want.items():
        close = torch.isclose(tensors[key].float(), expected.float(), rtol=0.02, atol=1e-3)
        if close.float().mean() < 0.99:
            raise SystemExit(f"{name}: kgen and PyTorch disagree on {key}")


def measure(folder: Folder, name: str, tokens: int, options: argparse.Namespace) -> dict[str, Any]:
    kernel, peer = folder.kernels[name], PEERS[name]
    tensors = random_tensors(kernel, tokens)
    inputs = {t["name"]: tensors[t["name"]] for t in kernel["tensors"] if t["role"] != "out"}
    tuned, reference = (Call(folder, name, v, tensors, tokens) for v in (options.worker, "ref"))
    check_agreement(name, tuned, kernel, tensors)

    torch.compiler.reset()
    rivals = {
        "ref": reference.timer(),
        "eager": python_timer(peer.function, inputs),
        "compiled": python_timer(torch.compile(peer.function, fullgraph=True), inputs),
    }
    moved = least_bytes(kernel, tensors, tokens)
    times = medians_beside_copy(
        {"cpu": tuned.timer()}
        | {rival: rivals[rival] for rival in options.rivals}
        | {"multiply_adds": folder.timer("time_multiply_adds", peer.multiply_adds * tokens)},
        folder,
        moved,
        options.seconds,
    )
    times["floor"] = max(times["copy"], 0 if options.worker == "amx" else times["multiply_adds"])

    counts = {min(2**power, options.threads) for power in range(options.threads.bit_length() + 1)}
    # One pool at a time: an idle one spins for a while, and would take cores from the next.
    scaling = {str(n): medians({"": tuned.timer(n)}, options.seconds)[""] for n in sorted(counts)}
    result = {"kernel": name, "tokens": tokens, "variant": options.worker, "least_bytes": moved}
    result |= {"microseconds": times, "microseconds_by_threads": scaling}
    return result | {"targets": judge(result)}


def show(result: dict[str, Any]) -> None:
    times, scaling = result["microseconds"], result["microseconds_by_threads"]
    cells = "".join(f"{times[key]:12.1f}" if key in times else " " * 12 for key in COLUMNS)
    speedups = " ".join(f"{n}:{scaling['1'] / t:.2f}x" for n, t in scaling.items() if n != "1")
    print(f"{result['kernel']:24}{result['tokens']:6}{cells}  {speedups}")
    for verdict in result["targets"]:
        word = "met" if verdict["met"] else "MISSED"
        print(
            f"    {word}: {verdict['what']} is {verdict['ratio']:.2f}, for {verdict['target']:.2f}"
        )
    sys.stdout.flush()


def require_vectorised_rival() -> None:
    """torch.compile falls back on scalar code, ten times as slow, and does not say so."""
    if not pick_vec_isa():
        sys.exit("torch.compile cannot build or load vectorised code: check CXX and PyTorch")


def use_one_thread() -> None:
    torch.set_num_threads(1)
    # Without this PyTorch would pay for page faults on every large result, and kgen would not.
    mallopt, trim_threshold, mmap_max = ctypes.CDLL(None).mallopt, -1, -4
    mallopt(trim_threshold, -1)
    mallopt(mmap_max, 0)


def work(options: argparse.Namespace) -> None:
    use_one_thread()
    if "compiled" in options.rivals:
        require_vectorised_rival()
    folder = Folder(options.kernels, options.scratch, options.worker)
    print(f"\n{options.worker + ', in µs':24}{'T':>6}{''.join(f'{key:>12}' for key in COLUMNS)}")
    results = []
    with torch.inference_mode():
        for name, tokens in CASES:
            if name in options.only and folder.has_variant(name, options.worker):
                results.append(measure(folder, name, tokens, options))
                show(results[-1])
    (options.scratch / f"{options.worker}.json").write_text(json.dumps(results))


def processor() -> dict[str, str]:
    first = Path("/proc/cpuinfo").read_text().split("\n\n")[0]
    fields = (line.partition(":") for line in first.splitlines())
    return {key.strip(): value.strip() for key, _, value in fields}


def run_variants(options: argparse.Namespace, scratch: Path) -> dict[str, Any]:
    kernels = options.kernels or scratch / "kernels"
    if not options.kernels:
        generate(kernels, options.only)
    cpu, results = processor(), []
    for variant in options.variants:
        if not FLAGS[variant] <= set(cpu.get("flags", "").split()):
            print(f"{variant}: skipped, since this processor lacks it")
            continue
        environment = os.environ | dict(zip(TORCH_VARIABLES, TORCH_LIMITS[variant], strict=True))
        worker = [f"--worker={variant}", f"--kernels={kernels}", f"--scratch={scratch}"]
        environment |= {"OMP_NUM_THREADS": "1"}
        subprocess.run([sys.executable, *sys.argv, *worker], env=environment, check=True)
        results += json.loads((scratch / f"{variant}.json").read_text())
    machine = {"processor": cpu.get("model name"), "cores": len(os.sched_getaffinity(0))}
    return {"version": FORMAT_VERSION, **machine, "torch": torch.__version__, "results": results}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("-o", "--output", type=Path, help="write the results here, as JSON")
    add("--generate", type=Path, metavar="DIR", help="only build the kernels, into this folder")
    add("--kernels", type=Path, metavar="DIR", help="use a folder that --generate made")
    add("--only", nargs="+", choices=PEERS, default=list(PEERS), metavar="KERNEL")
    add("--rivals", nargs="*", choices=RIVALS, default=RIVALS)
    add("--variants", nargs="+", choices=FLAGS, default=list(FLAGS))
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="the most to try")
    add("--seconds", type=float, default=0.3, help="to spend on each figure")
    add("--worker", help=argparse.SUPPRESS)
    add("--scratch", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()

    if options.generate:
        generate(options.generate, options.only)
    elif options.worker:
        work(options)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            report = run_variants(options, Path(scratch))
        if options.output:
            options.output.write_text(json.dumps(report, indent=2) + "\n")


if __name__ == "__main__":
    main()
