"""Copies the run-time helpers that a module uses into it, so that it needs only torch."""

import ast

from shapescript_core.emit.names import ModuleNames
from shapescript_core.emit.page import Line, verbatim


def embedded_lines(names: ModuleNames) -> list[Line]:
    if not names.embedded:
        return []
    definitions = {_name_of(node): node for node in ast.parse(names.options.ops_source).body}
    done: set[str] = set()
    while missing := [name for name in names.embedded if name not in done]:
        for name in missing:
            _adopt(definitions[name], names, definitions)
        done.update(missing)
    lines: list[Line] = []
    for name, node in definitions.items():
        if name in done:
            lines += [Line(""), Line(""), *map(Line, ast.unparse(node).split("\n"))]
    return lines


def _name_of(node: ast.stmt) -> str:
    if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
        return node.targets[0].id
    return node.name if isinstance(node, ast.FunctionDef | ast.ClassDef) else ""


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
        own |= {
            node.id
            for node in inside
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        }
    for node in inside:
        if isinstance(node, ast.Name) and node.id not in own:
            spelled = names.in_template(node.id, "") if node.id not in definitions else None
            node.id = spelled.id if isinstance(spelled, ast.Name) else names.embed(node.id)
    for node in reversed(inside):
        if (
            isinstance(node, ast.Call)
            and len(node.args) == 1
            and not node.keywords
            and isinstance(node.args[0], ast.GeneratorExp)
        ):
            node.args = [verbatim(ast.unparse(node.args[0])[1:-1])]
