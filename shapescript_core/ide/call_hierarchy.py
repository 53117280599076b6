"""Who calls what. Building a model calls the model, and calling one calls its `forward`."""

from typing import NamedTuple

from shapescript_core.db.program import File, Item
from shapescript_core.db.symbols import Symbol
from shapescript_core.ide.lookup import calls_in, item_at, members_of
from shapescript_core.ide.occurrences import occurrence_at, occurrences, remembered
from shapescript_core.ide.references import occurrences_like
from shapescript_core.types import model as ty
from shapescript_core.workspace import Workspace, analyses

_CALLABLE = ("function", "method", "model")


class Caller(NamedTuple):
    """A function, method or model. `detail` is the name of a method's model."""

    name: str
    kind: str
    detail: str
    path: str
    start: int
    end: int
    name_start: int
    name_end: int


# The other end of the calls, and where they stand in the file of the one that makes them.
Calls = list[tuple[Caller, list[tuple[int, int]]]]


def prepare_calls(file: File, offset: int) -> Caller | None:
    item = _callable_at(file, offset)
    return _described(item) if item else None


def incoming_calls(workspace: Workspace, file: File, offset: int) -> Calls:
    callee, found = _callable_at(file, offset), occurrence_at(file, offset)
    if callee is None or found is None:
        return []
    files = list(workspace.files.values())
    if callee.name == "forward":
        # Its callers need not name it.
        items = [item for one in files for item in one.items]
    else:
        items = list(dict.fromkeys(item for item, _ in occurrences_like(files, *found)))
    callers: dict[Item, list[tuple[int, int]]] = {}
    for item in items:
        caller = item.parent if item.parent and item.keyword != "fn" else item
        for called, start, end in remembered(item, _calls):
            if called is callee:
                callers.setdefault(caller, []).append((item.offset + start, item.offset + end))
    return _listed(callers)


def outgoing_calls(file: File, offset: int) -> Calls:
    caller = _callable_at(file, offset)
    if caller is None:
        return []
    initialisers = [member for member in members_of(caller) if member.keyword != "fn"]
    callees: dict[Item, list[tuple[int, int]]] = {}
    for item in (caller, *initialisers):
        for called, start, end in remembered(item, _calls):
            callees.setdefault(called, []).append((item.offset + start, item.offset + end))
    return _listed(callees)


def _callable_at(file: File, offset: int) -> Item | None:
    found = occurrence_at(file, offset)
    if found is None:
        item = item_at(file, offset)
        return item if item and item.keyword in ("fn", "model") else None
    symbol = found[1].symbol
    return symbol.item if symbol.kind in _CALLABLE else None


def _calls(item: Item) -> list[tuple[Item, int, int]]:
    """A function that is passed on, to `grad` or `Chain` say, counts as called there."""
    found = {
        one.end: (one.symbol.item, one.start, one.end)
        for one in occurrences(item)
        if one.symbol.item and item.keyword != "import" and _is_passed(item, one.symbol, one.start)
    }
    for site in calls_in(item):
        symbol, node = site.signature.symbol, site.callee
        if symbol and node and symbol.item and (symbol.kind == "model" or node.end not in found):
            found[node.end] = (symbol.item, getattr(node, "name", node).start, node.end)
    return sorted(found.values(), key=lambda call: call[1])


def _is_passed(item: Item, symbol: Symbol, start: int) -> bool:
    is_own_name = symbol.item is item and symbol.span and symbol.span.start == item.offset + start
    return symbol.kind in ("function", "method") and not is_own_name


def _listed(ends: dict[Item, list[tuple[int, int]]]) -> Calls:
    return [(caller, ranges) for item, ranges in ends.items() if (caller := _described(item))]


def _described(item: Item) -> Caller | None:
    symbol = analyses(item)[0].symbol
    if symbol is None or symbol.span is None or not isinstance(symbol.type, ty.OverloadSet):
        return None
    last = [item, *members_of(item)][-1]
    end = last.offset + (last.parsed.node.end if last.parsed.node else 0)
    model, name = item.parent.name if item.parent else "", symbol.span
    return Caller(
        symbol.name, symbol.kind, model, item.path, item.offset, end, name.start, name.end
    )
