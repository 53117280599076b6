"""Finds what a file's names stand for, through imports, and checks `import` and `devices`."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import TypeVar

from shapescript_core.check.analysis import Symbol
from shapescript_core.check.cells import Cell, Cycle
from shapescript_core.check.context import Context, Refusal
from shapescript_core.check.program import DEVICES, IMPORTS, File, Item, Program
from shapescript_core.check.spelling import closest, suggest
from shapescript_core.diagnostics import Diagnostic
from shapescript_core.diagnostics.causes import MissingModule
from shapescript_core.source import Anchor, Span
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty

LIBRARY = "shapescript"
KNOWN_DEVICES = ("cpu", "cuda", "mps", "xpu")
_BROKEN = Symbol("", "variable", None)

_Binding = tuple[File, str]
_Node = TypeVar("_Node")


def signature_of(item: Item) -> ty.Signature:
    symbol = item.file.program.header(item).symbol
    assert symbol is not None and isinstance(symbol.type, ty.Routine)
    return symbol.type.overloads[0]


def declared(item: Item) -> Symbol:
    """The item's symbol. It has the unknown type if the item is broken or on a cycle."""
    try:
        return item.file.program.header(item).symbol or _BROKEN
    except Cycle:
        return _BROKEN


def resolve(file: File, name: str) -> Symbol | None:
    items = file.scope.items(name)
    if not items:
        return _BROKEN if file.problem else None
    if items[0].keyword != "import":
        return declared(items[0])
    node = items[0].parsed.node
    if not isinstance(node, t.Import):
        return _BROKEN
    if not node.module:
        return module_symbol(_namespace(file, name, items))
    source, theirs = _find(file, node.module), _original_name(node, name)
    if source and source.file and _taken_from((source.file, theirs)):
        origin = _far_end(file.program, (source.file, theirs), _taken_from, _origin_query)
        return (origin and resolve(*origin)) or _BROKEN
    return (source and member_of(file.program, source, theirs)) or _BROKEN


def _original_name(node: t.Import, name: str) -> str:
    return next(one.path[0].id for one in node.aliases if (one.alias or one.path[0]).id == name)


def _taken_from(binding: _Binding) -> list[_Binding]:
    """The name in another file that a `from` import binds this one to, if it does."""
    file, name = binding
    items = file.scope.items(name)
    node = items[0].parsed.node if items and items[0].keyword == "import" else None
    if isinstance(node, t.Import) and node.module:
        source = _find(file, node.module)
        if source and source.file:
            return [(source.file, _original_name(node, name))]
    return []


def _origin_query(binding: _Binding) -> Cell[_Binding]:
    file, name = binding
    return file.origins.get(name) or file.origins.setdefault(name, Cell())


def _far_end(
    program: Program,
    start: _Node,
    successors: Callable[[_Node], list[_Node]],
    query: Callable[[_Node], Cell[_Node]],
) -> _Node | None:
    """Where a path from `start` ends, or None if any path runs into a cycle.

    Each node's answer is cached in its `query`, from the far end back. So a chain of imports costs
    time in proportion to its length, and no depth of stack.
    """
    tracker = program.tracker

    def end_of(node: _Node) -> _Node:
        following = [query(one) for one in successors(node)]
        for one in following:
            tracker.use(one)
        return next((one.value for one in following if one.value), node)

    path = {} if query(start).value else {start: iter(successors(start))}
    while path:
        node, rest = next(reversed(path.items()))
        unknown = next((one for one in rest if query(one).value is None), None)
        if unknown is None:
            tracker.demand(query(node), end_of, node)
            path.popitem()
        elif unknown in path:
            return None
        else:
            path[unknown] = iter(successors(unknown))
    return tracker.demand(query(start), end_of, start)


def member_of(program: Program, space: ty.Namespace, name: str) -> Symbol | None:
    if name in space.children:
        return module_symbol(space.children[name])
    if space.name == LIBRARY:
        return program.builtin(name)
    return resolve(space.file, name) if space.file else None


def names_in(program: Program, space: ty.Namespace) -> list[str]:
    if space.name == LIBRARY:
        return program.builtin_names()
    return [*space.children, *(space.file.scope.all() if space.file else ())]


def module_symbol(space: ty.Namespace | None) -> Symbol:
    if space is None:
        return _BROKEN
    start = Span(Anchor(space.file.path), 0, 0) if space.file else None
    return Symbol(space.name, "module", start, space)


def _find(importer: File, path: Sequence[t.Name]) -> ty.Namespace | None:
    parts = [name.id for name in path]
    if parts == [LIBRARY]:
        return ty.Namespace(LIBRARY)
    file = importer.program.module(importer, parts)
    return ty.Namespace(".".join(parts), file) if file else None


def _namespace(file: File, name: str, items: Sequence[Item]) -> ty.Namespace | None:
    """`import a.b` and `import a.c` both add to `a`."""
    root = ty.Namespace(name)
    for node in (item.parsed.node for item in items if item.keyword == "import"):
        for alias in node.aliases if isinstance(node, t.Import) and not node.module else ():
            if (alias.alias or alias.path[0]).id != name:
                continue
            found = _find(file, alias.path)
            if found is None or alias.alias or found.name == LIBRARY:
                return found
            space = root
            for part in alias.path[1:]:
                space = space.children.setdefault(part.id, ty.Namespace(f"{space.name}.{part.id}"))
            space.file = found.file
    return root


