#!/usr/bin/env python3
"""Judges a kernel's outputs against its spec, independently of the compiler. It needs only NumPy.

oracle.py SPEC INPUTS.safetensors OUTPUTS.safetensors [-k KERNEL] [-D NAME=VALUE]...
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import numpy as np
from evaluation import Kernel, Write
from storage import Tensors, is_float, read_tensors, rounded

MANTISSA_BITS = {
    "f32": 23,
    "f16": 10,
    "bf16": 7,
    "f8e4m3": 3,
    "f8e5m2": 2,
    "f8e8m0": 0,
    "f4e2m1": 1,
}
SMALLEST = {"f16": 6e-8, "f8e4m3": 2.0**-10, "f8e5m2": 2.0**-17, "f4e2m1": 0.25}
NUDGES = (1, -1, 2, 3)


def acceptable(got: np.ndarray, want: np.ndarray, dtype: str, others: Any = ()) -> np.ndarray:
    if not is_float(dtype):
        return np.asarray(np.any([got == rounded(w, dtype) for w in (want, *others)], axis=0))
    with np.errstate(all="ignore"):
        largest = np.max(np.abs(want), where=np.isfinite(want), initial=0.0)
        relative = 5e-5 + 2.0 ** (-1 - MANTISSA_BITS[dtype])
        allowed = relative * np.abs(want) + 2e-5 * largest + SMALLEST.get(dtype, 1.2e-38)
        allowed = allowed + 2 * np.fmax.reduce(
            [np.zeros(np.shape(want))] + [np.abs(w - want) for w in others]
        )
        close = np.isfinite(want) & (np.abs(got - want) <= allowed)
        return np.asarray(close | (got == rounded(want, dtype)) | (np.isnan(got) & np.isnan(want)))


def mismatch(got: np.ndarray, want: np.ndarray, dtype: str, others: Any = ()) -> str | None:
    """Why one token's output is unacceptable, or None."""
    good = acceptable(got, want, dtype, others)
    if np.all(good):
        return None
    at = tuple(int(i) for i in np.argwhere(~np.atleast_1d(good))[0])
    return f"at {list(at)} got {np.atleast_1d(got)[at]:.9g}, want {np.atleast_1d(want)[at]:.9g}"


def judge_table(
    name: str, dtype: str, before: np.ndarray, after: np.ndarray, writes: list[Write]
) -> list[str]:
    """Each element must hold a value that some token wrote, or else the fill, or else its own."""
    got = after.reshape(-1)
    good = (got == before.reshape(-1)) | ((got != got) & (before != before).reshape(-1))
    for fills in (True, False):
        chosen = [w for w in writes if w.name == name and w.fills == fills]
        for write in chosen:
            good[write.positions[write.positions >= 0]] = False
        for write in chosen:
            inside = write.positions >= 0
            fits = acceptable(got[write.positions[inside]], write.values[inside], dtype)
            good[write.positions[inside][fits]] = True
    return [f"{name}: element {at} is {got[at]}" for at in np.flatnonzero(~good)]


def judge(kernel: Kernel, inputs: Tensors, outputs: Tensors) -> tuple[list[str], int]:
    """The faults in outputs, and how many tokens differ only where f32 cannot decide. No token may
    read an element of a table that another one writes."""
    rows = [
        len(t)
        for n, t in (outputs | inputs).items()
        if n in kernel.tensors and kernel.tensors[n].per_token
    ]
    tokens = rows[0] if rows else 1
    written = [n for n in kernel.outputs if n in inputs or kernel.tensors[n].role == "out"]
    for name in written:
        tensor = kernel.tensors[name]
        shape = (
            inputs[name].shape if name in inputs else (tokens,) * tensor.per_token + tensor.shape
        )
        if name not in outputs or outputs[name].shape != shape:
            return [f"{name}: missing, or not of shape {shape}"], 0
    outputs = {name: outputs[name] for name in written}
    kernel.start_call(inputs, tokens, outputs)
    faults, excused, writes = [], 0, []
    for token in range(max(tokens, 1)):
        stored = kernel.stored_by(outputs, token)
        exact = kernel.run_token(inputs, token, stored)
        writes += [w for w in kernel.writes if (token == 0 if w.fills else token < tokens)]
        whys = {n: mismatch(stored[n], exact[n], kernel.tensors[n].dtype) for n in stored}
        undecided = kernel.undecided
        if any(whys.values()):
            others = []
            for kernel.nudge in NUDGES:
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
    for name in written:
        if kernel.tensors[name].leading == "?":
            faults += judge_table(
                name, kernel.tensors[name].dtype, inputs[name], outputs[name], writes
            )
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
    call = read_tensors(args.inputs)
    kernel = Kernel(args.spec, args.kernel, dict(d.split("=", 1) for d in args.defines), call)
    faults, excused = judge(kernel, call[0], read_tensors(args.outputs)[0])
    print(
        *faults[:10], f"{kernel.name}: {len(faults)} faults, {excused} near ties excused", sep="\n"
    )
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
