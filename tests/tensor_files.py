"""Tensors as kernels store them, and safetensors files of them, with NumPy alone."""

import json
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

# In the order of kgen_type. NumPy lacks two of the float types, so those are held as their bits.
STORAGE = {
    "f32": "<f4",
    "f16": "<f2",
    "bf16": "<u2",
    "f8e4m3": "u1",
    "i64": "<i8",
    "i32": "<i4",
    "i8": "i1",
    "u8": "u1",
    "bool": "?",
}
FLOATS = ("f32", "f16", "bf16", "f8e4m3")
FILE_NAMES = {name: name.upper() for name in STORAGE} | {"f8e4m3": "F8_E4M3"}


def _f8_values():
    exponent, mantissa = np.divmod(np.arange(128), 8)
    magnitudes = np.where(exponent, 8 + mantissa, 2 * mantissa) * 2.0 ** (exponent - 10)
    magnitudes[127] = np.nan
    return np.concatenate([magnitudes, -magnitudes]).astype(np.float32)


F8_VALUES = _f8_values()


@dataclass(frozen=True)
class Tensor:
    type: str
    raw: np.ndarray

    @staticmethod
    def of(type, values):
        values = np.asarray(values)
        if type == "bf16":
            bits = values.astype(np.float32).view(np.uint32).astype(np.uint64)
            values = (bits + 0x7FFF + (bits >> np.uint64(16) & np.uint64(1))) >> np.uint64(16)
        elif type == "f8e4m3":
            middles = (F8_VALUES[:126].astype(np.float64) + F8_VALUES[1:127]) / 2
            below, above = (np.searchsorted(middles, abs(values), end) for end in ("left", "right"))
            nearest_even = np.where(below % 2, above, below)
            values = np.where(np.isnan(values), 127, nearest_even) + 128 * np.signbit(values)
        with np.errstate(over="ignore"):
            return Tensor(type, np.array(values).astype(STORAGE[type]))

    @property
    def values(self):
        if self.type == "bf16":
            return (self.raw.astype(np.uint32) << np.uint32(16)).view(np.float32)
        return F8_VALUES[self.raw] if self.type == "f8e4m3" else self.raw

    def __getitem__(self, index):
        return Tensor(self.type, self.raw[index])


def differences(got, want):
    """Where two tensors differ in their bits. All NaNs count as equal."""
    assert (got.type, got.raw.shape) == (want.type, want.raw.shape)
    unsigned = f"u{got.raw.itemsize}"
    differ = got.raw.view(unsigned) != want.raw.view(unsigned)
    if got.type in FLOATS and differ.any():
        differ &= ~(np.isnan(got.values) & np.isnan(want.values))
    return np.argwhere(differ) if differ.any() else []


def write_tensors(path, tensors, metadata=None):
    header = {"__metadata__": metadata} if metadata else {}
    widest_first = sorted(tensors.items(), key=lambda item: -item[1].raw.itemsize)
    end = 0
    for name, tensor in widest_first:
        start, end = end, end + tensor.raw.nbytes
        header[name] = {
            "dtype": FILE_NAMES[tensor.type],
            "shape": tensor.raw.shape,
            "data_offsets": [start, end],
        }
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with Path(path).open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        file.writelines(tensor.raw.tobytes() for _, tensor in widest_first)


def read_tensors(path):
    """A file's tensors, and its metadata."""
    data = Path(path).read_bytes()
    start = 8 + struct.unpack_from("<Q", data)[0]
    header = json.loads(data[8:start])
    metadata = header.pop("__metadata__", {})
    types = {in_file: name for name, in_file in FILE_NAMES.items()}
    tensors = {}
    for name, entry in header.items():
        type = types[entry["dtype"]]
        first, end = (start + offset for offset in entry["data_offsets"])
        raw = np.frombuffer(data[first:end], STORAGE[type]).reshape(entry["shape"])
        tensors[name] = Tensor(type, raw.copy())
    return tensors, metadata
