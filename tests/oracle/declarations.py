"""A kernel's tensors, and the values of its parameters in one call."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from parsing import expression
from storage import Tensors

Scope = dict[str, Any]
Evaluate = Callable[[Any, Scope], Any]
DECLARATION = re.compile(
    r"(in|out|inout|weight)\s+(\w+)\s*:\s*(\w+)\s*(?:\[\s*(T\b|\?)?\s*,?(.*)\])?([\sa-z]*)"
)


@dataclass
class Tensor:
    role: str
    dtype: str
    leading: str | None  # "T", or "?" for a table.
    shape: tuple[int, ...]
    optional: bool

    @property
    def per_token(self) -> bool:
        return self.leading == "T"


def declare(line: re.Match[str], scope: Scope, evaluate: Evaluate) -> Tensor:
    role, _, dtype, leading, axes, marks = line.groups()
    shape = evaluate(expression(f"[{axes}]"), scope) if axes else ()
    return Tensor(role, scope[dtype], leading, tuple(map(int, shape)), "optional" in marks)


@dataclass
class Binder:
    """Tries the values of each list and range in turn, until all the given tensors fit."""

    lines: list[re.Match[str]]
    tensors: Tensors
    types: dict[str, str]
    evaluate: Evaluate

    def bind(self, parameters: list[tuple[str, Any]], scope: Scope) -> Iterator[Scope]:
        if not all(self.fits(line, scope) for line in self.lines if line[2] in self.tensors):
            return
        if not parameters:
            yield scope
            return
        name, node = parameters[0]
        for value in self.choices(name, node, scope):
            yield from self.bind(parameters[1:], scope | {name: value})

    def choices(self, name: str, node: Any, scope: Scope) -> Iterable[Any]:
        if isinstance(node, (ast.List, ast.Tuple)):
            return chain.from_iterable(self.choices(name, item, scope) for item in node.elts)
        if name in self.tensors:
            is_type = isinstance(node, ast.Name) and isinstance(scope[node.id], str)
            return [self.types[name] if is_type else self.tensors[name].item()]
        if not (isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Is)):
            return [self.evaluate(node, scope)]
        every = range(
            self.evaluate(node.left, scope), self.evaluate(node.comparators[0], scope) + 1
        )
        likely = {length for tensor in self.tensors.values() for length in tensor.shape}
        return chain(sorted(length for length in likely if length in every), every)

    def fits(self, line: re.Match[str], scope: Scope) -> bool:
        try:
            tensor = declare(line, scope, self.evaluate)
        except KeyError:  # It needs a later parameter.
            return True
        shape = self.tensors[line[2]].shape[bool(tensor.leading) :]
        return tensor.dtype == self.types[line[2]] and (shape == tensor.shape or not tensor.shape)
