"""The language's operators and functions, in NumPy."""

import ast
import math
import operator
from functools import partial
from typing import Any

import numpy as np
from storage import STORAGE, is_float, rounded


def missing(x: np.ndarray) -> Any:
    return {"i": -1, "b": False}.get(x.dtype.kind, 0.0)


def is_computed(index: Any) -> bool:
    return isinstance(index, (np.ndarray, np.generic))


def gather(x: np.ndarray, index: tuple[Any, ...]) -> np.ndarray:
    """The indices up to the last computed one broadcast. The rest are as in NumPy."""
    count = max((n + 1 for n, item in enumerate(index) if is_computed(item)), default=0)
    if not count:
        return x[index]
    ids = np.broadcast_arrays(*index[:count])
    inside = np.all([(i >= 0) & (i < n) for i, n in zip(ids, x.shape, strict=False)], axis=0)
    found = np.full(ids[0].shape + x.shape[count:], missing(x), x.dtype)
    found[inside] = x[tuple(i[inside] for i in ids)]
    return found[(slice(None),) * ids[0].ndim + index[count:]]


def take(x: np.ndarray, ids: np.ndarray) -> np.ndarray:
    inside = (ids >= 0) & (ids < x.shape[-1])
    return np.where(inside, np.take_along_axis(x, np.where(inside, ids, 0), -1), missing(x))


def ranking(x: np.ndarray) -> np.ndarray:
    """NumPy sorts NaN last."""
    return np.argsort(-x if x.dtype.kind == "f" else ~x, axis=-1, kind="stable")


def kth(x: np.ndarray, k: Any, weights: Any = None) -> np.ndarray:
    order, k = ranking(x), np.broadcast_to(k, x.shape[:-1])[..., None]
    if weights is not None:
        weights = np.broadcast_to(np.where(weights > 0, weights, 0.0), x.shape)
        reached = np.cumsum(np.take_along_axis(weights, order, -1), -1) >= k
        k = 1 + np.sum(~(reached & (k < 1)), -1, keepdims=True)
    return take(x, take(order, np.clip(k, 1, x.shape[-1]) - 1))[..., 0]


def cast(dtype: str, x: Any) -> np.ndarray:
    x = np.asarray(x)
    if dtype == "f32":
        return x.astype(np.float64)
    if is_float(dtype) or dtype == "bool":
        return rounded(x, dtype)
    ends = np.iinfo(STORAGE[dtype])
    if x.dtype.kind == "f":
        x = np.clip(np.nan_to_num(x), ends.min, min(ends.max, 2.0**63 - 1024))
    return np.clip(x.astype(np.int64), ends.min, ends.max)


def across(name: str, each: np.ndarray, bins: int = 0) -> Any:
    """The result for each token, of an operand with T first. With no tokens, for a token 0."""
    if name == "cumsum":
        return [*np.cumsum(each, 0), np.zeros(each.shape[1:], np.int64)]
    if name == "cumcount":
        seen, places = [0] * bins, np.full(each.shape, -1)
        for at, i in np.ndenumerate(each):
            if 0 <= i < bins:
                places[at], seen[i] = seen[i], seen[i] + 1
        return [*places, np.zeros(each.shape[1:], np.int64)]
    if name == "bincount":
        total = np.bincount(each[(each >= 0) & (each < bins)], minlength=bins)
    else:
        least, most = {"f": (-np.inf, np.inf), "i": (-(2**63), 2**63 - 1)}.get(
            each.dtype.kind, (0, 1)
        )
        total = getattr(np, name)(each, 0, initial={"sum": 0, "max": least, "min": most}[name])
    return [total] * (len(each) + 1)


def logsigmoid(x: Any) -> Any:
    return np.minimum(x, 0.0) - np.log1p(np.exp(-np.abs(x)))


def softmax(x: np.ndarray, axis: int = -1) -> np.ndarray:
    e = np.exp(x - np.max(x, axis, keepdims=True))
    return e / np.sum(e, axis, keepdims=True)


def reduction(function: Any) -> Any:
    return lambda x, axis=None, keepdims=False: function(x, axis=axis, keepdims=keepdims)


OPERATORS = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: np.true_divide,
    ast.FloorDiv: np.floor_divide, ast.Mod: np.mod, ast.MatMult: operator.matmul,
    ast.LShift: operator.lshift, ast.RShift: operator.rshift, ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_, ast.BitXor: operator.xor, ast.Invert: np.invert,
    ast.USub: operator.neg, ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt,
    ast.GtE: operator.ge, ast.Eq: operator.eq, ast.NotEq: operator.ne,
}  # fmt: skip

AS_IN_NUMPY = (
    "exp exp2 log log2 log1p sqrt tanh sin cos round floor ceil abs maximum minimum where isin "
    "transpose arange cumsum"
)
FUNCTIONS: dict[str, Any] = {
    **{name: getattr(np, name) for name in AS_IN_NUMPY.split()},
    **{name: reduction(getattr(np, name)) for name in ("sum", "mean", "max", "min", "argmax")},
    **{dtype: partial(cast, dtype) for dtype in STORAGE},
    "erf": np.vectorize(math.erf, otypes=[float]),
    "kth": kth,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": lambda x: np.exp(logsigmoid(x)),
    "logsigmoid": logsigmoid,
    "softplus": lambda x: -logsigmoid(-x),
    "silu": lambda x: x * np.exp(logsigmoid(x)),
    "clamp": lambda x, lo, hi: np.minimum(np.maximum(x, lo), hi),
    "full": lambda n, x: np.full(n, x),
    "bits": lambda x: np.asarray(x, np.float32).view(np.uint32).astype(np.int64),
    "softmax": softmax,
    "take": take,
    "reshape": lambda x, *shape: np.reshape(x, shape),
    "concat": lambda *parts, axis=0: np.concatenate([np.atleast_1d(p) for p in parts], axis),
    "size": lambda x, axis: np.shape(x)[axis],
}
