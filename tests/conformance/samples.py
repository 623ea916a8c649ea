"""Seeded inputs for any kernel. They are the same on every machine and NumPy version."""

from dataclasses import astuple, dataclass
from functools import cache

import numpy as np
from tensor_files import FLOATS, Tensor

STYLES = ("random", "edge")
TABLE_HEIGHT = 24


def token_count(tensors):
    """A prime, so that repeating the tokens puts each at every place in a tile."""
    return 13 if bytes_per_token(tensors) > 8192 else 67


def bytes_per_token(tensors):
    return sum(tensor.elements * tensor.width for tensor in tensors if tensor.per_token)


def make_edge_cases(rows, random):
    """Each of the first rows becomes one that has broken some kernel."""
    steps = np.arange(rows.shape[1])
    rows[1] = 0
    rows[2] = np.round(rows[2])  # Ties.
    rows[3, -1] = 60  # In a router with sinks, one dominates.
    rows[4] = rows[4] - 200  # Every exponential underflows.
    rows[5] = np.nan
    rows[6, random.randint(rows.shape[1])] = np.nan
    rows[7] = 1 + steps % 3 * 2.0**-23
    rows[8] = np.where(steps % 2, 0.0, -0.0)
    rows[9] *= 1000
    rows[10] *= 1e-6


def draw(tensor, shape, style, random):
    edge = style == "edge" and tensor.per_token
    if tensor.type not in FLOATS:
        values = random.randint(0, 2 if tensor.type == "bool" else TABLE_HEIGHT, shape)
        if edge:
            values[1], values[2], values[3] = -1, TABLE_HEIGHT, 2**31 - 1
        return values
    values = random.standard_normal(shape)
    if tensor.role == "weight":
        return values / np.sqrt(shape[-1] if shape else 1)
    if not tensor.per_token:
        return values / 2 if tensor.elements > 3 else 1 + values / 4
    if not tensor.elements:
        return values
    rows = values.reshape(shape[0], -1) * 2.0 ** random.uniform(-2, 2, (shape[0], 1))
    if edge:
        make_edge_cases(rows, random)
    return rows.reshape(shape)


@cache
def _sample(tensors, style):
    random = np.random.RandomState(STYLES.index(style))
    leading = {"per_token": (token_count(tensors),), "table": (TABLE_HEIGHT,)}
    return {
        tensor.name: Tensor.of(
            tensor.type,
            draw(tensor, leading.get(tensor.extent, ()) + tensor.shape_in_values, style, random),
        )
        for tensor in tensors
        if tensor.role != "out"
    }


def sample(tensors, style):
    return _sample(tuple(tensors), style)


def select(tensors, values, tokens):
    """The given tokens of each value that has a token axis, and the other values whole."""
    per_token = {tensor.name for tensor in tensors if tensor.per_token}
    return {name: value[tokens] if name in per_token else value for name, value in values.items()}


@dataclass(frozen=True)
class Pick:
    """`count` of a sample's tokens from `first` on, repeated as needed."""

    style: str
    count: int
    first: int = 0
    omits_optional: bool = False

    def __str__(self):
        return "-".join(map(str, astuple(self)))

    @staticmethod
    def parse(text):
        style, count, first, omits_optional = text.split("-")
        return Pick(style, int(count), int(first), omits_optional == "True")

    def order(self, tensors):
        return (np.arange(self.count) + self.first) % token_count(tensors)

    def omitted(self, tensors):
        return {tensor.name for tensor in tensors if tensor.optional and self.omits_optional}

    def inputs(self, tensors):
        picked = select(tensors, sample(tensors, self.style), self.order(tensors))
        return {name: value for name, value in picked.items() if name not in self.omitted(tensors)}
