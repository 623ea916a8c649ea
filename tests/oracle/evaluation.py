"""Evaluates a spec in float64. It trusts the spec to be valid, and shares no code with kgen."""

from __future__ import annotations

import ast
import operator
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from storage import STORAGE, Tensors, rounded

SHIPPED_SPECS = Path(__file__).resolve().parents[2] / "specs"
CONSTANTS = {"true": True, "false": False, "inf": np.inf}


@dataclass
class Block:
    """A `kernel`, `def` or `repeat`: its opening line, then statements and nested blocks."""

    head: str
    body: list[str | Block] = field(default_factory=list)


def parse(path: Path) -> dict[str, Block]:
    """The kernels and functions of a spec and of its imports, by name."""
    stack, pending = [Block("")], ""
    text = re.sub(r'("[^"\n]*")|#.*', r"\1", path.read_text(encoding="utf-8-sig"))
    text = re.sub(r'"[^"\n]*"|[{}]', lambda m: {"{": "{\n", "}": "\n}\n"}.get(m[0], m[0]), text)
    for line in text.split("\n"):
        pending = (pending + " " + line).strip()
        code = re.sub(r'"[^"]*"', "", pending)
        if not pending or sum(map(code.count, "([")) > sum(map(code.count, ")]")):
            continue
        if pending.endswith("{"):
            block = Block(pending[:-1].strip())
            stack[-1].body.append(block)
            stack.append(block)
        elif pending == "}":
            stack.pop()
        else:
            stack[-1].body.append(pending)
        pending = ""
    found: dict[str, Block] = {}
    for item in stack[0].body:
        if isinstance(item, Block):
            found[re.split(r"[\s(]+", item.head)[1]] = item
            continue
        name = item.split('"')[1]
        folders = (path.parent, SHIPPED_SPECS)
        imported = parse(next(f / name for f in folders if (f / name).exists()))
        found.update({k: v for k, v in imported.items() if v.head.startswith("def")})
    return found


def expression(text: str) -> Any:
    return ast.parse(text.strip(), mode="eval").body


def gather(x: np.ndarray, ids: np.ndarray, last_axis: bool) -> np.ndarray:
    inside = (ids >= 0) & (ids < x.shape[-1 if last_axis else 0])
    safe = np.where(inside, ids, 0)
    value = np.take_along_axis(x, safe, -1) if last_axis else x[safe]
    inside = np.reshape(inside, np.shape(inside) + (1,) * (np.ndim(value) - np.ndim(inside)))
    return np.where(inside, value, {"i": -1, "b": False}.get(x.dtype.kind, 0.0))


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

AS_IN_NUMPY = "exp log log1p sqrt tanh abs maximum minimum where isin transpose arange"
FUNCTIONS: dict[str, Any] = {
    **{name: getattr(np, name) for name in AS_IN_NUMPY.split()},
    **{name: reduction(getattr(np, name)) for name in ("sum", "mean", "max", "min")},
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": lambda x: np.exp(logsigmoid(x)),
    "logsigmoid": logsigmoid,
    "softplus": lambda x: -logsigmoid(-x),
    "silu": lambda x: x * np.exp(logsigmoid(x)),
    "clamp": lambda x, lo, hi: np.minimum(np.maximum(x, lo), hi),
    "full": lambda n, x: np.full(n, x),
    "f32": lambda x: np.asarray(x, np.float64),
    "bits": lambda x: np.asarray(x, np.float32).view(np.uint32).astype(np.int64),
    "softmax": softmax,
    "take": lambda x, ids: gather(x, ids, last_axis=True),
    "reshape": lambda x, *shape: np.reshape(x, shape),
    "concat": lambda *parts, axis=0: np.concatenate([np.atleast_1d(p) for p in parts], axis),
    "size": lambda x, axis: np.shape(x)[axis],
}


@dataclass
class Tensor:
    role: str
    dtype: str
    per_token: bool
    shape: tuple[int, ...]


