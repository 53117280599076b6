"""Each read of a tensor's shape or dtype is a call into PyTorch, so a check makes only one."""

import ast
from collections.abc import Callable
from copy import deepcopy
from typing import Any

from shapescript_core.emit.page import Line, verbatim


def read_once(lines: list[Line], tensor: str, fresh: Callable[[str], str], length: str) -> None:
    """The first test to read one names it. `length` is how the module spells `len`."""
    tests = [line for line in lines if not line.depth and line.expr]
    for attribute in ("shape", "dtype"):
        reader = _Reader(tensor, attribute, length)
        readers = [
            line for line in tests if any(map(reader.is_read, ast.walk(line.expr or ast.Name(""))))
        ]
        first = readers[0].expr if readers else None
        # After `and`, or in a conditional, the first read might not happen.
        is_certain = first and not any(
            isinstance(node, (ast.And, ast.IfExp)) for node in ast.walk(first)
        )
        if len(readers) > 1 and is_certain:
            reader.name = fresh(f"{tensor}_{attribute}")
            for line in readers:
                line.expr = reader.visit(deepcopy(line.expr))


class _Reader(ast.NodeTransformer):
    def __init__(self, tensor: str, attribute: str, length: str) -> None:
        self.spellings = {f"{tensor}.{attribute}", *[f"{tensor}.dim()"] * (attribute == "shape")}
        self.read = ast.Attribute(ast.Name(tensor), attribute)
        self.length = length
        self.name = ""
        self.is_named = False

    def is_read(self, node: ast.AST) -> bool:
        is_short = isinstance(node, ast.Attribute) or (isinstance(node, ast.Call) and not node.args)
        return is_short and ast.unparse(node) in self.spellings

    def visit(self, node: Any) -> Any:
        if not self.is_read(node):
            return self.generic_visit(node)
        name = ast.Name(self.name)
        value = name if self.is_named else ast.NamedExpr(name, self.read)
        self.is_named = True
        if isinstance(node, ast.Attribute):
            return value
        return ast.Call(ast.Name(self.length), [verbatim(ast.unparse(value).strip("()"))], [])
