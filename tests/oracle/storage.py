"""Element types and safetensors files, for the oracle alone."""

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np

STORAGE = {"f32": "<f4", "f16": "<f2", "bf16": "<u2", "i32": "<i4", "i64": "<i8", "f64": "<f8"}
Tensors = dict[str, np.ndarray]


def rounded(x: Any, dtype: str) -> np.ndarray:
    """The value that x has once stored as dtype, as float64 or int64."""
    if dtype.startswith("i"):
        return np.asarray(x).astype(STORAGE[dtype]).astype(np.int64)
    x = np.asarray(x, np.float64)
    if dtype != "bf16":
        return x.astype(STORAGE[dtype]).astype(np.float64)
    bits = x.astype(np.float32).view(np.uint32).astype(np.uint64)
    bits = (bits + 0x7FFF + ((bits >> np.uint64(16)) & np.uint64(1))).astype(np.uint32)
    nearest = np.asarray(bits & np.uint32(0xFFFF0000), np.uint32).view(np.float32)
    return np.where(np.isnan(x), np.nan, nearest.astype(np.float64))


def read_tensors(path: Path) -> tuple[Tensors, dict[str, str]]:
    """A safetensors file's tensors, widened to float64 or int64, and their stored types."""
    blob = path.read_bytes()
    (size,) = struct.unpack("<Q", blob[:8])
    tensors, types = {}, {}
    for name, entry in json.loads(blob[8 : 8 + size]).items():
        if name == "__metadata__":
            continue
        dtype = types[name] = entry["dtype"].lower()
        begin, end = (8 + size + offset for offset in entry["data_offsets"])
        raw = np.frombuffer(blob[begin:end], STORAGE[dtype])
        if dtype == "bf16":
            raw = (raw.astype(np.uint32) << 16).view(np.float32)
        tensors[name] = raw.astype(np.int64 if dtype[0] == "i" else np.float64).reshape(
            entry["shape"]
        )
    return tensors, types


def write_tensors(path: Path, tensors: Tensors, types: dict[str, str]) -> None:
    header, data = {}, b""
    for name, value in tensors.items():
        flat = rounded(value, types[name]).reshape(-1)
        if types[name] == "bf16":
            flat = flat.astype(np.float32).view(np.uint32) >> 16
        raw = flat.astype(STORAGE[types[name]]).tobytes()
        header[name] = {
            "dtype": types[name].upper(),
            "shape": list(np.shape(value)),
            "data_offsets": [len(data), len(data) + len(raw)],
        }
        data += raw
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)
