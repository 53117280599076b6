"""What stands at an offset of a file: its item, its nodes, its name and its type.

An item's header may have been checked on an earlier parse of the same text, so what the checker
recorded is matched to the tree by offsets, never by identity.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from shapescript_core.check.analysis import CallSite
from shapescript_core.db.program import File, Item
from shapescript_core.db.symbols import Symbol
from shapescript_core.diagnostics import Diagnostic
from shapescript_core.ide.changes import line_start
from shapescript_core.source import Span
from shapescript_core.syntax import tree as t
from shapescript_core.syntax.lexer import comment_spans
from shapescript_core.types import model as ty
from shapescript_core.workspace import analyses

_WORD = re.compile(r"\w*")


class Reference(NamedTuple):
    """One place where a symbol is named."""

    span: Span
    symbol: Symbol


def span_of(item: Item, node: t.Node) -> Span:
    return Span(item, node.start, node.end)


def item_at(file: File, offset: int) -> Item | None:
    """None only in a file without items."""
    return file.items[_index_at(file, offset)] if file.items else None


def items_between(file: File, start: int, end: int) -> list[Item]:
    return file.items[_index_at(file, start) : _index_at(file, end) + 1]


def _index_at(file: File, offset: int) -> int:
    return max(bisect_right(file.items, offset, key=lambda item: item.offset) - 1, 0)


def members_of(model: Item) -> list[Item]:
    """In the file's order."""
    items = model.file.items
    first = stop = _index_at(model.file, model.offset) + 1
    while stop < len(items) and items[stop].parent is model:
        stop += 1
    return items[first:stop]


def nodes_at(item: Item, offset: int) -> list[t.Node]:
    """The nodes that hold or touch a file offset, from the item's own to the innermost."""
    at, path = offset - item.offset, []
    candidates: list[t.Node] = [item.parsed.node] if item.parsed.node else []
    while touching := [node for node in candidates if node.start <= at <= node.end]:
        path.append(max(touching, key=lambda node: (isinstance(node, t.Name), at < node.end)))
        candidates = list(t.children(path[-1]))
    return path


def word_at(text: str, at: int) -> tuple[int, int]:
    """The stretch of letters, digits and underscores that touches `at`. It may be empty."""
    before, after = _WORD.match(text[line_start(text, at) : at][::-1]), _WORD.match(text, at)
    assert before and after
    return at - before.end(), after.end()


def is_in_comment(text: str, at: int) -> bool:
    """Whether the character at `at` is."""
    has_mark = text.find("#", line_start(text, at), at + 1) >= 0
    return has_mark and any(start <= at < end for start, end in comment_spans(text))


def errors_in(item: Item) -> list[Diagnostic]:
    header, body = analyses(item)
    found = (*item.parsed.diagnostics, *header.diagnostics, *body.diagnostics)
    return [one for one in found if one.severity == "error"]


def references_in(item: Item) -> Iterator[tuple[t.Node, Symbol]]:
    """Every name that the checker resolved, once each, with where it is declared."""
    found = {
        (node.start, node.end): (node, symbol)
        for analysis in analyses(item)
        for node, symbol in analysis.references
    }
    return iter(found.values())


def types_in(item: Item) -> dict[tuple[int, int], ty.Type]:
    """The type of each expression, stage and assigned name, by its offsets in the item."""
    return {
        (node.start, node.end): type_
        for analysis in analyses(item)
        for node, type_ in analysis.types
    }


def calls_in(item: Item) -> list[CallSite]:
    return [site for analysis in analyses(item) for site in analysis.calls]


def reference_at(file: File, offset: int) -> Reference | None:
    """The name under the cursor, or just before it."""
    item = item_at(file, offset)
    if item is None:
        return None
    at = offset - item.offset
    touching = [pair for pair in references_in(item) if pair[0].start <= at <= pair[0].end]
    if not touching:
        return None
    node, symbol = max(touching, key=lambda pair: at < pair[0].end)
    return Reference(span_of(item, node), symbol)


def type_at(file: File, span: Span) -> ty.Type | None:
    """The type of the expression that is exactly `span`, if there is one."""
    item = item_at(file, span.start)
    if item is None:
        return None
    return types_in(item).get((span.start - item.offset, span.end - item.offset))
