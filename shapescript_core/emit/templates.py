"""Fills the holes of a Python expression. `{name}` parses as a set, so precedence is Python's."""

import ast
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from shapescript_core.emit.page import constant
from shapescript_core.ir import nodes as ir
from shapescript_core.records import record


@record
class Template(ir.Code):
    """A Python expression with `{name}` holes. A keyword whose hole has no part is left out."""

    text: str
    parts: dict[str, ir.Code]


def template(text: str, /, **parts: ir.Code) -> Template:
    return Template(text, parts)


Parts = Mapping[str, ast.expr]
Spelling = Callable[[str, str], ast.expr | None]
_Builder = Callable[[Parts, Spelling], Any]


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


@cache
def keyword_holes(text: str) -> frozenset[str]:
    """The holes that only stand as the whole of a keyword argument."""
    keywords = Counter(
        _hole(node.value) for node in ast.walk(_parsed(text)) if isinstance(node, ast.keyword)
    )
    return frozenset(name for name, count in uses(text).items() if keywords[name] == count)


def filled(text: str, parts: Parts, spell: Spelling) -> ast.expr:
    """`spell` writes a global, given with the attribute that follows it, if it takes both."""
    result: ast.expr = _builder_of(text)(parts, spell)
    return result


def spliced(node: Any) -> list[Any]:
    is_plain = isinstance(node, ast.Starred) and isinstance(node.value, ast.Tuple | ast.List)
    return node.value.elts if is_plain else [node]


@cache
def _builder_of(text: str) -> _Builder:
    return _builder(_parsed(text))


def _builder(node: Any) -> _Builder:
    """What copies `node`. A template is filled far more often than it is looked into."""
    if hole := _hole(node):
        return lambda parts, _: parts[hole]
    if isinstance(node, list):
        return _list_builder(node)
    if isinstance(node, ast.Name):
        return lambda _, spell: spell(node.id, "")
    if isinstance(node, ast.Constant):
        return lambda _, __: constant(node.value)
    if not isinstance(node, ast.AST) or not node._fields:
        return lambda _, __: node
    kind, fields = type(node), [_builder(value) for _, value in ast.iter_fields(node)]

    def copy(parts: Parts, spell: Spelling) -> Any:
        return kind(*[field(parts, spell) for field in fields])

    if isinstance(node, ast.Attribute) and isinstance(owner := node.value, ast.Name):
        return lambda parts, spell: spell(owner.id, node.attr) or copy(parts, spell)
    if isinstance(node, ast.Call):
        is_list = isinstance(node.func, ast.Name) and node.func.id == "list"
        return lambda parts, spell: _tidied(copy(parts, spell), is_list)
    return copy


def _list_builder(nodes: list[Any]) -> _Builder:
    """A keyword argument is left out if its hole has no part."""
    items = [(isinstance(one, ast.keyword) and _hole(one.value), _builder(one)) for one in nodes]
    return lambda parts, spell: [
        each
        for hole, build in items
        if not hole or hole in parts
        for each in spliced(build(parts, spell))
    ]


def _tidied(call: Any, is_list: bool) -> Any:
    """Puts keywords that were spread in their place, and drops `list` around a new list."""
    if keywords := [one for one in call.args if isinstance(one, ast.keyword)]:
        call.keywords[:0] = keywords
        call.args = [one for one in call.args if one not in keywords]
    is_spare = is_list and len(call.args) == 1 and isinstance(call.args[0], ast.List | ast.ListComp)
    return call.args[0] if is_spare else call