def imported_by(file: File) -> list[File]:
    return file.program.tracker.demand(file.imports, _imported_by, file)


def _imported_by(file: File) -> list[File]:
    found = []
    for item in file.scope.items(IMPORTS):
        node = item.parsed.node
        if isinstance(node, t.Import):
            paths = [node.module] if node.module else [alias.path for alias in node.aliases]
            found += [space.file for path in paths if (space := _find(file, path)) and space.file]
    return found


def check_precisions(cx: Context, words: list[t.Name]) -> None:
    word = next((word for word in words if word.id == "f64"), None)
    if word and "mps" in devices_of(cx.item.file):
        diagnostic = cx.report("E0702", "this file may run on `mps`, which has no `f64`", word)
        diagnostic.help("use `f32`, or take `mps` out of `devices`")


def uses_f64(file: File) -> bool:
    nodes = (node for item in file.items if item.parsed.node for node in t.walk(item.parsed.node))
    return "f64" in file.text and any(isinstance(n, t.Name) and n.id == "f64" for n in nodes)


def devices_of(file: File) -> tuple[str, ...]:
    """Empty if its code may run anywhere."""
    items = file.scope.items(DEVICES)
    return tuple(file.program.header(items[0]).code or ()) if items else ()


def check_devices(cx: Context, node: t.Devices) -> None:
    for name in node.names:
        if name.id not in KNOWN_DEVICES:
            diagnostic = cx.report("E0701", f"`{name.id}` is not a device", name)
            diagnostic.note(f"the devices are {', '.join(KNOWN_DEVICES)}")
            meant = "cuda" if name.id == "gpu" else closest(name.id, KNOWN_DEVICES)
            suggest(diagnostic, cx.span(name), meant)
    if not cx.analysis.diagnostics:
        cx.analysis.code = list(dict.fromkeys(name.id for name in node.names))


def check_import(cx: Context, node: t.Import) -> None:
    for path in [node.module] if node.module else [alias.path for alias in node.aliases]:
        try:
            space = _check_module(cx, path)
        except Refusal as refusal:
            if (
                node.module
                and refusal.diagnostic
                and isinstance(refusal.diagnostic.cause, MissingModule)
            ):
                _offer_files(cx, node, refusal.diagnostic)
            cx.recover(refusal, node)
            continue
        for alias in node.aliases if node.module else ():
            name = alias.path[0]
            symbol = member_of(cx.program, space, name.id) if len(alias.path) == 1 else None
            if symbol is None:
                message = f"`{space.name}` has no `{'.'.join(part.id for part in alias.path)}`"
                meant = closest(name.id, names_in(cx.program, space))
                suggest(cx.report("E0203", message, name), cx.span(name), meant)
            elif symbol.span:
                for written in filter(None, (name, alias.alias)):
                    cx.refer(written, symbol)


def _offer_files(cx: Context, node: t.Import, diagnostic: Diagnostic) -> None:
    """For `from folder import file`."""
    paths = [[*node.module, *alias.path] for alias in node.aliases]
    if all(_find(cx.item.file, path) for path in paths):
        pairs = zip(paths, node.aliases, strict=True)
        texts = [
            f"{'.'.join(n.id for n in path)} as {(one.alias or path[-1]).id}" for path, one in pairs
        ]
        text = f"import {', '.join(texts)}"
        diagnostic.helps = [f"`from` takes names out of one file: write `{text}`"]
        diagnostic.fix(f"Write `{text}`", (cx.span(node), text), preferred=True)


def _check_module(cx: Context, path: list[t.Name]) -> ty.Namespace:
    whole = t.Node(path[0].start, path[-1].end)
    space = _find(cx.item.file, path)
    if space is None:
        wanted = "/".join(name.id for name in path) + ".ss"
        advice = "it must be beside this file, or under the folder that holds `pyproject.toml`"
        if path[0].id in ("torch", "math", "numpy"):
            advice = "built-ins need no import; other Python code comes in through `extern fn`"
        message = f"cannot find `{wanted}`"
        raise Refusal(Diagnostic.of(MissingModule(), message, cx.span(whole)).help(advice))
    cx.refer(whole, module_symbol(space))
    if space.file is None:
        return space
    is_acyclic = _far_end(cx.program, space.file, imported_by, attrgetter("leaf_import"))
    if not is_acyclic and (route := _route(space.file, cx.item.file)):
        names = " -> ".join(_stem(file) for file in (cx.item.file, *route))
        advice = "move what both need to a file of its own"
        raise cx.refusal("E0204", f"these files import each other: {names}", whole, advice)
    ours, theirs = devices_of(cx.item.file), devices_of(space.file)
    if theirs and (beyond := [device for device in ours if device not in theirs]):
        message = f"this file may run on {beyond[0]}, but `{space.name}` may not"
        cx.report("E0702", message, whole).note(
            f"`{space.name}` says `devices {', '.join(theirs)}`"
        )
    return space


def _stem(file: File) -> str:
    return file.path.replace("\\", "/").rpartition("/")[2].removesuffix(".ss")


def _route(start: File, goal: File) -> list[File] | None:
    parents: dict[File, File | None] = {start: None}
    pending = [start]
    for file in pending:
        if file is goal:
            route = [file]
            while parent := parents[route[-1]]:
                route.append(parent)
            return route[::-1]
        for other in imported_by(file):
            if other not in parents:
                parents[other] = file
                pending.append(other)
    return None
