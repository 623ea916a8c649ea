"""Evaluates a spec in float64. It trusts the spec to be valid, and shares no code with kgen."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from declarations import DECLARATION, Binder, Scope, declare
from functions import FUNCTIONS, OPERATORS, across, gather, is_computed, ranking
from parsing import Block, expression, parse
from storage import STORAGE, Tensors, is_float, rounded

CONSTANTS = {"true": True, "false": False, "inf": np.inf} | {t: t for t in STORAGE}
TOKEN_AXIS = object()


@dataclass
class NeedsAllTokens(Exception):
    function: str
    operand: np.ndarray
    bins: int = 0


@dataclass
class Write:
    """Of a table. Positions are row-major, and -1 for an index out of range."""

    name: str
    positions: np.ndarray
    values: np.ndarray
    fills: bool


class Kernel:
    """One kernel of a spec, with its parameters bound."""

    def __init__(
        self,
        spec: Path,
        name: str | None = None,
        defines: dict[str, str] | None = None,
        call: tuple[Tensors, dict[str, str]] | None = None,
    ):
        """`call` has tensors and their types. They choose among lists and ranges."""
        # Not 0: err as f32 may. 1 and -1 push every value one way, others at random.
        self.nudge = 0
        self.blocks = parse(spec)
        kernels = [k for k, b in self.blocks.items() if b.head.startswith("kernel")]
        self.name = name or kernels[0]
        block, defines = self.blocks[self.name], defines or {}
        parameters = [
            (each.arg, expression(defines[each.arg]) if each.arg in defines else each.value)
            for each in getattr(expression(block.head[len("kernel") :]), "keywords", [])
        ]
        found = [isinstance(item, str) and DECLARATION.fullmatch(item) for item in block.body]
        lines = [line for line in found if line]
        self.body = [item for item, line in zip(block.body, found, strict=True) if not line]
        binder = Binder(lines, *(call or ({}, {})), self.evaluate)
        self.parameters = next(binder.bind(parameters, CONSTANTS))
        self.tensors = {line[2]: declare(line, self.parameters, self.evaluate) for line in lines}
        self.outputs = [n for n, t in self.tensors.items() if t.role in ("out", "inout")]
        self.token = self.tokens = 0
        self.given: set[str] = set()
        self.stored: Tensors = {}  # What the kernel under test wrote for this token.
        self.exact: Tensors = {}  # What it should have written, unrounded, but for tables.
        self.writes: list[Write] = []
        self.crossed: list[Any] = []  # For each function over the tokens, each token's result.
        self.crossings = 0  # That this token has passed.
        self.undecided = False  # A top-k here is too close for f32 to call.

    def stored_by(self, outputs: Tensors, token: int) -> Tensors:
        return {
            name: outputs[name][token] if tensor.per_token else outputs[name]
            for name, tensor in self.tensors.items()
            if name in outputs and tensor.leading != "?"
            if token < self.tokens or not tensor.per_token
        }

    def start_call(self, inputs: Tensors, tokens: int, outputs: Tensors | None = None) -> None:
        """Finds what crosses tokens. With no tokens, a token 0 gives what is the same for all."""
        self.tokens, self.crossed = tokens, []
        self.given = {n for n, t in self.tensors.items() if n in inputs or t.role == "out"}
        while True:
            needs = []
            for token in range(max(tokens, 1)):
                try:
                    self.run_token(inputs, token, self.stored_by(outputs or {}, token))
                    return
                except NeedsAllTokens as need:
                    needs.append(need)
            each = np.stack([need.operand for need in needs])[:tokens]
            self.crossed.append(across(needs[0].function, each, needs[0].bins))

    def run_token(self, inputs: Tensors, token: int, stored: Tensors | None = None) -> Tensors:
        """One token's unrounded outputs. Later statements read each output as `stored` has it,
        so one legitimate rounding flip does not count again in everything that follows."""
        self.token, self.stored, self.exact, self.undecided = token, stored or {}, {}, False
        self.random, self.unsure = np.random.default_rng(abs(self.nudge)), []
        self.writes, self.crossings = [], 0
        scope = self.parameters | {"T": TOKEN_AXIS}
        for name, tensor in self.tensors.items():
            kind = rounded(0, tensor.dtype).dtype
            if name not in inputs or (tensor.per_token and token >= self.tokens):
                scope[name] = np.zeros((0,) * (tensor.leading == "?") + tensor.shape, kind)
            elif tensor.leading:
                scope[name] = inputs[name][token] if tensor.per_token else inputs[name]
            else:
                scope[name] = inputs[name].reshape(tensor.shape)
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

    def execute(self, body: list[str | Block], scope: Scope, in_kernel: bool) -> Any:
        taken = False
        for item in body:
            if isinstance(item, Block):
                word, _, rest = item.head.removeprefix("else").strip().partition(" ")
                times = int(self.evaluate(expression(rest), scope)) if word else 1
                is_else = item.head.startswith("else")
                for _ in range(0 if is_else and taken else times):
                    self.execute(item.body, scope, in_kernel)
                taken = bool(times) or (is_else and taken)
            elif re.match(r"return\b", item):
                return self.evaluate(expression(item[len("return") :]), scope)
            elif re.match(r"require\b", item):
                holds, why = self.evaluate(expression(item[len("require") :]), scope)
                assert holds, why
            else:
                statement: Any = ast.parse(item).body[0]
                self.assign(
                    statement.targets[0], self.evaluate(statement.value, scope), scope, in_kernel
                )
        return None

    def assign(self, target: Any, value: Any, scope: Scope, in_kernel: bool) -> None:
        match target:
            case ast.Tuple():
                for each, part in zip(target.elts, value, strict=True):
                    self.assign(each, part, scope, in_kernel)
            case ast.Subscript(value=ast.Name(id=name)):
                self.store_part(name, self.index_of(target, scope), value, scope)
            case _:
                is_output = in_kernel and target.id in self.outputs
                scope[target.id] = self.store(target.id, value) if is_output else value

    def index_of(self, subscript: Any, scope: Scope) -> tuple[Any, ...]:
        index = self.evaluate(subscript.slice, scope)
        return index if isinstance(index, tuple) else (index,)

    def store_part(self, name: str, index: tuple[Any, ...], value: Any, scope: Scope) -> None:
        tensor, old = self.tensors[name], scope[name]
        if tensor.leading == "?":
            fills = isinstance(index[0], slice)
            index = index if fills else (np.asarray(index[0]), *index[1:])
            positions = gather(np.arange(old.size).reshape(old.shape), index)
            self.writes.append(
                Write(name, positions, np.broadcast_to(value, positions.shape), fills)
            )
            return
        exact, scope[name] = np.array(self.exact.get(name, old)), np.array(old)
        exact[index] = value
        scope[name][index] = rounded(self.stored.get(name, exact), tensor.dtype)[index]
        self.exact[name] = exact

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

    def evaluate(self, node: Any, scope: Scope) -> Any:
        value = self.compute(node, scope)
        if (
            self.nudge
            and isinstance(node, (ast.Call, ast.BinOp))
            and getattr(value, "dtype", 0) == "f8"
        ):
            return np.where(np.abs(value) < 2.0**-126, 0.0, value)  # A target may flush subnormals.
        return value

    def compute(self, node: Any, scope: Scope) -> Any:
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
                x, index = np.asarray(of(node.value)), self.index_of(node, scope)
                tensor = self.tensors.get(getattr(node.value, "id", ""))
                if tensor and tensor.leading == "?":
                    found = gather(x, (np.asarray(index[0]), *index[1:]))
                    return found if node.value.id in self.given else np.zeros_like(found)
                return gather(x, index) if any(map(is_computed, index)) else x[index]
        name = node.func.id
        if name == "given" and name not in self.blocks:
            return node.args[0].id in self.given
        if isinstance(scope.get(name), str) and name not in self.blocks:
            name = scope[name]
        return self.call(
            name, [of(a) for a in node.args], {k.arg: of(k.value) for k in node.keywords}
        )

    def cross(self, name: str, operand: Any, bins: int = 0) -> Any:
        if self.crossings == len(self.crossed):
            raise NeedsAllTokens(name, np.asarray(operand), bins)
        self.crossings += 1
        return self.crossed[self.crossings - 1][self.token]

    def call(self, name: str, args: list[Any], keywords: dict[str, Any]) -> Any:
        if (block := self.blocks.get(name)) and block.head.startswith("def"):
            formals = [a.id for a in expression(block.head[len("def") :]).args]
            return self.execute(
                block.body,
                CONSTANTS | {"T": TOKEN_AXIS} | dict(zip(formals, args, strict=True)),
                in_kernel=False,
            )
        if name in ("row", "tokens"):
            return np.int64(self.token if name == "row" else self.tokens)
        if name in ("bincount", "cumcount"):
            return self.cross(name, *args)
        if any(each is TOKEN_AXIS for each in (*args, *keywords.values())):
            return self.cross(name, args[0])
        if name == "topk":
            return self.topk(*args, **keywords)
        if name in STORAGE and is_float(name) and name != "f32":
            args = [self.blurred(np.asarray(args[0], np.float64), 2e-5)]
        if name == "kth" and self.nudge and (len(args) > 2 or keywords):
            args[1] = np.where(args[1] < 1, self.nudged(args[1], 1e-5 * args[1]), args[1])
        if name in ("sum", "mean") and self.nudge and np.asarray(args[0]).dtype.kind == "f":
            total, count = FUNCTIONS[name](*args, **keywords), np.size(args[0])
            norm = np.sqrt(FUNCTIONS["sum"](np.square(args[0]), *args[1:], **keywords))
            return self.nudged(
                total, 1e-5 * norm * (np.size(total) / count if name == "mean" else 1)
            )
        return FUNCTIONS[name](*args, **keywords)

    def topk(self, x: np.ndarray, k: int) -> np.ndarray:
        order = ranking(x)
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
