"""Launches a vendored folder's PTX from its manifest, as the runtime does, on PyTorch's tensors.

Working from the manifest lets any plan be timed at any token count, and lets ptxas assemble all
the folders side by side.
"""

import ctypes
import json
import math
import subprocess
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import torch
from cpu_kernels import with_its_case, zeroed_outputs

Json = dict[str, Any]
Launcher = Callable[[], None]
PROGRAMMATIC_STREAM_SERIALIZATION = 6
REQUIRED_CLUSTER_WIDTH = 11
EMPTY_PTX = b".version 7.0\n.target sm_80\n.address_size 64\n.visible .entry empty() { ret; }"


class _Attribute(ctypes.Structure):
    _fields_ = (("id", ctypes.c_int64), ("value", ctypes.c_int * 16))


class _Configuration(ctypes.Structure):
    _fields_ = (
        ("grid", ctypes.c_uint * 3),
        ("block", ctypes.c_uint * 3),
        ("shared_bytes", ctypes.c_uint),
        ("stream", ctypes.c_void_p),
        ("attributes", ctypes.POINTER(_Attribute)),
        ("attribute_count", ctypes.c_uint),
    )


@cache
def _driver() -> ctypes.CDLL:
    torch.zeros(1, device="cuda")  # Makes the primary context current.
    return ctypes.CDLL("libcuda.so.1")


def _call(name: str, *arguments: Any) -> None:
    if status := _driver()[name](*arguments):
        raise RuntimeError(f"{name} failed with CUDA error {status}")


def empty_kernel() -> Launcher:
    module, function = ctypes.c_void_p(), ctypes.c_void_p()
    _call("cuModuleLoadData", ctypes.byref(module), EMPTY_PTX)
    _call("cuModuleGetFunction", ctypes.byref(function), module, b"empty")

    def launch() -> None:
        stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
        _call("cuLaunchKernel", function, 1, 1, 1, 32, 1, 1, 0, stream, None, None)

    return launch


def _runs(variant: Json, capability: int) -> bool:
    name: str = variant["name"]
    return name == f"sm{capability}a" if name.endswith("a") else int(name[2:]) <= capability


def _resident_groups(function: ctypes.c_void_p, threads: int) -> int:
    """Those of as many clusters as run at once, or 0 if the entry has no clusters."""
    width, clusters = ctypes.c_int(), ctypes.c_int()
    _call("cuFuncGetAttribute", ctypes.byref(width), REQUIRED_CLUSTER_WIDTH, function)
    if width.value:
        one = _Configuration((width.value, 1, 1), (threads, 1, 1))
        _call("cuOccupancyMaxActiveClusters", ctypes.byref(clusters), function, ctypes.byref(one))
    return clusters.value * width.value


class Kernel:
    """The best variant of a folder's only kernel."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        kernels = json.loads(next(folder.glob("*.json")).read_text())["kernels"]
        self.manifest = with_its_case(kernels[0])
        major, minor = torch.cuda.get_device_capability()
        capability = 10 * major + minor
        self.variant: Json = next(v for v in self.manifest["variants"] if _runs(v, capability))
        suffix = "a" if self.variant["name"].endswith("a") else ""
        self.binary = scratch / f"{folder.name}.cubin"
        source = folder / self.variant["file"]
        subprocess.run(
            ["ptxas", f"-arch=sm_{capability}{suffix}", source, "-o", self.binary], check=True
        )
        self.module = ctypes.c_void_p()

    def _launcher(self, entry: Json, groups: int, values: list[Any], overlaps: bool) -> Launcher:
        if not self.module:
            _call("cuModuleLoad", ctypes.byref(self.module), bytes(self.binary))
        function = ctypes.c_void_p()
        _call("cuModuleGetFunction", ctypes.byref(function), self.module, entry["entry"].encode())
        groups = _resident_groups(function, entry["group_size"]) or groups
        slots = [
            ctypes.c_float(value)
            if isinstance(value, float)
            else ctypes.c_int64(value if isinstance(value, int) else value.data_ptr())
            for value in values
        ]
        overlap = _Attribute(PROGRAMMATIC_STREAM_SERIALIZATION, (1,))

        def launch(_alive: Any = values) -> None:
            configuration = _Configuration(
                (groups, 1, 1),
                (entry["group_size"], 1, 1),
                0,
                torch.cuda.current_stream().cuda_stream,
                ctypes.pointer(overlap),
                int(overlaps),
            )
            pointers = (ctypes.c_void_p * len(slots))(*map(ctypes.addressof, slots))
            _call("cuLaunchKernelEx", ctypes.byref(configuration), function, pointers, None)

        return launch

    def names(self, *roles: str) -> list[str]:
        return [tensor["name"] for tensor in self.manifest["tensors"] if tensor["role"] in roles]

    def new_outputs(self, tokens: int) -> Json:
        with torch.device("cuda"):
            return zeroed_outputs(self.manifest, tokens)

    def pack(self, tensors: Json) -> Json:
        """The packed form of each weight, by name."""
        packed = {}
        for packing in self.variant["packings"]:
            name = packing["tensor"]
            packed[name] = torch.empty(packing["bytes"], dtype=torch.uint8, device="cuda")
            self._launcher(packing, packing["groups"], [tensors[name], packed[name]], False)()
        return packed

    def plan_for(self, tensors: Json, tokens: int) -> Json:
        def is_aligned(tensor: Json, alignment: int) -> bool:
            value = tensors[tensor["name"]]
            is_strided = tensor["extent"] == "per_token"
            return not is_strided or value.stride(0) * value.element_size() % alignment == 0

        plans: list[Json] = self.variant["plans"]
        return next(
            plan
            for plan in plans
            if tokens <= (plan["max_tokens"] or tokens)
            and all(map(is_aligned, self.manifest["tensors"], plan["alignments"]))
        )

    def bind(self, tensors: Json, tokens: int, workspace: torch.Tensor) -> list[Launcher]:
        values: list[Any] = [tokens]
        for tensor in self.manifest["tensors"]:
            value = tensors[tensor["name"]]
            values.append(value)
            if tensor["extent"] in ("per_token", "table"):
                values.append(len(value) if tensor["extent"] == "table" else value.stride(0))
        plan = self.plan_for(tensors, tokens)
        rows = tokens + plan["workspace_token_multiple"]
        if rows * plan["workspace_bytes_per_token"] > len(workspace):
            raise ValueError("the workspace is too small")
        return [
            self._launcher(
                launch,
                sum(
                    math.ceil(tokens / part["tokens_per_tile"]) * part["groups_per_tile"]
                    for part in launch["grid"]
                ),
                [*values, workspace],
                launch["overlaps_previous"],
            )
            for launch in plan["launches"]
        ]
