"""Refuses what would be nested too deeply for Python's compiler, once it is written as Python.

There, a comprehension may become loops, and an `elif`, a conditional expression or the right side
of an `and` may become an indented block. Types are checked by a loop for each level.
"""

import re

from shapescript_core import limits
from shapescript_core.diagnostics.causes import OverLimit
from shapescript_core.syntax import tree as t
from shapescript_core.syntax.errors import ParseError, Stretch

_OPENERS = re.compile(r"if|or|and|while|fn|List|Stream")
_COUNTED = "each context of a `with`, and each `for` of a comprehension, counts as a block"


def may_nest_deeply(text: str) -> bool:
    """A quick test that spares most items a walk. `or` also finds `for`, and `if` finds `elif`."""
    fewest = min(limits.BLOCK_DEPTH, limits.TYPE_DEPTH)
    return "with" in text or len(_OPENERS.findall(text)) > fewest


def too_many_blocks(at: Stretch) -> ParseError:
    return ParseError(
        at, f"blocks are nested more than {limits.BLOCK_DEPTH} deep", _COUNTED, OverLimit()
    )


def check_nesting(node: t.Node, blocks: int = 0, branches: int = 0, types: int = 0) -> None:
    """Raises `ParseError` at the first place that is past a limit."""
    if isinstance(node, t.With):
        blocks += len(node.contexts)
    elif isinstance(node, t.Comprehension):
        blocks += len(node.clauses)
        branches += sum(len(clause.conditions) for clause in node.clauses)
    blocks += isinstance(node, t.Callable | t.If | t.For | t.While)
    types += isinstance(node, t.ContainerType | t.FunctionType)
    if blocks > limits.BLOCK_DEPTH:
        raise too_many_blocks(_first_character(node))
    if branches > limits.BRANCHES:
        message = f"more than {limits.BRANCHES} conditions lead to this place"
        raise ParseError(
            _first_character(node), message, "use a loop, or look it up in a list", OverLimit()
        )
    if types > limits.TYPE_DEPTH:
        raise ParseError(
            node, f"types are nested more than {limits.TYPE_DEPTH} deep", cause=OverLimit()
        )
    for index, child in enumerate(t.children(node)):
        check_nesting(child, blocks, branches + _conditions_before(node, index), types)


def _conditions_before(node: t.Node, child: int) -> int:
    if isinstance(node, t.If):
        return child + 1
    if isinstance(node, t.Binary):
        return child if node.op in ("and", "or") else 0
    return isinstance(node, t.Conditional | t.ChainedComparison)


def _first_character(node: t.Node) -> t.Node:
    return t.Node(node.start, node.start + 1)
