"""Times the kernels of tools/bench/corpus beside torch.compile, with no schedule written.

  tools/bench/corpus_bench.py generate cuda DIR              where kgen is
  tools/bench/corpus_bench.py time cuda DIR -o cuda.json     where the device is

The same goes for `cpu`. A third of the corpus is held out: it is left out unless `--held-out` is
given, which is for reports alone. Tune on the rest.
"""

import argparse
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import corpus_cpu
import corpus_cuda
import torch
from corpus import Kernel, kernels
from corpus_report import kernel_table

KGEN = os.environ.get("KGEN", str(Path(__file__).resolve().parents[2] / "build/bin/kgen"))
FORMAT_VERSION = 1


def candidates(kernel: Kernel) -> list[str]:
    """The schedules that `kgen tune` tries."""
    command = [KGEN, "explain", str(kernel.spec), "-k", kernel.name, "-t", "cuda", "--json"]
    schedules: list[str] = json.loads(subprocess.check_output(command))[0]["schedules"]
    return schedules


def generate_cuda(chosen: list[Kernel], folder: Path, *, tunes: bool) -> None:
    def build(kernel: Kernel) -> None:
        command = [KGEN, "build", str(kernel.spec), "-k", kernel.name, "-t", "cuda", "-o"]
        subprocess.run([*command, folder / kernel.name], check=True)
        for schedule in candidates(kernel) if tunes else []:
            output = folder / f"{kernel.name}@{schedule}"
            subprocess.run([*command, output, "--schedule", schedule], check=True)

    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(build, chosen))


def generate_cpu(chosen: list[Kernel], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for half, own in corpus_cpu.halves(chosen).items():
        specs = sorted({str(kernel.spec) for kernel in own})
        names = [f"-k{kernel.name}" for kernel in own]
        subprocess.run(
            [KGEN, "build", *specs, *names, "-t", "cpu", "-o", folder / half], check=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("step", choices=["generate", "time"])
    add("target", choices=["cuda", "cpu"])
    add("folder", type=Path, metavar="DIR")
    add("-o", "--output", type=Path, help="write the times here, as JSON")
    add("--only", nargs="+", choices=[kernel.name for kernel in kernels()], metavar="KERNEL")
    add("--held-out", action="store_true", help="take the held-out kernels too")
    add("--tune", action="store_true", help="on cuda, also build what `kgen tune` would try")
    options = parser.parse_args()
    chosen = [
        kernel
        for kernel in kernels()
        if (
            kernel.name in options.only if options.only else options.held_out or not kernel.held_out
        )
    ]

    if options.step == "generate" and options.target == "cuda":
        generate_cuda(chosen, options.folder, tunes=options.tune)
    elif options.step == "generate":
        generate_cpu(chosen, options.folder)
    elif options.target == "cuda" and not torch.cuda.is_available():
        parser.exit(1, "this machine has no CUDA device\n")
    else:
        measure = corpus_cuda.measure if options.target == "cuda" else corpus_cpu.measure
        results = {"version": FORMAT_VERSION, "target": options.target, "torch": torch.__version__}
        results |= measure([kernel.name for kernel in chosen], options.folder)
        if options.output:
            options.output.write_text(json.dumps(results, indent=1) + "\n")
        print(kernel_table(results), end="")


if __name__ == "__main__":
    main()
