"""Times the ops of kgen.engines, and counts what they execute on Battlemage.

tools/bench/engines.py time -o cuda.json     where the GPU is, with the wheel installed
tools/bench/engines.py table cuda.json       where the executor is: prints the table of the docs
"""

import argparse
import contextlib
import json
import multiprocessing
import os
import subprocess
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import gpu_timing
import kgen
import torch
from engine_cases import NAMES, Call, Sizes, copy_of, formula_named, op_named
from kgen import _command
from kgen.engines import _kernels
from tables import table, time_cell

Json = dict[str, Any]
EXECUTED_TOKENS = 256


def token_counts(name: str) -> list[int]:
    return [1, 64, 256 if name.endswith("_probs") else 4096]


def bytes_of(values: Any) -> int:
    return sum(each.nbytes for each in values if isinstance(each, torch.Tensor))


def moved_by(name: str, call: Call) -> int:
    """Each argument once, once more if it is read as well as written, and the results."""
    after = copy_of(call)
    results = op_named(name)(*after)
    updates = {
        "fused_add_rms_norm": (0, 1),
        "rms_norm_per_block_quant": (6,),
        "rotary_embedding": (1, 2),
        "fused_qk_norm_rope": (0,),
        "causal_conv1d_update": (0, 1),
    }
    again = [call[index] for index in updates.get(name, ())]
    return bytes_of([*call, *again, *(results if isinstance(results, tuple | list) else [results])])


def prepare(name: str) -> Any:
    """Builds both sides, which then lie in their caches."""
    torch.set_default_device("cuda")
    torch.compiler.reset()
    compiled = torch.compile(formula_named(name), dynamic=False, fullgraph=True)
    for tokens in token_counts(name):
        call = getattr(Sizes(tokens), name)()[0]
        compiled(*copy_of(call))
        op_named(name)(*call)
    return compiled


def warm(name: str) -> None:
    # PyTorch's exceptions cannot leave a process. The timing meets the same one, and shows it.
    with contextlib.suppress(Exception):
        prepare(name)


def time_op(name: str) -> list[Json]:
    compiled, rows = prepare(name), []
    for tokens in token_counts(name):
        call = getattr(Sizes(tokens), name)()[0]
        moved = moved_by(name, call)
        sets = [copy_of(call) for _ in range(gpu_timing.buffer_sets(moved))]
        race = gpu_timing.Race(moved)
        sides = {"kgen": op_named(name), "compiled": compiled}
        laps = {
            side: race.enter([[partial(run, *each)] for each in sets])
            for side, run in sides.items()
        }
        laps["copy"] = race.enter(gpu_timing.copies(moved))
        race.run()
        rows.append({side: race.microseconds(lap) for side, lap in laps.items()})
    return rows


def selection_of(name: str) -> list[str]:
    """The spec, kernel and defines that serve the op's first call."""
    with (
        mock.patch.object(_kernels, "load", side_effect=kgen.Error) as load,
        mock.patch.dict(_kernels._namespaces, clear=True),
    ):
        try:
            op_named(name)(*getattr(Sizes(2), name)()[0])
        except kgen.Error:
            spec, kernel, _ = load.call_args.args
    with _command.selection(spec, [kernel], load.call_args.kwargs["defines"], []) as arguments:
        return arguments


def counts_of(selection: list[str]) -> list[str]:
    tokens = 8 if selection[0].endswith("sampling.kgen") else EXECUTED_TOKENS
    options = ["-t", "xpu", "--simulate=bmg", "--json", f"--tokens={tokens}"]
    call = json.loads(subprocess.check_output([_command.PROGRAM, "bench", *selection, *options]))[0]
    return [f"{call[count] / tokens:.0f}" for count in ("instructions", "messages")]


def ops_table(results: Json) -> str:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        counts = pool.map(counts_of, list(map(selection_of, NAMES)))

    def cell(row: Json) -> str:
        own = time_cell(row["kgen"])
        own = f"**{own}**" if row["kgen"] > row["compiled"] else own
        return f"{own} / {time_cell(row['compiled'])} / {time_cell(row['copy'])}"

    rows = (
        [
            op_named(name).__module__.rpartition(".")[2],
            f"`{op_named(name).__name__}`",
            *map(cell, results["ops"][name]),
            *own,
        ]
        for name, own in zip(NAMES, counts, strict=True)
    )
    return table(["engine", "op", "T=1", "T=64", "large T", "instructions", "messages"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    steps = parser.add_subparsers(dest="step", required=True)
    steps.add_parser("time").add_argument("-o", "--output", type=Path, required=True)
    steps.add_parser("table").add_argument("results", type=Path)
    options = parser.parse_args()
    if options.step == "table":
        print(ops_table(json.loads(options.results.read_text())), end="")
        return
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        list(pool.map(warm, NAMES))
    results: Json = {"device": torch.cuda.get_device_name(), "torch": torch.__version__, "ops": {}}
    for name in NAMES:
        results["ops"][name] = time_op(name)
        options.output.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
