"""Seeded arguments for a kernel."""

import zlib
from dataclasses import dataclass

import numpy as np
from catalogue import LOCAL_BYTES, SLOT, SLOTS

COUNT = SLOT * SLOTS
UNWRITTEN = 0xA5


@dataclass
class Arguments:
    source: np.ndarray
    destination: np.ndarray
    others: list[bytes | None]

    def settings(self, buffers):
        """The index, size and bytes of each argument. A local pointer has only a size."""
        values = [bytes(np.uint64(buffer).data) for buffer in buffers] + self.others
        return [(i, len(value) if value else LOCAL_BYTES, value) for i, value in enumerate(values)]


def random_bits(random, dtype, count=COUNT):
    return np.frombuffer(random.bytes(count * dtype.itemsize), dtype)


def integer_edges(dtype):
    """The values that are tried in all pairs, and further ones."""
    bits = 8 * dtype.itemsize
    top, middle = 1 << bits - 1, 1 << bits // 2
    paired = [0, 1, 2, 3, -1, -2, bits - 1, bits, top - 1, top, top + 1, top // 2]
    paired += [middle - 1, middle, middle // 2, -middle]
    # These lie on and beside the ties of a conversion to half, float or double.
    ties = [(1 << digits) + step for digits in (11, 24, 53) for step in (1, 3)]
    further = [sign * (tie * 4 + step) for tie in ties for step in (-1, 0, 1) for sign in (1, -1)]
    return [np.array([n % (1 << bits) for n in ns], "u8").astype(dtype) for ns in (paired, further)]


def float_edges(dtype):
    limits = np.finfo(dtype)
    paired = [0, 1, np.inf, np.nan, limits.max, limits.tiny, limits.smallest_subnormal, 2.5]
    centres = [0.5, 1.5, 127.5, 255.5, 65504, 65520, 1 + 2.0**-11, 1 + 2.0**-24, 2.0**-25]
    centres = np.array(centres + [2.0**power for power in (15, 23, 31, 32, 63, 64)], dtype)
    further = [centres, *(np.nextafter(centres, dtype.type(end)) for end in (0, np.inf))]
    return [np.append(values, -values) for values in (np.array(paired, dtype), np.array(further))]


def with_edges(random, dtype):
    bits = random_bits(random, dtype)
    if dtype.kind == "f":
        paired, further = float_edges(dtype)
        ordinary = random.normal(size=COUNT) * 2.0 ** random.integers(-6, 12, COUNT)
    else:
        paired, further = integer_edges(dtype)
        ordinary = bits >> random.integers(8 * dtype.itemsize, size=COUNT).astype(dtype)
    edges = random.choice(np.append(paired, further), COUNT)
    kinds = random.integers(3, size=COUNT)
    values = np.choose(kinds, [bits, ordinary.astype(dtype), edges]).reshape(SLOTS, SLOT)
    values[:2, : paired.size**2] = np.reshape(np.meshgrid(paired, paired), (2, -1))
    return values.ravel()


def fill(random, dtype, kind):
    match kind.split(":"):
        case ["edges"]:
            # What half cannot hold becomes an infinity.
            with np.errstate(over="ignore"):
                return with_edges(random, dtype)
        case ["bits"]:
            return random_bits(random, dtype)
        case ["eighths"]:
            return (random.integers(-32, 33, COUNT) / 8).astype(dtype)
        case ["range", low, high]:
            return random.uniform(float(low), float(high), COUNT).astype(dtype)
    raise ValueError(f"there are no inputs of the kind {kind}")


def arguments_for(kernel):
    random = np.random.default_rng(zlib.crc32(kernel.name.encode()))
    source, destination, *others = kernel.parameters
    return Arguments(
        fill(random, source.type, kernel.inputs),
        np.full(COUNT * destination.type.itemsize, UNWRITTEN, "u1").view(destination.type),
        [None if other.is_local else random.bytes(other.type.itemsize) for other in others],
    )
