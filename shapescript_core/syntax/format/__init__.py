"""The formatter: one style, 100 columns wide. It keeps every comment and never changes the tree."""

from collections import deque

from shapescript_core.source import Anchor
from shapescript_core.syntax import tree as t
from shapescript_core.syntax.format.expressions import ExpressionWriter
from shapescript_core.syntax.format.page import Page
from shapescript_core.syntax.parser import parse_item
from shapescript_core.syntax.split import split


def format_source(text: str) -> str | None:
    """A file's clean text in the one style, or None if it has syntax errors."""
    items = []
    for piece in split(text):
        parsed = parse_item(text[piece.start : piece.end], Anchor(""), bool(piece.keyword))
        if parsed.diagnostics:
            return None
        if parsed.node:
            items.append((parsed.node, piece))
    page = Page(text)
    for node, piece in items:
        page.add_item(node, piece.start, piece.end, depth=int(piece.is_member))
    return page.finished()


def format_node(node: t.Expr | t.TypeExpr, item_text: str) -> str:
    """An expression or a type on one line, without its comments."""
    writer = ExpressionWriter(item_text, 0, deque(), 0)
    if isinstance(node, t.Expr):
        writer.expression(node)
    else:
        writer.type(node)
    return writer.layout.on_one_line()
