"""Calls the kernels of a vendored folder through its C API, on PyTorch's CPU tensors."""

import ctypes
import json
import os
import struct
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch

TARGETS = {"cpu": 2, "ref": 4}
ARCHITECTURES = {"avx2": "x86-64-v3", "avx512": "x86-64-v4", "amx": "x86-64-v4"}
DTYPES = {
    "f32": torch.float32,
    "bf16": torch.bfloat16,
    "f16": torch.float16,
    "f8e4m3": torch.float8_e4m3fn,
    "f8e5m2": torch.float8_e5m2,
    "f8e8m0": torch.float8_e8m0fnu,
    "f4e2m1": torch.uint8,  # Two to a byte.
    "i8": torch.int8,
    "u8": torch.uint8,
    "i32": torch.int32,
    "i64": torch.int64,
}
TABLE_HEIGHT = 8192
Pointer = ctypes.c_void_p
Timer = Callable[[int], float]  # From a number of calls to the seconds that they took.


def _argument(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return Pointer(value.data_ptr())
    return ctypes.c_int64(value) if isinstance(value, int) else value


def with_its_case(kernel: dict[str, Any]) -> dict[str, Any]:
    """A kernel of fixed sizes is a family of one case if it has a feature that only families do."""
    (case,) = kernel.get("cases", [{}])
    return kernel | dict(case)


def _target_of(variant: str) -> int:
    return TARGETS["ref" if variant == "ref" else "cpu"]


class Folder:
    """A folder, compiled as an engine would: at -O2, for no particular processor."""

    def __init__(self, path: Path, build: Path, variant: str) -> None:
        compiler = [os.environ.get("CXX", "c++"), "-std=c++17", "-O2", "-fPIC", f"-I{path}"]
        timing = Path(__file__).with_name("cpu_native.cpp")
        own = build / f"{variant}.o"
        subprocess.run(
            [*compiler, f"-march={ARCHITECTURES[variant]}", "-c", timing, "-o", own], check=True
        )

        def compiled(source: Path) -> Path:
            output = build / f"{source.name}.o"
            if not output.exists():
                subprocess.run([*compiler, "-c", source, "-o", output], check=True)
            return output

        sources = sorted(set(path.glob("*.cpp")) - {path / "kgen_bridge.cpp"})
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = [own, *pool.map(compiled, sources)]
        library = build / f"{variant}.so"
        archives = sorted(path.glob("*.a"))
        subprocess.run([*compiler, "-shared", *objects, *archives, "-o", library], check=True)

        self.library = ctypes.CDLL(str(library))
        manifests = [json.loads(file.read_text()) for file in path.glob("*.json")]
        self.abi = manifests[0]["abi"]
        self.kernels = {
            k["name"]: with_its_case(k) for manifest in manifests for k in manifest["kernels"]
        }
        self.pools: dict[int, Pointer] = {}

    def has_variant(self, kernel: str, variant: str) -> bool:
        return any(each["name"] == variant for each in self.kernels[kernel]["variants"])

    def find(self, name: str, variant: str) -> tuple[Any, Pointer]:
        """The kernel's descriptor, and its variant or null."""
        kernel = ctypes.byref(ctypes.c_char.in_dll(self.library, f"{name}_kernel"))
        arguments = kernel, _target_of(variant), variant.encode()
        return kernel, Pointer(self.call("kgen_find_variant", Pointer, *arguments))

    def runs(self, name: str, variant: str) -> bool:
        """Whether the kernel has that variant, and this machine can take it."""
        kernel, found = self.find(name, variant)
        return (
            bool(found) and self.call("kgen_load_variant", ctypes.c_int, kernel, found, None) == 0
        )

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        function = self.library[f"{name}_abi{self.abi}" if name.startswith("kgen_") else name]
        function.restype = result
        return function(*map(_argument, arguments))

    def check(self, succeeded: bool) -> None:
        if not succeeded:
            raise RuntimeError(self.call("kgen_last_error", ctypes.c_char_p).decode())

    def ask(self, name: str, *arguments: Any) -> int:
        """Calls a function whose last parameter receives a size or a pointer."""
        answer = ctypes.c_size_t()
        self.check(self.call(name, ctypes.c_int, *arguments, ctypes.byref(answer)) == 0)
        return answer.value

    def threads(self, count: int) -> Pointer:
        if count > 1 and count not in self.pools:
            pool = self.ask("kgen_pool_create", count)
            self.pools[count] = Pointer(self.call("kgen_pool_threads", Pointer, pool))
        return self.pools.get(count, Pointer())

    def timer(self, name: str, *arguments: Any) -> Timer:
        def seconds(calls: int) -> float:
            taken = self.call(name, ctypes.c_double, calls, *arguments)
            self.check(taken >= 0)
            return float(taken)

        return seconds


def zeroed_outputs(kernel: dict[str, Any], tokens: int) -> dict[str, Any]:
    return {
        tensor["name"]: torch.zeros(tokens, *tensor["shape"], dtype=DTYPES[tensor["type"]])
        for tensor in kernel["tensors"]
        if tensor["role"] == "out"
    }


def random_tensors(kernel: dict[str, Any], tokens: int) -> dict[str, Any]:
    """Inputs of a model's usual magnitudes, and zeroed outputs, for a kernel of a manifest."""
    torch.manual_seed(0)
    tensors: dict[str, Any] = {}
    for tensor in kernel["tensors"]:
        leading = {"per_token": [tokens], "table": [TABLE_HEIGHT]}.get(tensor["extent"], [])
        shape, dtype = leading + tensor["shape"], DTYPES[tensor["type"]]
        if tensor["extent"] == "scalar":
            value: Any = 8.0
        elif tensor["role"] == "out":
            value = torch.zeros(shape, dtype=dtype)
        elif not dtype.is_floating_point:
            value = torch.randint(TABLE_HEIGHT, shape, dtype=dtype)
        else:
            spread = shape[-1] ** -0.5 if tensor["role"] == "weight" else 1.0
            value = torch.empty(shape, dtype=dtype).normal_(0, spread)
            value *= 0.1 if tensor["name"] == "bias" else 1
        tensors[tensor["name"]] = value
    return tensors


def least_bytes(kernel: dict[str, Any], tensors: dict[str, Any], tokens: int) -> int:
    """What any implementation must read and write."""
    total = 0
    for tensor in kernel["tensors"]:
        value = tensors[tensor["name"]]
        if tensor["extent"] == "table":
            total += value[:tokens].nbytes
        elif tensor["extent"] != "scalar":
            total += value.nbytes * (2 if tensor["role"] == "inout" else 1)
    return total


class Call:
    """One variant of a kernel, bound to tensors, with its weights packed."""

    def __init__(
        self, folder: Folder, name: str, variant: str, tensors: dict[str, Any], tokens: int
    ) -> None:
        kernel, target = folder.kernels[name], _target_of(variant)
        self.folder = folder
        self.kernel, self.variant = folder.find(name, variant)
        self.args = ctypes.create_string_buffer(kernel["args_size"])
        self.buffers = list(tensors.values())

        struct.pack_into("q", self.args, 0, tokens)
        for index, tensor in enumerate(kernel["tensors"]):
            value, offset = tensors[tensor["name"]], tensor["offset"]
            if tensor["extent"] == "scalar":
                struct.pack_into("f", self.args, offset, value)
            elif tensor["role"] == "weight":
                buffer = self._buffer(folder.ask("kgen_packed_size", self.kernel, index, target))
                packing = value, buffer, buffer.nbytes, ctypes.byref(self.args, offset), None
                arguments = self.kernel, index, self.variant, *packing
                folder.check(folder.call("kgen_pack_variant", ctypes.c_int, *arguments) == 0)
            elif tensor["extent"] == "shared":
                struct.pack_into("P", self.args, offset, value.data_ptr())
            else:
                second = len(value) if tensor["extent"] == "table" else value.stride(0)
                struct.pack_into("Pq", self.args, offset, value.data_ptr(), second)
        space = self._buffer(folder.ask("kgen_workspace_size", self.kernel, target, tokens))
        struct.pack_into("PN", self.args, kernel["workspace_offset"], space.data_ptr(), len(space))

    def _buffer(self, size: int) -> torch.Tensor:
        self.buffers.append(torch.zeros(size, dtype=torch.uint8))
        return self.buffers[-1]

    def timer(self, threads: int = 1) -> Timer:
        """Valid while this object lives."""
        arguments = self.kernel, self.variant, self.args, self.folder.threads(threads)
        return self.folder.timer("time_kernel", *arguments)
