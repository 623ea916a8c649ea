"""Runs every benchmark that this machine can, and rewrites its part of docs/performance.md.

A part that cannot run here keeps the figures that it has. `--cuda FILE` and `--cpu FILE...` take
the results of tools/bench/gpu.py and tools/bench/cpu.py from other machines, and
`--cuda-serving FILE` what tools/bench/gpu_serving.py printed there. `--corpus FILE...` takes the
results of tools/bench/corpus_bench.py, which is too slow to run here each time.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from corpus_report import summary_table
from report import Json, cpu_tables, cuda_tables, draw_corpus_plot, draw_plot

BENCH = Path(__file__).resolve().parent
PAGE = BENCH.parents[1] / "docs" / "performance.md"
PROGRAMS = BENCH.parents[1] / "build" / "bin"
PARTS = ["cuda", "cuda_serving", "cpu", "corpus", "xpu", "host"]


def replace_part(name: str, text: str) -> None:
    pattern = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    PAGE.write_text(pattern.sub(lambda m: f"{m[1]}{text.strip()}\n{m[2]}", PAGE.read_text()))


def output_of(*command: str | Path) -> str:
    text = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    print(text)
    return text


def results_of(script: str, given: Path | None, *options: str | Path) -> Json:
    with tempfile.TemporaryDirectory() as scratch:
        file = given or Path(scratch) / "results.json"
        if not given:
            subprocess.run([sys.executable, BENCH / script, "-o", file, *options], check=True)
        results: Json = json.loads(file.read_text())
        return results


def why_no_battlemage() -> str:
    listed = subprocess.check_output([PROGRAMS / "kgen", "devices", "--simulate=bmg", "--json"])
    device = json.loads(listed)[0]
    return "" if device["available"] else str(device["details"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--cuda", type=Path, metavar="FILE")
    parser.add_argument("--cuda-serving", type=Path, metavar="FILE")
    parser.add_argument("--cpu", type=Path, nargs="+", default=[None], metavar="FILE")
    parser.add_argument("--corpus", type=Path, nargs="+", metavar="FILE")
    parser.add_argument("--peers", type=Path, metavar="DIR", help="goes to gpu.py")
    options = parser.parse_args()

    if "cuda" in options.only and not (options.cuda or torch.cuda.is_available()):
        print("cuda: skipped, since this machine has no CUDA device")
    elif "cuda" in options.only:
        peers = ["--peers", options.peers] if options.peers else []
        results = results_of("gpu.py", options.cuda, *peers)
        replace_part("cuda", cuda_tables(results))
        draw_plot(results, PAGE.with_suffix(".svg"))
    if "cuda_serving" in options.only and (given := options.cuda_serving):
        replace_part("cuda_serving", given.read_text())
    elif "cuda_serving" in options.only and torch.cuda.is_available():
        with tempfile.TemporaryDirectory() as kernels:
            script: list[str | Path] = [sys.executable, BENCH / "gpu_serving.py"]
            output_of(*script, "generate", kernels)
            replace_part("cuda_serving", output_of(*script, "time", kernels))
    if "cpu" in options.only:
        tables = (cpu_tables(results_of("cpu.py", given)) for given in options.cpu)
        replace_part("cpu", "\n".join(tables))
    if "corpus" in options.only and options.corpus:
        runs = [json.loads(file.read_text()) for file in options.corpus]
        replace_part("corpus", summary_table(runs))
        draw_corpus_plot(runs, PAGE.with_name("corpus.svg"))
    if "xpu" in options.only and (cause := why_no_battlemage()):
        print(f"xpu: skipped, since {cause}")
    elif "xpu" in options.only:
        replace_part("xpu", output_of(sys.executable, BENCH / "xpu.py"))
        replace_part("corpus_xpu", output_of(sys.executable, BENCH / "corpus_xpu.py"))
        replace_part("xpu_serving", output_of(sys.executable, BENCH / "xpu_serving.py"))
    if "host" in options.only:
        launches = output_of(PROGRAMS / "kgen_bench_host_cost")
        edges = output_of(PROGRAMS / "bridge_bench", "--simulate")
        replace_part("host", f"```\n{launches}\n{edges}```")


if __name__ == "__main__":
    main()
