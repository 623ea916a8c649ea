"""Rewrites a spec at random, without changing what it computes. Its expressions parse as Python."""

import ast
import copy
import random
import re

COMMUTING = (ast.Add, ast.Mult, ast.BitAnd, ast.BitOr, ast.BitXor)
MIRRORED = {
    ast.Eq: ast.Eq,
    ast.NotEq: ast.NotEq,
    ast.Lt: ast.Gt,
    ast.Gt: ast.Lt,
    ast.LtE: ast.GtE,
    ast.GtE: ast.LtE,
}


def parse(text):
    """Gives a tree for each assignment and return, and text for any other line."""
    lines, pending = [], ""
    for line in text.splitlines():
        pending += line.split("#")[0].strip()
        if pending.count("(") == pending.count(")"):
            is_statement = re.match(r"return |[\w, ]+=", pending) and not pending.startswith(
                "require"
            )
            lines.append(ast.parse(pending).body[0] if is_statement else pending)
            pending = ""
    return lines


def definitions(text):
    """Each def's parameters and lines, by name."""
    found = re.findall(r"^def (\w+)\((.*?)\) \{\n(.*?)^\}", text, re.DOTALL | re.MULTILINE)
    return {name: (re.findall(r"\w+", names), parse(body)) for name, names, body in found}


def assignment(name, value):
    return ast.Assign([ast.Name(name)], value, lineno=0)


class Respeller(ast.NodeTransformer):
    """Commutes operands, names temporaries and inlines defs. `done` counts each."""

    def __init__(self, seed, defs):
        self.random = random.Random(seed)
        self.defs = defs
        self.lines = []
        self.done = {"commuted": 0, "named": 0, "inlined": 0}

    def respell(self, text):
        self.lines = []
        for line in parse(text):
            self.add(line)
        return "".join(
            f"{each if isinstance(each, str) else self.unparse(each)}\n" for each in self.lines
        )

    @staticmethod
    def unparse(statement):
        if isinstance(statement.value, ast.Tuple):
            return "return " + ast.unparse(statement.value)[1:-1]
        return ast.unparse(statement)

    def chooses(self, what, chance):
        chosen = self.random.random() < chance
        self.done[what] += chosen
        return chosen

    def add(self, line):
        if not isinstance(line, str):
            line.value = self.visit(line.value)
        if isinstance(line, ast.Assign) and isinstance(line.value, ast.Tuple):
            self.lines += map(
                assignment, [name.id for name in line.targets[0].elts], line.value.elts
            )
        else:
            self.lines.append(line)

    def name(self, value):
        name = f"named_{len(self.lines)}"
        self.lines.append(assignment(name, value))
        return ast.Name(name)

    def maybe_named(self, node):
        return self.name(node) if self.chooses("named", 0.3) else node

    def generic_visit(self, node):
        # From right to left, so that the temporaries come in an order of their own.
        for field, child in reversed(list(ast.iter_fields(node))):
            if isinstance(child, list):
                child[:] = reversed([self.visit(each) for each in reversed(child)])
            elif isinstance(child, ast.AST):
                setattr(node, field, self.visit(child))
        return node

    def visit_BinOp(self, node):
        self.generic_visit(node)
        if isinstance(node.op, COMMUTING) and self.chooses("commuted", 0.5):
            node.left, node.right = node.right, node.left
        return self.maybe_named(node)

    def visit_Compare(self, node):
        self.generic_visit(node)
        if self.chooses("commuted", 0.5):
            node = ast.Compare(node.comparators[0], [MIRRORED[type(node.ops[0])]()], [node.left])
        return self.maybe_named(node)

    def visit_Call(self, node):
        self.generic_visit(node)
        if node.func.id in ("maximum", "minimum") and self.chooses("commuted", 0.5):
            node.args.reverse()
        if node.func.id not in self.defs:
            return self.maybe_named(node)
        return self.inline(node) if self.chooses("inlined", 0.6) else node

    def inline(self, call):
        parameters, body = copy.deepcopy(self.defs[call.func.id])
        statements = [line for line in body if not isinstance(line, str)]
        names = [
            node for line in statements for node in ast.walk(line) if isinstance(node, ast.Name)
        ]
        own = {*parameters, *(name.id for name in names if isinstance(name.ctx, ast.Store))}
        suffix = f"_{len(self.lines)}"
        for name in names:
            name.id += suffix if name.id in own else ""
        self.lines += map(assignment, [name + suffix for name in parameters], call.args)
        for line in body[:-1]:
            is_text = isinstance(line, str)
            self.add(
                re.sub(r"\w+", lambda word: word[0] + suffix * (word[0] in own), line)
                if is_text
                else line
            )
        return self.visit(body[-1].value)
