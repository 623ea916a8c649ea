#!/usr/bin/env python3
"""Judges a kernel's outputs against its spec, independently of the compiler. It needs only NumPy.

oracle.py SPEC INPUTS.safetensors OUTPUTS.safetensors [-k KERNEL] [-D NAME=VALUE]...
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import numpy as np
from evaluation import Kernel
from storage import Tensors, read_tensors, rounded

HALF_ULP = {"f32": 2.0**-24, "f16": 2.0**-11, "bf16": 2.0**-8}
SMALLEST = {"f32": 1.2e-38, "f16": 6e-8, "bf16": 1.2e-38}


def mismatch(got: np.ndarray, want: np.ndarray, dtype: str, others: Any = ()) -> str | None:
    """Why one token's output is unacceptable, or None."""
    if dtype.startswith("i"):
        good = np.any([got == rounded(w, dtype) for w in (want, *others)], axis=0)
    else:
        with np.errstate(all="ignore"):
            largest = np.max(np.abs(want), where=np.isfinite(want), initial=0.0)
            allowed = (5e-5 + HALF_ULP[dtype]) * np.abs(want) + 2e-5 * largest + SMALLEST[dtype]
            allowed = allowed + 2 * np.fmax.reduce(
                [np.zeros(np.shape(want))] + [np.abs(w - want) for w in others]
            )
            close = np.isfinite(want) & (np.abs(got - want) <= allowed)
            good = close | (got == rounded(want, dtype)) | (np.isnan(got) & np.isnan(want))
    if np.all(good):
        return None
    at = tuple(int(i) for i in np.argwhere(~np.atleast_1d(good))[0])
    return f"at {list(at)} got {np.atleast_1d(got)[at]:.9g}, want {np.atleast_1d(want)[at]:.9g}"


def judge(kernel: Kernel, inputs: Tensors, outputs: Tensors) -> tuple[list[str], int]:
    """The faults in outputs, and how many tokens differ only where f32 cannot decide."""
    rows = [len(inputs[n]) for n, t in kernel.tensors.items() if t.per_token and t.role == "in"]
    tokens = rows[0] if rows else len(outputs[kernel.outputs[0]])
    for name in kernel.outputs:
        shape = (tokens, *kernel.tensors[name].shape)
        if name not in outputs or outputs[name].shape != shape:
            return [f"{name}: missing, or not of shape {shape}"], 0
    faults, excused = [], 0
    for token in range(tokens):
        stored = {name: outputs[name][token] for name in kernel.outputs}
        exact = kernel.run_token(inputs, token, stored)
        whys = {n: mismatch(stored[n], exact[n], kernel.tensors[n].dtype) for n in kernel.outputs}
        undecided = kernel.undecided
        if any(whys.values()):
            others = []
            for kernel.nudge in (1, -1, 2, 3):
                others.append(kernel.run_token(inputs, token, stored))
            kernel.nudge = 0
            whys = {
                n: mismatch(stored[n], exact[n], kernel.tensors[n].dtype, [o[n] for o in others])
                for n in whys
            }
        wrong = [f"token {token}, {name}: {why}" for name, why in whys.items() if why]
        sane = all(np.array_equal(np.isfinite(stored[n]), np.isfinite(exact[n])) for n in whys)
        sane &= all(
            len(np.unique(stored[n])) == len(np.unique(exact[n]))
            for n in whys
            if stored[n].dtype.kind == "i"
        )
        if wrong and undecided and sane:
            excused += 1
        else:
            faults += wrong
    if excused > 1 + tokens // 50:
        faults.append(f"{excused} of {tokens} tokens differ at near ties: too many to excuse")
    return faults, excused


def main() -> int:
    parser = argparse.ArgumentParser(description="Judge a kernel's outputs against its spec.")
    for name in ("spec", "inputs", "outputs"):
        parser.add_argument(name, type=Path)
    parser.add_argument("-k", "--kernel")
    parser.add_argument("-D", dest="defines", action="append", default=[], metavar="NAME=VALUE")
    args = parser.parse_args()
    kernel = Kernel(args.spec, args.kernel, dict(d.split("=", 1) for d in args.defines))
    faults, excused = judge(kernel, read_tensors(args.inputs)[0], read_tensors(args.outputs)[0])
    print(
        *faults[:10], f"{kernel.name}: {len(faults)} faults, {excused} near ties excused", sep="\n"
    )
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
