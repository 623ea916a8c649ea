"""What kgen.load and an eager call cost the host: python_host_cost.py [cpu|cuda|xpu]"""

import os
import sys
import tempfile
import time
import timeit

import kgen
import torch

CALLS = 500  # Few enough for a GPU's queue to take them all.


def main() -> None:
    device = sys.argv[1] if len(sys.argv) > 1 else "cpu"
    x = torch.ones(1, 64, dtype=torch.bfloat16, device=device)
    with tempfile.TemporaryDirectory() as os.environ["KGEN_CACHE"]:
        for which in ("first", "cached"):
            start = time.perf_counter()
            ops = kgen.load(kgen.SPECS / "engines/norms.kgen", "rms_norm", defines={"H": 64})
            print(f"{which} load: {time.perf_counter() - start:.2f} s")
    op, gain, y = ops.rms_norm, x[0].clone(), x.clone()
    calls = {
        "op": lambda: op(x, gain, 1e-6),
        "op.out": lambda: op.out(x, gain, 1e-6, y=y),
        "torch.add": lambda: torch.add(x, y),
    }
    for name, call in calls.items():
        seconds = timeit.repeat(call, getattr(torch, device).synchronize, number=CALLS, repeat=41)
        print(f"{name}: {sorted(seconds)[20] / CALLS * 1e6:.2f} us")


if __name__ == "__main__":
    main()