class Kernel:
    """One kernel of a spec, with its parameters bound."""

    def __init__(self, spec: Path, name: str | None = None, defines: dict[str, str] | None = None):
        self.nudge = (
            0  # Not 0: err as f32 may. 1 and -1 push every value one way, others at random.
        )
        self.blocks = parse(spec)
        kernels = [k for k, b in self.blocks.items() if b.head.startswith("kernel")]
        self.name = name or kernels[0]
        block = self.blocks[self.name]
        self.parameters: dict[str, Any] = {t: t for t in STORAGE} | CONSTANTS
        for keyword in getattr(expression(block.head[len("kernel") :]), "keywords", []):
            given = (defines or {}).get(keyword.arg)
            node = expression(given) if given else keyword.value
            self.parameters[keyword.arg] = self.evaluate(node, self.parameters)
        self.tensors: dict[str, Tensor] = {}
        self.body: list[str | Block] = []
        for item in block.body:
            declared = isinstance(item, str) and re.fullmatch(
                r"(in|out|weight)\s+(\w+)\s*:\s*(\w+)\s*(?:\[\s*(T\b)?\s*,?(.*)\])?", item
            )
            if not declared:
                self.body.append(item)
                continue
            role, tensor, dtype, token_axis, axes = declared.groups()
            shape = self.evaluate(expression(f"[{axes}]"), self.parameters) if axes else ()
            self.tensors[tensor] = Tensor(role, self.parameters[dtype], bool(token_axis), shape)
        self.outputs = [n for n, t in self.tensors.items() if t.role == "out"]
        self.token = 0
        self.stored: Tensors = {}  # What the kernel under test wrote for this token.
        self.exact: Tensors = {}  # What it should have written, unrounded.
        self.undecided = False  # A top-k here is too close for f32 to call.

    def run_token(self, inputs: Tensors, token: int, stored: Tensors | None = None) -> Tensors:
        """One token's unrounded outputs. Later statements read each output as `stored` has it,
        so one legitimate rounding flip does not count again in everything that follows."""
        self.token, self.stored, self.exact, self.undecided = token, stored or {}, {}, False
        self.random, self.unsure = np.random.default_rng(abs(self.nudge)), []
        scope = dict(self.parameters)
        for name, tensor in self.tensors.items():
            if tensor.role != "out":
                scope[name] = (
                    inputs[name][token] if tensor.per_token else inputs[name].reshape(tensor.shape)
                )
        with np.errstate(all="ignore"):
            self.execute(self.body, scope, in_kernel=True)
        # Picks that an output shows were judged in topk(). Only hidden ones need an excuse.
        shown = [
            s
            for v in self.exact.values()
            if v.dtype.kind == "i" and v.ndim == 1
            for s in (v, v >> 16)
        ]
        self.undecided = any(
            not any(np.array_equal(s[: len(ids)], ids) for s in shown) for ids in self.unsure
        )
        return self.exact

    def execute(self, body: list[str | Block], scope: dict[str, Any], in_kernel: bool) -> Any:
        for item in body:
            if isinstance(item, Block):
                for _ in range(self.evaluate(expression(item.head[len("repeat") :]), scope)):
                    self.execute(item.body, scope, in_kernel)
            elif re.match(r"return\b", item):
                return self.evaluate(expression(item[len("return") :]), scope)
            elif re.match(r"require\b", item):
                holds, why = self.evaluate(expression(item[len("require") :]), scope)
                assert holds, why
            else:
                left, right = item.split("=", 1)
                names = [n.strip() for n in left.split(",")]
                result = self.evaluate(expression(right), scope)
                for name, value in zip(names, result if len(names) > 1 else [result], strict=True):
                    scope[name] = (
                        self.store(name, value) if in_kernel and name in self.outputs else value
                    )
        return None

    def store(self, name: str, value: Any) -> np.ndarray:
        tensor = self.tensors[name]
        assert np.shape(value) == tensor.shape, f"{name}: {np.shape(value)} is not {tensor.shape}"
        self.exact[name] = np.asarray(value)
        return rounded(self.stored.get(name, value), tensor.dtype)

    def nudged(self, x: Any, by: Any) -> Any:
        return x + by * (
            self.nudge if abs(self.nudge) == 1 else self.random.choice([-1, 1], np.shape(x))
        )

    def blurred(self, x: Any, by: float) -> Any:
        """x, moved a little unless f32 holds it exactly."""
        if not self.nudge or np.asarray(x).dtype.kind != "f":
            return x
        return np.where(
            np.isfinite(x) & (x != rounded(x, "f32")), self.nudged(x, by * np.abs(x)), x
        )

    def evaluate(self, node: Any, scope: dict[str, Any]) -> Any:
        value = self.compute(node, scope)
        if (
            self.nudge
            and isinstance(node, (ast.Call, ast.BinOp))
            and getattr(value, "dtype", 0) == "f8"
        ):
            return np.where(np.abs(value) < 2.0**-126, 0.0, value)  # A target may flush subnormals.
        return value

    def compute(self, node: Any, scope: dict[str, Any]) -> Any:
        def of(child: Any) -> Any:
            return None if child is None else self.evaluate(child, scope)

        match node:
            case ast.Constant():
                return node.value
            case ast.Name():
                return scope[node.id]
            case ast.Tuple() | ast.List():
                return tuple(map(of, node.elts))
            case ast.Slice():
                return slice(of(node.lower), of(node.upper))
            case ast.UnaryOp():
                return OPERATORS[type(node.op)](of(node.operand))
            case ast.BinOp(op=ast.MatMult()) if self.nudge:
                a, b = of(node.left), of(node.right)
                return self.nudged(a @ b, 1e-5 * np.sqrt((a * a) @ (b * b)))
            case ast.BinOp():
                return OPERATORS[type(node.op)](of(node.left), of(node.right))
            case ast.Compare():
                a, b = of(node.left), of(node.comparators[0])
                if self.nudge:
                    a, b = self.blurred(a, 2e-6), self.blurred(b, 1e-6)
                return OPERATORS[type(node.ops[0])](a, b)
            case ast.Subscript():
                x, index = np.asarray(of(node.value)), of(node.slice)
                if index is None or isinstance(index, (slice, tuple)):
                    return x[index]
                return gather(x, np.asarray(index), last_axis=False)
        return self.call(
            node.func.id, [of(a) for a in node.args], {k.arg: of(k.value) for k in node.keywords}
        )

    def call(self, name: str, args: list[Any], keywords: dict[str, Any]) -> Any:
        if name == "row":
            return np.int64(self.token)
        if name == "topk":
            return self.topk(*args, **keywords)
        if name in ("bf16", "f16"):
            return rounded(self.blurred(np.asarray(args[0], np.float64), 2e-5), name)
        if name in ("sum", "mean") and self.nudge and np.asarray(args[0]).dtype.kind == "f":
            total, count = FUNCTIONS[name](*args, **keywords), np.size(args[0])
            norm = np.sqrt(FUNCTIONS["sum"](np.square(args[0]), *args[1:], **keywords))
            return self.nudged(
                total, 1e-5 * norm * (np.size(total) / count if name == "mean" else 1)
            )
        if name in FUNCTIONS:
            return FUNCTIONS[name](*args, **keywords)
        block = self.blocks[name]
        formals = [a.id for a in expression(block.head[len("def") :]).args]
        return self.execute(
            block.body, CONSTANTS | dict(zip(formals, args, strict=True)), in_kernel=False
        )

    def topk(self, x: np.ndarray, k: int) -> np.ndarray:
        order = np.argsort(
            -x if x.dtype.kind == "f" else ~x, axis=-1, kind="stable"
        )  # NumPy sorts NaN last.
        if x.dtype.kind != "f" or np.array_equal(x, rounded(x, "f32"), equal_nan=True):
            return order[..., :k]
        ranked = np.take_along_axis(x, order, -1)
        best = ranked[..., :k]
        near = 2e-6 * np.max(np.abs(best), where=np.isfinite(best), initial=0.0) + 1e-37
        # Follow the kernel's own picks, plain or packed, where f32 allows them.
        for out in (
            v
            for n, v in self.stored.items()
            if self.tensors[n].dtype[0] == "i" and v.ndim == x.ndim == 1
        ):
            for ids in (out[:k], out[:k] >> 16):
                if len(set(ids)) == k and ids.min() >= 0 and ids.max() < len(x):
                    ties_in_order = all(
                        set(np.flatnonzero(x[:i] == x[i])) <= set(ids[:n])
                        for n, i in enumerate(ids)
                    )
                    if ties_in_order and np.all((x[ids] == best) | (np.abs(x[ids] - best) < near)):
                        return ids
        gap = np.abs(best[..., None] - ranked[..., None, :])
        if np.any((gap > 0) & (gap < near)):
            self.unsure.append(order[..., :k])
        return order[..., :k]
