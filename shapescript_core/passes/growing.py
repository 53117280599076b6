"""Finds the lists that may grow in place, so that a loop need not copy them on each turn."""

from collections.abc import Sequence

from shapescript_core.check.analysis import Symbol
from shapescript_core.ir import nodes as ir


def added_to(target: ir.Code, value: ir.Code) -> list[ir.Code] | None:
    """The elements, if the assignment is `xs += [...]`."""
    if not (isinstance(target, ir.Local) and isinstance(value, ir.Items) and value.is_list):
        return None
    parts = [element.value for element in value.elements if isinstance(element, ir.Spread)]
    if len(parts) == len(value.elements) == 2 and isinstance(parts[1], ir.Items):
        is_own = isinstance(parts[0], ir.Local) and parts[0].symbol is target.symbol
        return parts[1].elements if is_own else None
    return None


def unshared_lists(body: Sequence[ir.Code]) -> set[Symbol]:
    """Variables that are only ever given new lists, and of which nothing keeps hold."""
    made: set[Symbol] = set()
    shared: set[Symbol] = set()
    returned: set[ir.Code] = set()
    for node in ir.walk(*body):
        kept: Sequence[ir.Code] = ()
        match node:
            case ir.Return(value=ir.Items() as items):
                returned.add(items)
            case ir.Assign():
                is_new = isinstance(node.value, (ir.Items, ir.Comprehension)) and isinstance(
                    node.targets[0], ir.Local
                )
                (made if is_new else shared).update(_symbols(*node.targets))
                kept = [node.value]
            case ir.For():
                assigned = [
                    one
                    for statement in ir.walk(*node.body)
                    if isinstance(statement, ir.Assign)
                    for one in statement.targets
                ]
                shared |= _symbols(node.loop.target) | (
                    _symbols(node.loop.source) & _symbols(*assigned)
                )
            case ir.Items() if node not in returned:
                kept = node.elements
            case ir.Call():
                kept = [argument for _, argument in node.arguments]
            case ir.Choice():
                kept = [node.then, node.otherwise]
            case ir.Let():
                kept = [node.value, node.body]
            case ir.Comprehension():
                kept = [node.element]
            case ir.Lambda():
                shared |= _symbols(node.body)
        for code in kept:
            while isinstance(code, (ir.Guarded, ir.Bind, ir.Checked)):
                code = code.value
            shared |= {code.symbol} if isinstance(code, ir.Local) else set()
    return {symbol for symbol in made - shared if symbol.kind == "variable"}


def _symbols(*code: ir.Code) -> set[Symbol]:
    return {node.symbol for node in ir.walk(*code) if isinstance(node, ir.Local)}
