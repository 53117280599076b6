"""Fills the holes of a Python expression. `{name}` parses as a set, so precedence is Python's."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from typing import Any

from shapescript_core.emit import python as py
from shapescript_core.emit.python import Python
from shapescript_core.ir import nodes as ir
from shapescript_core.records import record


@record
class Template(ir.Node):
    """A Python expression with `{name}` holes. A keyword whose hole has no part is left out."""

    text: str
    parts: dict[str, ir.Node]


def template(text: str, /, **parts: ir.Node) -> Template:
    return Template(text, parts)


Parts = Mapping[str, Python]
# Writes a global, given with the attribute that follows it, if one does.
WriteGlobal = Callable[[str, str], Python]
_Builder = Callable[[Parts, WriteGlobal], Python]
_SLOT = re.compile("\0([0-9]+)\0")


@cache
def _parsed(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def _hole(node: object) -> str | None:
    match node:
        case ast.Set(elts=[ast.Name(id=name)]):
            return name
    return None


@cache
def uses(text: str) -> Counter[str]:
    """How often each hole stands in `text`. One under a condition counts twice."""
    found: Counter[str] = Counter()
    for node in ast.walk(_parsed(text)):
        if name := _hole(node):
            found[name] += 1
        elif isinstance(node, ast.IfExp | ast.BoolOp | ast.ListComp | ast.Lambda):
            found.update(filter(None, map(_hole, ast.walk(node))))
    return found


@lru_cache(4096)
def overtaken(text: str, *given: str) -> list[str]:
    """Of holes in the order `given`, those that `text` computes after a later one."""
    places = {name: text.find(f"{{{name}}}") for name in given if name in uses(text)}
    order = [*places.values()]
    return [name for at, name in enumerate(places) if min(order[at:]) < order[at]]


@cache
def keyword_holes(text: str) -> frozenset[str]:
    """The holes that only stand as the whole of a keyword argument."""
    keywords = Counter(
        _hole(node.value) for node in ast.walk(_parsed(text)) if isinstance(node, ast.keyword)
    )
    return frozenset(name for name, count in uses(text).items() if keywords[name] == count)


def filled(text: str, parts: Parts, write_global: WriteGlobal) -> Python:
    return _builder_of(text, *parts)(parts, write_global)


@lru_cache(4096)
def _builder_of(text: str, *given: str) -> _Builder:
    """A template is filled far more often than it is looked into."""
    root = ast.parse(text, mode="eval").body
    for node in ast.walk(root):
        if isinstance(node, ast.Call):
            node.keywords = [one for one in node.keywords if _hole(one.value) in (None, *given)]
    return _builder(root)


def _builder(node: Any) -> _Builder:
    return _own_builder(node) or _formatter(node)


def _own_builder(node: Any) -> _Builder | None:
    """For a node whose text is not a fixed one around that of its children."""
    if hole := _hole(node):
        return lambda parts, _: parts[hole]
    match node:
        case ast.Name(id=word):
            return lambda _, write_global: write_global(word, "")
        case ast.Attribute(value=ast.Name(id=word), attr=member):
            return lambda _, write_global: write_global(word, member)
        case ast.Attribute(attr=member):
            inner = _builder(node.value)
            return lambda parts, write_global: py.attribute(inner(parts, write_global), member)
        case ast.Constant() if node.value is not ...:
            return lambda _, __: py.constant(node.value)
        case ast.Starred():
            inner = _builder(node.value)
            return lambda parts, write_global: py.starred(inner(parts, write_global))
        case ast.Tuple() | ast.List() if isinstance(node.ctx, ast.Load):
            items, is_list = [*map(_builder, node.elts)], isinstance(node, ast.List)
            return lambda parts, write_global: py.sequence(
                [one(parts, write_global) for one in items], is_list
            )
        case ast.Call(func=ast.Name(id="list"), args=[value]):
            inner = _builder(value)
            return lambda parts, write_global: _listed(
                write_global("list", ""), inner(parts, write_global)
            )
        case ast.Call() if any(isinstance(one, ast.Starred) for one in node.args):
            items = [*map(_builder, [node.func, *node.args, *node.keywords])]
            return lambda parts, write_global: py.call(*[one(parts, write_global) for one in items])
        case ast.keyword(arg=str(word)):
            inner = _builder(node.value)
            return lambda parts, write_global: py.keyword(word, inner(parts, write_global))
    return None


def _listed(function: Python, value: Python) -> Python:
    if value.form in ("list", "comprehension"):
        return value
    return Python(py.call(function, value).text, form="copy", items=[value])


def _formatter(root: ast.expr) -> _Builder:
    """Fills one format string, with a slot for each node that has a builder of its own."""
    slots: list[tuple[_Builder, int]] = []

    def cut(node: Any, parent: ast.AST, field: str) -> Any:
        if isinstance(node, list):
            return [cut(one, parent, field) for one in node]
        if isinstance(node, ast.Constant):
            return ast.Name(py.constant(node.value).text) if isinstance(node.value, str) else node
        is_fixed = (
            isinstance(node, ast.keyword)
            or (isinstance(node, ast.Tuple) and field == "slice")
            or (isinstance(node, ast.Attribute) and not isinstance(node.value, ast.Name))
        )
        if not is_fixed and (own := _own_builder(node)):
            slots.append((own, py.precedence_in(parent, field)))
            return ast.Name(f"\0{len(slots) - 1}\0")
        if not isinstance(node, ast.AST):
            return node
        return type(node)(*[cut(value, node, name) for name, value in ast.iter_fields(node)])

    written = ast.unparse(cut(root, root, ""))
    fill = _SLOT.sub(r"{\1}", py.in_f_string(written)).format
    precedence = py.precedence_of(root)
    form = "comprehension" * isinstance(root, ast.ListComp)

    def build(parts: Parts, write_global: WriteGlobal) -> Python:
        texts = []
        for inner, place in slots:
            part = inner(parts, write_global)
            texts.append(part.text if part.precedence >= place else f"({part.text})")
        return Python(fill(*texts), precedence, False, 0, form)

    return build
