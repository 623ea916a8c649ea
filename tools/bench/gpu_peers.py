"""Finds other projects' kernels in a folder, and checks their results against kgen's."""

import runpy
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpu_targets import CASES
from torch import Tensor

Named = dict[str, Any]
# Wide enough for a peer that rounds its weights or its outputs to bf16.
VALUE_TOLERANCE = 1e-2
# Scores that differ in their last bit can swap two picks.
INDEX_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Peer:
    name: str
    version: str
    kernel: str
    # From the kernel's inputs by name, and a configuration, to the call that is timed.
    bind: Callable[[Named, Any], Callable[[], Any]]
    # From the inputs and what the call returned, to the outputs in the spec's order. Not timed.
    outputs: Callable[[Named, Any], Sequence[Tensor]] = lambda _, returned: returned
    # From a token count to what `bind` is tried with. Empty if the peer cannot take that count.
    configurations: Callable[[int], Sequence[Any]] = lambda _: [None]


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[-300:]}"


def load(folder: Path, kernels: Iterable[str] = CASES) -> tuple[list[Peer], list[str]]:
    """The `PEERS` of each Python file in the folder, and why any file could not give them."""
    sys.path.append(str(folder.resolve()))  # For the code that those files import.
    peers, failures = [], []
    for file in sorted(folder.glob("[!_]*.py")):
        try:
            found = runpy.run_path(str(file))["PEERS"]
            if unknown := {peer.kernel for peer in found} - set(kernels):
                raise ValueError(f"the benchmark has no kernel {min(unknown)}")
            peers += found
        except Exception as error:
            failures.append(f"{file.name}: {describe(error)}")
    return peers, failures


def check(outputs: Sequence[Tensor], expected: dict[str, Tensor]) -> None:
    if len(outputs) != len(expected):
        raise ValueError(f"it gives {len(outputs)} outputs, not {len(expected)}")
    for value, (name, wanted) in zip(outputs, expected.items(), strict=True):
        if value.shape != wanted.shape:
            raise ValueError(f"{name} has shape {list(value.shape)}, not {list(wanted.shape)}")
        if wanted.is_floating_point():
            error = (value.float() - wanted.float()).norm() / wanted.float().norm()
            limit = VALUE_TOLERANCE
        else:
            error, limit = (value != wanted).float().mean(), INDEX_TOLERANCE
        if not error <= limit:  # NaN fails too.
            raise ValueError(f"{name} differs from kgen's by {float(error):.2g}")
