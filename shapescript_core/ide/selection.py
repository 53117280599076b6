"""The ever larger stretches that a selection grows through."""

from shapescript_core.db.program import File
from shapescript_core.ide.lookup import item_at, members_of, nodes_at
from shapescript_core.ide.symbols import code_end
from shapescript_core.syntax import tree as t


def selection_ranges(file: File, offset: int) -> list[tuple[int, int]]:
    """From the innermost to the whole file. Each holds the one before it."""
    ranges = [(0, len(file.text))]
    if item := item_at(file, offset):
        model = item.parent or item
        last = [model, *members_of(model)][-1]
        ranges.append((model.offset, last.offset + code_end(last)))
        path = nodes_at(item, offset)
        for node, inner in zip(path, [*path[1:], None], strict=False):
            stretches = [(node.start, node.end), *_between(node, inner)]
            ranges += [(item.offset + start, item.offset + end) for start, end in stretches]
    nested = ranges[:1]
    for start, end in ranges:
        outer_start, outer_end = nested[-1]
        if outer_start <= start <= offset <= end <= outer_end and (start, end) != nested[-1]:
            nested.append((start, end))
    return nested[::-1]


def _between(node: t.Node, inner: t.Node | None) -> list[tuple[int, int]]:
    """What is a whole to a reader, but no node: a body, the arguments, a pipeline so far."""
    if isinstance(node, t.Pipeline) and inner in node.stages and inner:
        return [(node.start, inner.end)]
    if isinstance(node, t.Block) and node.body and inner in node.body:
        return [(node.body[0].start, node.body[-1].end)]
    if isinstance(node, t.Call) and node.arguments:
        return [(node.arguments[0].start, node.arguments[-1].end)]
    return []
