"""Copies the run-time helpers that a module uses into it, so that it needs only torch."""

import ast
import re
from collections.abc import Iterable

from shapescript_core.emit.names import ModuleNames
from shapescript_core.emit.page import Line


def embedded_lines(names: ModuleNames, code: list[Line]) -> list[Line]:
    """The helpers that `code` uses, and those that they use."""
    if not names.embedded:
        return []
    definitions = {_name_of(node): node for node in ast.parse(names.options.ops_source).body}
    texts = " ".join(line.expr.text for line in code if line.expr)
    attributes = set(re.findall(r"\.(\w+)", texts))
    done: set[str] = set()
    while missing := [name for name in names.embedded if name not in done]:
        for name in missing:
            _drop_unused_methods(definitions[name], attributes)
            _adopt(definitions[name], names, definitions)
        done.update(missing)
    lines: list[Line] = []
    for name, node in definitions.items():
        if name in done:
            gap = 2 if lines or isinstance(node, ast.FunctionDef | ast.ClassDef) else 1
            lines += [*[Line("")] * gap, *map(Line, ast.unparse(node).split("\n"))]
    return lines


def _name_of(node: ast.stmt) -> str:
    if isinstance(node, ast.Assign | ast.AnnAssign):
        return ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)
    return node.name if isinstance(node, ast.FunctionDef | ast.ClassDef) else ""


def _attributes(roots: Iterable[ast.AST]) -> set[str]:
    return {one.attr for root in roots for one in ast.walk(root) if isinstance(one, ast.Attribute)}


def _drop_unused_methods(node: ast.stmt, attributes: set[str]) -> None:
    """Only in a class without a base, since a base may call any of them."""
    if isinstance(node, ast.ClassDef) and not node.bases:
        kept: list[ast.stmt] = []
        while len(kept) < len(
            used := [
                one
                for one in node.body
                if not isinstance(one, ast.FunctionDef)
                or one.name.startswith("__")
                or one.name in attributes | _attributes(kept)
            ]
        ):
            kept = used
        node.body = kept


def _adopt(root: ast.stmt, names: ModuleNames, definitions: dict[str, ast.stmt]) -> None:
    """Spells its globals as the module does, and drops its annotations and spare brackets."""
    for node in ast.walk(root):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.AnnAssign):
            node.annotation = ast.Name("object", ast.Load())
    inside = list(ast.walk(root))
    own = {node.arg for node in inside if isinstance(node, ast.arg)}
    if isinstance(root, ast.FunctionDef | ast.ClassDef):
        root.name = names.embed(root.name)
    stored = [node for node in inside if isinstance(node, ast.Name) and type(node.ctx) is ast.Store]
    own |= {node.id for node in stored} - {_name_of(root)}
    for node in inside:
        if isinstance(node, ast.Name) and node.id not in own:
            is_helper = node.id in definitions
            node.id = names.embed(node.id) if is_helper else names.in_template(node.id, "").text
    for node in reversed(inside):
        if (
            isinstance(node, ast.Call)
            and len(node.args) == 1
            and not node.keywords
            and isinstance(node.args[0], ast.GeneratorExp)
        ):
            node.args = [ast.Name(ast.unparse(node.args[0])[1:-1])]
