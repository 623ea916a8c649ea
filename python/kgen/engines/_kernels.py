"""Finds the op that serves a call, and builds it the first time."""

import operator
import warnings
from typing import Any

import torch

from kgen import SPECS, Error, load

# Integers as wide as each size of element, for ops that only move bits.
BITS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}

_namespaces: dict[tuple[object, ...], str] = {}


@torch.compiler.assume_constant_result
def _namespace_of(family: str, name: str, target: str, *defines: tuple[str, object]) -> str:
    key = (name, target, *defines)
    if key not in _namespaces:
        # With some defines an input has no use, which is not the caller's concern.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r".*\[unused-input\]")
            ops = load(SPECS / "engines" / f"{family}.kgen", name, target, defines=dict(defines))
        _namespaces[key] = getattr(ops, name).default.namespace
    return _namespaces[key]


def kernel(family: str, name: str, like: torch.Tensor, **defines: object) -> Any:
    """The op of a kernel in specs/engines, for the device of `like`."""
    if torch.compiler.is_compiling():
        # The kernel is built for these sizes, so the graph must be too.
        defines = {
            key: operator.index(value) if type(value) is int else value
            for key, value in defines.items()
        }
    return getattr(
        getattr(torch.ops, _namespace_of(family, name, like.device.type, *defines.items())), name
    )


def dtype_of(tensor: torch.Tensor | None, otherwise: torch.dtype) -> torch.dtype:
    return otherwise if tensor is None else tensor.dtype


def flat(tensor: torch.Tensor | None) -> torch.Tensor | None:
    return tensor if tensor is None or tensor.dim() == 1 else tensor.reshape(-1)


def require(holds: bool, why: str) -> None:
    if not holds:
        raise Error(why)


def groups_of(width: int, group_size: int) -> int:
    require(
        group_size > 0 and width % group_size == 0,
        f"a row of {width} does not divide into groups of {group_size}",
    )
    return width // group_size
