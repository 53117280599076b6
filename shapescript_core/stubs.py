"""A `.pyi` for Python's editors, cut from the generated module so that the two cannot disagree."""

import ast
from copy import copy

from shapescript_core.check.imports import declared
from shapescript_core.check.program import File, Item
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types.printing import show

# Under names of their own, since a user's `nn` or `Any` may stand beside them.
_IMPORTS = {"_nn": "torch.nn", "_torch": "torch", "_typing": "typing"}


def stub_of(file: File, python: str) -> str:
    """`python` is what the emitter wrote for `file`."""
    module = ast.parse(python)
    body = _declarations(module.body, [item for item in file.items if item.parent is None])
    used = {n.id for node in body for n in ast.walk(node) if isinstance(n, ast.Name)}
    imports: list[ast.stmt] = [
        ast.Import([ast.alias(name, alias)]) for alias, name in _IMPORTS.items() if alias in used
    ]
    for node in module.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            node.names = [one for one in node.names if (one.asname or one.name) in used]
            imports += [node] * bool(node.names)
    text = ast.unparse(ast.fix_missing_locations(ast.Module([*imports, *body], [])))
    header = python.partition("\n")[0]
    return f"{header}\n\n{text}\n"


def _declarations(generated: list[ast.stmt], items: list[Item]) -> list[ast.stmt]:
    nodes = {one.name: one for one in generated if isinstance(one, ast.FunctionDef | ast.ClassDef)}
    body: list[ast.stmt] = []
    for item in items:
        if isinstance(item.parsed.node, t.Definition):
            body += _attribute(item)
        elif isinstance(node := nodes.get(item.name), ast.FunctionDef):
            body.append(_function(node, ast.get_docstring(node, clean=False) or ""))
        elif node:
            body.append(_class(node, item))
    return body


def _class(node: ast.ClassDef, item: Item) -> ast.ClassDef:
    doc = ast.get_docstring(node, clean=False) or ""
    members = _declarations(node.body, list(item.members.all().values()) if item.members else [])
    functions = {one.name: one for one in node.body if isinstance(one, ast.FunctionDef)}
    if forward := functions.get("forward"):
        # So that `model(x)` shows the signature too.
        members.append(call := copy(forward))
        call.name = "__call__"
    node.body = [_text(doc), _function(functions["__init__"], doc), *members]
    return node


def _function(node: ast.FunctionDef, doc: str) -> ast.FunctionDef:
    """Its keyword-only parameters are for generated code alone."""
    node.args.kwonlyargs, node.args.kw_defaults, node.decorator_list = [], [], []
    node.body = [_text(doc)]
    return node


def _attribute(item: Item) -> list[ast.stmt]:
    node, type_ = item.parsed.node, declared(item).type
    assert isinstance(node, t.Definition)
    is_constant = item.keyword in ("dim", "const")
    line = (
        item.text[node.start : node.end]
        if is_constant
        else f"{item.keyword} {item.name}: {show(type_)}"
    )
    hint = ast.parse(_hint(type_, item), mode="eval").body
    doc = f"{item.doc}\n\n{line}" if item.doc else line
    return [ast.AnnAssign(ast.Name(item.name), hint, None, 1), _text(doc)]


def _hint(type_: ty.Type, holder: Item) -> str:
    match type_:
        case ty.Tensor():
            return "_nn.Parameter" if holder.keyword == "param" else "_torch.Tensor"
        case ty.Int() | ty.Float() | ty.Bool() | ty.Str():
            return type(type_).__name__.lower()
        case ty.Union():
            return f"{_hint(ty.present(type_), holder)} | None"
        case ty.Chain():
            return "_nn.Sequential"
        case ty.List() if holder.keyword in ("layer", "param"):
            return "_nn.ModuleList" if holder.keyword == "layer" else "_nn.ParameterList"
        case ty.Model():
            symbol = type_.constructor.symbol
            if symbol.is_builtin:
                return f"_nn.{symbol.name}"
            if symbol.item.file is holder.file and not symbol.item.parsed.node.extern:
                return str(symbol.name)
    return "_nn.Module" if holder.keyword == "layer" else "_typing.Any"


def _text(doc: str) -> ast.Expr:
    return ast.Expr(ast.Constant(doc))
