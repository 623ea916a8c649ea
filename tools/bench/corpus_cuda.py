"""Times the corpus on a CUDA device, beside torch.compile and a copy, by the method of gpu.py."""

import json
import multiprocessing
import os
import sys
import tempfile
import traceback
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import gpu_kernels
import torch
from corpus import Kernel, kernels
from corpus_cases import Json, disagreements, tensors_for, token_counts
from gpu_measure import Trial, keeping_its_result, same_bits
from gpu_timing import Race, copies

LARGE_BYTES = 500_000_000


def on_device(make: Callable[[int], Json], tokens: int) -> Json:
    """Only this runs under a default device, since torch.compile cannot trace some calls there."""
    with torch.device("cuda"):
        return make(tokens)


class Entrant:
    """A kernel, its rival schedules and its twin, all compiled."""

    def __init__(self, kernel: Kernel, folder: Path, scratch: Path) -> None:
        self.kernel = kernel
        self.ours = gpu_kernels.Kernel(folder / kernel.name, scratch)
        self.others = {
            path.name.partition("@")[2]: gpu_kernels.Kernel(path, scratch)
            for path in sorted(folder.glob(f"{kernel.name}@*"))
        }
        self.counts = token_counts(kernel, self.ours.manifest, LARGE_BYTES)
        self.compiled = torch.compile(kernel.twin, fullgraph=True, dynamic=False)
        for tokens in self.counts:
            self.compiled(**on_device(kernel.inputs, tokens))
        torch.cuda.empty_cache()

    def row(self, tokens: int) -> Json:
        torch.manual_seed(0)
        make = partial(tensors_for, self.kernel, self.ours.manifest)
        trial = Trial(self.ours, tokens, partial(on_device, make))
        expected = trial.outputs(self.ours)
        twins = [partial(self.compiled, **trial.inputs(each)) for each in trial.sets]
        race = Race(trial.moved)
        laps = {
            "kgen": race.enter(trial.calls(self.ours)),
            "compiled": race.enter([[keeping_its_result(twin)] for twin in twins]),
            "copy": race.enter(copies(trial.moved)),
        }
        others = {name: race.enter(trial.calls(other)) for name, other in self.others.items()}
        race.run()
        return {
            "kernel": self.kernel.name,
            "tokens": tokens,
            "schedule": self.ours.plan_for(trial.first, tokens)["schedule"],
            **{name: race.microseconds(lap) for name, lap in laps.items()},
            "others": {name: race.microseconds(lap) for name, lap in others.items()},
            "faults": [
                f"{name} differs from the twin" for name in disagreements(expected, twins[0]())
            ]
            + [
                f"{name} gives other bits"
                for name, other in self.others.items()
                if not same_bits(expected, trial.outputs(other))
            ],
        }


def _measure_share(names: list[str], folder: Path, compiled: Any, device: Any) -> list[Json]:

    with tempfile.TemporaryDirectory() as scratch, torch.inference_mode():
        try:
            entrants = [Entrant(k, folder, Path(scratch)) for k in kernels() if k.name in names]
        except Exception:  # torch.compile's own cannot be sent to another process.
            raise RuntimeError(traceback.format_exc()) from None
        finally:
            compiled.wait()
        rows = []
        with device:
            for entrant in entrants:
                for tokens in entrant.counts:
                    rows.append(entrant.row(tokens))
                    print(json.dumps(rows[-1]), file=sys.stderr, flush=True)  # Survives a kill.
                    torch.cuda.empty_cache()  # Nothing else can use a dead graph's memory.
        return rows


def measure(names: list[str], folder: Path) -> Json:
    """Compiling takes most of the time, so processes do it side by side. Then each times alone."""
    count = min(len(names), len(os.sched_getaffinity(0)))
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    spawn = multiprocessing.get_context("spawn")
    with spawn.Manager() as manager, ProcessPoolExecutor(count, spawn) as pool:
        work = partial(
            _measure_share, folder=folder, compiled=manager.Barrier(count), device=manager.Lock()
        )
        shares = pool.map(work, [names[first::count] for first in range(count)])
        rows = [row for share in shares for row in share]
    return {"device": torch.cuda.get_device_name(), "rows": rows}
