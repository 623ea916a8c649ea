"""Splits a spec into blocks and lines. Its expressions are Python's."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

SHIPPED_SPECS = Path(__file__).resolve().parents[2] / "specs"


@dataclass
class Block:
    """A `kernel`, `def`, `repeat`, `if` or `else`: its first line, and all that it holds."""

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
    """A range `a..b` comes out as `a is b`, which no spec can say."""
    return ast.parse(text.strip().replace("..", " is "), mode="eval").body
