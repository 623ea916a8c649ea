"""Element types and safetensors files, for the oracle alone."""

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np

STORAGE = {
    "f64": "<f8", "f32": "<f4", "f16": "<f2", "bf16": "<u2", "f8e4m3": "u1", "f8e5m2": "u1",
    "f8e8m0": "u1", "f4e2m1": "u1", "i64": "<i8", "i32": "<i4", "i16": "<i2", "i8": "i1",
    "u32": "<u4", "u16": "<u2", "u8": "u1", "bool": "?",
}  # fmt: skip
IN_FILES = {name: name.upper().replace("F8E", "F8_E") for name in STORAGE} | {"f4e2m1": "F4"}
Tensors = dict[str, np.ndarray]


def magnitudes(exponent_bits: int, mantissa_bits: int, finite: int) -> np.ndarray:
    exponent, mantissa = np.divmod(np.arange(finite), 2**mantissa_bits)
    whole = np.where(exponent, 2**mantissa_bits + mantissa, 2 * mantissa)
    return whole * 2.0 ** (exponent - mantissa_bits - 2 ** (exponent_bits - 1) + 1)


# The finite values that are not negative, by pattern, and what the patterns after them mean.
SMALL_FLOATS = {
    "f8e4m3": (magnitudes(4, 3, 127), [np.nan]),
    "f8e5m2": (magnitudes(5, 2, 124), [np.inf, np.nan, np.nan, np.nan]),
    "f8e8m0": (2.0 ** (np.arange(255) - 127), [np.nan]),
    "f4e2m1": (magnitudes(2, 1, 8), []),
}


def is_float(dtype: str) -> bool:
    return dtype.startswith(("f", "bf"))


def encoded(x: Any, dtype: str) -> np.ndarray:
    x = np.asarray(x)
    if dtype == "bf16":
        bits = x.astype(np.float32).view(np.uint32).astype(np.uint64)
        bits = (bits + 0x7FFF + ((bits >> np.uint64(16)) & np.uint64(1))) >> np.uint64(16)
        return np.where(np.isnan(x), 0x7FC0, bits).astype("<u2")
    if dtype not in SMALL_FLOATS:
        return x.astype(STORAGE[dtype])
    finite, rest = SMALL_FLOATS[dtype]
    x, count = x.astype(np.float64), len(finite) + len(rest)
    middles = (finite[:-1] + finite[1:]) / 2
    below, above = (np.searchsorted(middles, np.abs(x), side) for side in ("left", "right"))
    if dtype == "f8e8m0":
        return np.where(np.isnan(x), 255, above).astype("u1")
    nearest = np.where(below % 2, above, below) + count * np.signbit(x)
    return np.where(np.isnan(x), count - 1, nearest).astype("u1")


def decoded(raw: np.ndarray, dtype: str) -> np.ndarray:
    if dtype == "bf16":
        return (
            np.asarray(raw.astype(np.uint32) << np.uint32(16)).view(np.float32).astype(np.float64)
        )
    if dtype in SMALL_FLOATS:
        values = np.concatenate(SMALL_FLOATS[dtype])
        return np.asarray(np.concatenate([values, -values])[raw])
    return raw.astype(np.float64 if is_float(dtype) else bool if dtype == "bool" else np.int64)


def rounded(x: Any, dtype: str) -> np.ndarray:
    """The value that x has once stored as dtype, as float64, int64 or bool."""
    with np.errstate(over="ignore"):
        return decoded(encoded(x, dtype), dtype)


def read_tensors(path: Path) -> tuple[Tensors, dict[str, str]]:
    """A safetensors file's tensors, widened as by `rounded`, and their stored types."""
    blob = path.read_bytes()
    (size,) = struct.unpack("<Q", blob[:8])
    tensors, types = {}, {}
    for name, entry in json.loads(blob[8 : 8 + size]).items():
        if name == "__metadata__":
            continue
        dtype = types[name] = next(
            ours for ours, theirs in IN_FILES.items() if theirs == entry["dtype"]
        )
        begin, end = (8 + size + offset for offset in entry["data_offsets"])
        raw = np.frombuffer(blob[begin:end], STORAGE[dtype])
        if dtype == "f4e2m1":
            raw = np.stack([raw & 15, raw >> 4], -1)
        tensors[name] = decoded(raw, dtype).reshape(entry["shape"])
    return tensors, types


def write_tensors(path: Path, tensors: Tensors, types: dict[str, str]) -> None:
    header, data = {}, b""
    for name, value in tensors.items():
        flat = encoded(value, types[name]).reshape(-1)
        raw = (flat[::2] | flat[1::2] << 4 if types[name] == "f4e2m1" else flat).tobytes()
        header[name] = {
            "dtype": IN_FILES[types[name]],
            "shape": list(np.shape(value)),
            "data_offsets": [len(data), len(data) + len(raw)],
        }
        data += raw
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)
