"""libkgen_ops.so, and what Python reads of the structs in kgen/kernel.h and kgen/family.h."""

import ctypes as c
import functools
from collections.abc import Iterator
from itertools import count, takewhile
from pathlib import Path

from ._command import HOME, Error

WEIGHT, OUT = 1, 2
PER_TOKEN = 2
UNSET = -(2**63)


class Tensor(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        *((name, c.c_int32) for name in ("role", "type", "extent", "rank")),
        ("rest", c.c_int64 * 3),
    )


class Parameter(c.Structure):
    _fields_ = (("name", c.c_char_p), ("rest", c.c_int64 * 7))


class Kernel(c.Structure):
    """The last two fields are there only in a family, which has no `reported`."""

    _fields_ = (
        *((name, c.c_char_p) for name in ("name", "symbol", "stamp")),
        ("tensor_count", c.c_int32),
        ("tensors", c.POINTER(Tensor)),
        ("variants_and_sizes", c.c_int64 * 4),
        ("reported", c.c_void_p),
        ("family_reported", c.c_void_p),
        ("parameter_count", c.c_int32),
        ("parameters", c.POINTER(Parameter)),
    )

    def declarations(self) -> dict[str, Tensor]:
        return {each.name.decode(): each for each in self.tensors[: self.tensor_count]}

    def parameter_names(self) -> list[str]:
        own = [] if self.reported else self.parameters[: self.parameter_count]
        return [each.name.decode() for each in own]


class Query(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("type", c.c_int32),
        ("rank", c.c_int32),
        ("shape", c.c_int64 * 4),
    )


def check(failure: bytes | None) -> None:
    if failure:
        raise Error(failure.decode())


@functools.cache
def library() -> c.CDLL:
    opened = c.CDLL(str(HOME / "lib" / "libkgen_ops.so"))
    for name in ("open", "schema", "implement", "describe"):
        getattr(opened, f"kgen_ops_{name}").restype = c.c_char_p
    check(opened.kgen_ops_open())
    return opened


def kernels_in(path: Path) -> Iterator[Kernel]:
    first = c.c_void_p.in_dll(c.CDLL(str(path)), "kgen_kernels")
    table = c.cast(c.addressof(first), c.POINTER(c.c_void_p))
    return map(Kernel.from_address, takewhile(bool, (table[index] for index in count())))


def use_sycl(path: Path) -> None:
    library().kgen_ops_use_sycl(c.byref(c.c_void_p.in_dll(c.CDLL(str(path)), "kgen_sycl")))
