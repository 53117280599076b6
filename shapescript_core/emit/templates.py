"""Fills the holes of a Python expression. `{name}` parses as a set, so precedence is Python's."""

import ast
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from shapescript_core.emit.page import constant


@cache
def _parsed(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def _hole(node: object) -> str | None:
    is_hole = (
        isinstance(node, ast.Set) and len(node.elts) == 1 and isinstance(node.elts[0], ast.Name)
    )
    return node.elts[0].id if is_hole else None  # type: ignore[attr-defined]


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


def filled(
    text: str, parts: Mapping[str, ast.expr], name: Callable[[str, str], ast.expr | None]
) -> ast.expr:
    """`name` spells a global, given with the attribute that follows it, if it takes both."""

    def copy(node: Any) -> Any:
        if hole := _hole(node):
            return parts[hole]
        if isinstance(node, list):
            kept = [copy(one) for one in node if not _is_left_out(one, parts)]
            return [each for one in kept for each in spliced(one)]
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            if spelled := name(node.value.id, node.attr):
                return spelled
        elif isinstance(node, ast.Name):
            return name(node.id, "")
        elif isinstance(node, ast.Constant):
            return constant(node.value)
        if not isinstance(node, ast.AST):
            return node
        return _tidied(
            type(node)(**{field: copy(value) for field, value in ast.iter_fields(node)}), node
        )

    result: ast.expr = copy(_parsed(text))
    return result


def _is_left_out(node: object, parts: Mapping[str, ast.expr]) -> bool:
    hole = _hole(node.value) if isinstance(node, ast.keyword) else None
    return hole is not None and hole not in parts


def spliced(node: Any) -> list[Any]:
    is_plain = isinstance(node, ast.Starred) and isinstance(node.value, ast.Tuple | ast.List)
    return node.value.elts if is_plain else [node]


def _tidied(node: ast.AST, written: ast.AST) -> ast.AST:
    if not isinstance(node, ast.Call) or not isinstance(written, ast.Call):
        return node
    arguments: list[Any] = node.args
    node.keywords[:0] = [one for one in arguments if isinstance(one, ast.keyword)]
    node.args = [one for one in arguments if not isinstance(one, ast.keyword)]
    is_list = (
        isinstance(written.func, ast.Name) and written.func.id == "list" and len(node.args) == 1
    )
    return node.args[0] if is_list and isinstance(node.args[0], ast.List | ast.ListComp) else node
