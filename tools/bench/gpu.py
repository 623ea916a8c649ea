"""Times kgen's cuda kernels as they run in a model, beside their peers and a copy.

  tools/bench/gpu.py -o cuda.json                  build the kernels and time them
  tools/bench/gpu.py --generate DIR                only build them; then, on a machine without kgen,
  tools/bench/gpu.py --kernels DIR -o cuda.json

`--schedule KERNEL:SCHEDULE` adds a rival schedule, whose bits must equal the default's. So does
any folder DIR/KERNEL@NAME. docs/performance.md gives the method, and says how to add a peer.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gpu_peers
import torch
from gpu_kernels import Json, Kernel
from gpu_measure import measure, measure_overheads, measure_worst_rise
from gpu_summary import summary
from gpu_targets import CASES
from gpu_torch import pytorch_peers

ROOT = Path(__file__).resolve().parents[2]
DEFAULT_PEERS = ROOT / "build-peers"
FORMAT_VERSION = 2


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


def load_kernels(folder: Path, names: list[str], scratch: Path) -> dict[str, Kernel]:
    paths = [path for path in sorted(folder.iterdir()) if path.name.partition("@")[0] in names]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        loaded = pool.map(lambda path: Kernel(path, scratch), paths)
        return dict(zip((path.name for path in paths), loaded, strict=True))


def run(kernels: dict[str, Kernel], options: argparse.Namespace) -> None:
    folder = options.peers or (None if options.quick else DEFAULT_PEERS)
    peers, failures = gpu_peers.load(folder) if folder else ([], [])
    if not options.quick:
        peers += pytorch_peers(kernels)
    results: Json = {
        "version": FORMAT_VERSION,
        "device": torch.cuda.get_device_name(),
        "torch": torch.__version__,
        "overheads": measure_overheads(),
        "failures": failures,
        "rows": [],
    }
    try:
        for name in (name for name in options.only if name in kernels):
            prefix = f"{name}@"
            others = {k.removeprefix(prefix): v for k, v in kernels.items() if k.startswith(prefix)}
            rivals = [peer for peer in peers if peer.kernel == name]
            for tokens in options.tokens or CASES[name].tokens:
                results["rows"].append(measure(kernels[name], others, rivals, tokens))
                torch.cuda.empty_cache()  # Nothing else can use a dead graph's memory.
        if not (options.quick or options.tokens) and "telechat4_mhc_pre" in kernels:
            results["steps"] = measure_worst_rise(kernels["telechat4_mhc_pre"])
    finally:  # A fault on the device ends the run, but the rows before it are good.
        if options.output:
            options.output.write_text(json.dumps(results, indent=1) + "\n")
        print(summary(results), end="", flush=True)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("-o", "--output", type=Path)
    parser.add_argument("--generate", type=Path, metavar="DIR")
    parser.add_argument("--kernels", type=Path, metavar="DIR")
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES), metavar="KERNEL")
    parser.add_argument("--tokens", nargs="+", type=int, metavar="T", help="in place of the usual")
    parser.add_argument("--schedule", nargs="+", default=[], metavar="KERNEL:SCHEDULE")
    parser.add_argument("--peers", type=Path, metavar="DIR", help="default: build-peers")
    parser.add_argument(
        "--quick", action="store_true", help="no worst rise, and only the peers that --peers gives"
    )
    options = parser.parse_args()
    for folder in (options.peers, options.kernels):
        if folder and not folder.is_dir():
            parser.error(f"{folder} is not a folder")
    if options.tokens and min(options.tokens) < 1:
        parser.error("a token count must be at least 1")
    return options


def main() -> None:
    options = parse_options()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.kernels or options.generate or Path(scratch) / "kernels"
        if not options.kernels:
            generate(folder, options.only, options.schedule)
        if options.generate:
            return
        if not torch.cuda.is_available():
            sys.exit("this machine has no CUDA device")
        run(load_kernels(folder, options.only, Path(scratch)), options)


if __name__ == "__main__":
    main()
