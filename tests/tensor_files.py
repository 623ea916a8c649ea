"""Tensors as kernels store them, and safetensors files of them, with NumPy alone."""

import json
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

# In the order of kgen_type. A float type that NumPy lacks is held as its bits.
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
    "f8e5m2": "u1",
    "f8e8m0": "u1",
    "f4e2m1": "u1",  # Two values in each byte.
    "i16": "<i2",
    "u16": "<u2",
    "u32": "<u4",
}
FLOATS = ("f32", "f16", "bf16", "f8e4m3", "f8e5m2", "f8e8m0", "f4e2m1")
FILE_NAMES = {name: name.upper() for name in STORAGE} | {
    "f8e4m3": "F8_E4M3",
    "f8e5m2": "F8_E5M2",
    "f8e8m0": "F8_E8M0",
    "f4e2m1": "F4",
}


def _signed_values(bits, mantissa_bits, bias, specials):
    exponent, mantissa = np.divmod(np.arange(2 ** (bits - 1)), 2**mantissa_bits)
    significand = np.where(exponent, 2**mantissa_bits + mantissa, 2 * mantissa)
    magnitudes = significand * 2.0 ** (exponent - bias - mantissa_bits)
    magnitudes[len(magnitudes) - len(specials) :] = specials
    return np.concatenate([magnitudes, -magnitudes]).astype(np.float32)


# What each bit pattern of a small float stands for.
VALUES = {
    "f8e4m3": _signed_values(8, 3, 7, [np.nan]),
    "f8e5m2": _signed_values(8, 2, 15, [np.inf, np.nan, np.nan, np.nan]),
    "f8e8m0": np.append(2.0 ** np.arange(-127, 128), np.nan).astype(np.float32),
    "f4e2m1": _signed_values(4, 1, 1, []),
}


def _nearest_pattern(type, values):
    signed = type != "f8e8m0"
    patterns = len(VALUES[type]) // (1 + signed)
    finite = VALUES[type][:patterns].astype(np.float64)
    finite = finite[np.isfinite(finite)]
    middles = (finite[:-1] + finite[1:]) / 2
    below, above = (np.searchsorted(middles, abs(values), end) for end in ("left", "right"))
    nearest = np.where(below % 2, above, below) if signed else above
    return np.where(np.isnan(values), patterns - 1, nearest) + signed * patterns * np.signbit(
        values
    )


def values_in_an_element(type):
    return 2 if type == "f4e2m1" else 1


def _with_last_axis_times(factor, shape):
    return (*shape[:-1], *(int(size * factor) for size in shape[-1:]))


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
        elif type in VALUES:
            values = _nearest_pattern(type, values)
        if type == "f4e2m1":
            values = values[..., ::2] | values[..., 1::2] << 4
        with np.errstate(over="ignore"):
            return Tensor(type, np.array(values).astype(STORAGE[type]))

    @property
    def values(self):
        if self.type == "bf16":
            return (self.raw.astype(np.uint32) << np.uint32(16)).view(np.float32)
        if self.type == "f4e2m1":
            halves = np.stack([self.raw & 15, self.raw >> 4], axis=-1)
            return VALUES[self.type][halves].reshape(_with_last_axis_times(2, self.raw.shape))
        return VALUES[self.type][self.raw] if self.type in VALUES else self.raw

    def __getitem__(self, index):
        return Tensor(self.type, self.raw[index])


def differences(got, want):
    """Where two tensors differ in their bits. All NaNs count as equal."""
    assert (got.type, got.raw.shape) == (want.type, want.raw.shape)
    unsigned = f"u{got.raw.itemsize}"
    differ = got.raw.view(unsigned) != want.raw.view(unsigned)
    if got.type in FLOATS and got.type != "f4e2m1" and differ.any():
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
            "shape": _with_last_axis_times(values_in_an_element(tensor.type), tensor.raw.shape),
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
        shape = _with_last_axis_times(1 / values_in_an_element(type), entry["shape"])
        raw = np.frombuffer(data[first:end], STORAGE[type]).reshape(shape)
        tensors[name] = Tensor(type, raw.copy())
    return tensors, metadata
