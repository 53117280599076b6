"""Moves a selected expression, or whole statements, to a function with an inferred signature.

In a method the new one is a method too, so that members stay in scope.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from shapescript_core.check.analysis import Symbol
from shapescript_core.check.assignments import target_names
from shapescript_core.check.brackets import enclosing, in_place_of
from shapescript_core.check.program import Item
from shapescript_core.ide.changes import (
    EXTRACT,
    Action,
    edit_in,
    free_name,
    indentation,
    next_line,
)
from shapescript_core.ide.extract_value import names_around, own_lines, selected_expression
from shapescript_core.ide.lookup import types_in
from shapescript_core.ide.occurrences import (
    Declaration,
    Occurrence,
    assigned_at,
    is_local,
    occurrences,
    words_in,
)
from shapescript_core.sizes import Var
from shapescript_core.source import Span
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types.axes import Axis
from shapescript_core.types.printing import show
from shapescript_core.types.substitute import mentioned


class _Piece(NamedTuple):
    """What moves. `call` is the text that takes the place of `stretch`, with `{}` for the call."""

    stretch: t.Node
    body: str
    result: ty.Type
    call: str
    inputs: dict[str, ty.Type]


def extract_function(item: Item, selection: t.Node) -> Iterator[Action]:
    """First without the `where` of the function that it comes from, and then with it."""
    node = item.parsed.node
    if selection.start == selection.end or not isinstance(node, t.Callable) or not node.body:
        return
    margin, inner = indentation(item.text, node.start), indentation(item.text, node.body[0].start)
    inner = inner if inner != margin else f"{margin}    "
    flow = _Flow(item)
    piece = _statements(flow, selection, inner) or _expression(flow, selection, inner)
    if piece is None or any(map(ty.is_unknown, (piece.result, *piece.inputs.values()))):
        return
    parameters = flow.parameters(piece)
    name = free_name("extracted", names_around(item))
    declared = ", ".join(f"{one}: {type_}" for one, type_ in parameters.items())
    known = {one.name for type_ in piece.inputs.values() for one in mentioned(type_)} | {
        *parameters
    }
    result = "" if piece.result is ty.NONE else f" -> {_result(piece.result, known)}"
    stated = [item.text[fact.start : fact.end] for fact in node.where]
    own = {one.name for one in flow.named}
    facts = [fact for fact in stated if (used := words_in(fact) & own) and used <= known]
    use = piece.call.replace("{}", f"{name}({', '.join(parameters)})")
    end = next_line(item.text, node.end)
    gap = "\n" if item.text[:end].endswith("\n") else "\n\n"
    where = f" where {', '.join(facts)}" if facts else ""
    for clause in dict.fromkeys((where, "")):
        text = f"{gap}{margin}fn {name}({declared}){result}{clause}:\n{piece.body}\n"
        edits = [
            edit_in(item, piece.stretch.start, piece.stretch.end, use),
            edit_in(item, end, end, text),
        ]
        yield Action(f"Extract a {'method' if item.parent else 'function'}", EXTRACT, edits)


class _Flow:
    """Which values go into a stretch of a function, and which come out."""

    def __init__(self, item: Item) -> None:
        self.item = item
        self.types = types_in(item)
        self.named = [one for one in occurrences(item) if _is_own(item, one)]
        self.assigned = assigned_at(item)
        nodes = list(t.walk(item.parsed.node)) if item.parsed.node else []
        self._updated = {node.target.start for node in nodes if isinstance(node, t.Update)}

    def within(self, stretch: t.Node) -> list[Occurrence]:
        return [one for one in self.named if stretch.start <= one.start < stretch.end]

    def is_read(self, one: Occurrence) -> bool:
        return one.start not in self.assigned or one.start in self._updated

    def type_of(self, one: Occurrence) -> ty.Type:
        return self.types.get((one.start, one.end), one.symbol.type)

    def outputs(self, stretch: t.Node) -> list[Occurrence]:
        """The last mention of each variable that it assigns, if other code then reads that."""
        loops = [n for n in enclosing(self.item, stretch) if isinstance(n, t.For | t.While)]
        loops = [loop for loop in loops if loop.start < stretch.start]
        inside = self.within(stretch)
        read = {
            one.declaration for one in self.named if self.is_read(one) and one.start >= stretch.end
        }
        if loops:
            earlier = self.within(t.Node(loops[0].start, stretch.start))
            read |= {one.declaration for one in earlier if self.is_read(one)}
            read |= {one.declaration for one in self._reading_earlier_values(stretch)}
        written = {one.declaration for one in inside if one.start in self.assigned}
        last = {one.declaration: one for one in inside if one.declaration in written & read}
        return list(last.values())

    def inputs(self, stretch: t.Node, outputs: list[Occurrence]) -> dict[str, ty.Type]:
        found: dict[str, ty.Type] = {}
        before = {one.declaration: one for one in self.named if one.start < stretch.start}
        for one in self._reading_earlier_values(stretch):
            if one.declaration in before and _is_value(one.symbol):
                is_updated = one.start in self._updated
                type_ = self._before_update(one) if is_updated else self.type_of(one)
                found.setdefault(one.name, type_)
        for one in outputs:
            if one.declaration in before and not self._is_surely_assigned(
                one, stretch, stretch.end
            ):
                found.setdefault(one.name, self._last_type(one.declaration, stretch.start))
        return found

    def _before_update(self, one: Occurrence) -> ty.Type:
        """The target of `x += y` has two types, and the first is the one that is read."""
        body = self.item.file.program.body(self.item)
        return next((type_ for node, type_ in body.types if node.start == one.start), ty.UNKNOWN)

    def _last_type(self, declaration: Declaration, offset: int) -> ty.Type:
        earlier = [
            one for one in self.named if one.declaration == declaration and one.start < offset
        ]
        return self.type_of(earlier[-1])

    def _reading_earlier_values(self, stretch: t.Node) -> list[Occurrence]:
        return [
            one
            for one in self.within(stretch)
            if self.is_read(one) and not self._is_surely_assigned(one, stretch, one.start)
        ]

    def _is_surely_assigned(self, one: Occurrence, stretch: t.Node, offset: int) -> bool:
        """Whether every path from the start of the stretch to `offset` assigns the variable."""
        for node in enclosing(self.item, t.Node(min(offset, stretch.end - 1), offset)):
            is_inside = node.start >= stretch.start
            if offset == stretch.end and is_inside:
                break
            is_turn = isinstance(node, t.For) and is_inside and offset > node.source.end
            targets = target_names(node.target) if isinstance(node, t.For) and is_turn else []
            if any(name.id == one.name for name in targets):
                return True
            statements = node.body if isinstance(node, t.Block) else []
            passed = [s for s in statements if stretch.start <= s.start and s.end <= offset]
            if _assigns(passed, one.name):
                return True
        return False

    def parameters(self, piece: _Piece) -> dict[str, str]:
        """The values that go in, and the sizes that the shapes of those do not show."""
        types = list(piece.inputs.values())
        tensors = [p for type_ in types for p in ty.parts(type_) if not isinstance(p, ty.Int)]
        shown = {name for part in tensors for name in _plain_sizes(part)}
        needed = [
            name.name
            for part in tensors
            for name in mentioned(part)
            if isinstance(name, Var) and not _is_outer(name)
        ]
        needed += [
            one.name
            for one in self.within(piece.stretch)
            if not _is_value(one.symbol)
            and one.symbol.kind != "group"
            and isinstance(one.declaration, Span)
            and one.declaration.start < self.item.offset + piece.stretch.start
        ]
        found = {name: _written(type_) for name, type_ in piece.inputs.items()}
        lists = {one.name for one in self.named if isinstance(one.symbol.type, ty.List)}
        for name in needed:
            if name not in shown and name not in found and name.isidentifier():
                found[name] = "dims" if name in lists else "dim"
        return found


def _is_own(item: Item, one: Occurrence) -> bool:
    """A keyword names a parameter of another function, or of this one in a recursive call."""
    is_keyword = (
        re.compile(r"\s*=(?!=)").match(item.text, one.end) and one.symbol.kind == "parameter"
    )
    is_declared_here = isinstance(one.declaration, Span) and one.declaration.anchor is item
    is_argument = is_keyword and item.text[: one.start].rstrip(" \t").endswith(("(", ","))
    return is_local(one.symbol) and is_declared_here and not is_argument


def _is_value(symbol: Symbol) -> bool:
    type_ = symbol.type
    is_size = (isinstance(type_, ty.Int) and type_.word == "dim") or getattr(type_, "sizes", None)
    return symbol.kind == "variable" or (symbol.kind == "parameter" and not is_size)


def _is_outer(size: Var) -> bool:
    return isinstance(size.owner, Symbol) and size.owner.item is not None


def _assigns(statements: list[t.Statement], name: str) -> bool:
    for node in statements:
        match node:
            case t.Assign() if any(n.id == name for x in node.targets for n in target_names(x)):
                return True
            case t.With() if _assigns(node.body, name):
                return True
            case t.If() if node.branches[-1].condition is None and all(
                _assigns(branch.body, name) for branch in node.branches
            ):
                return True
    return False


def _plain_sizes(type_: ty.Type) -> list[str]:
    """The names that stand alone in it, so that a value shows them."""
    entries: list[object] = []
    if isinstance(type_, ty.Tensor):
        entries = [*type_.shape, type_.kind and type_.kind.index]
    elif isinstance(type_, ty.Model):
        entries = list(type_.arguments.values())
    elif isinstance(type_, ty.List):
        entries = [type_.length]
    return [entry.size.var.name for entry in entries if isinstance(entry, Axis) and entry.size.var]


def _written(type_: ty.Type) -> str:
    return "int" if isinstance(type_, ty.Int) else show(type_)


def _result(type_: ty.Type, known: set[str]) -> str:
    """With `?` before each size that the new function decides."""
    if isinstance(type_, ty.Tuple) and len(type_.elements) > 1:
        return f"({', '.join(_result(element, known) for element in type_.elements)})"
    text = _written(type_)
    for name in mentioned(type_) if not isinstance(type_, ty.Int) else ():
        if isinstance(name, Var) and not _is_outer(name) and name.name not in known:
            text, marked = re.subn(
                rf"(?<![\w?]){re.escape(name.name)}\b", f"?{name.name}", text, count=1
            )
            known = known | {name.name} if marked else known
    return text


def _expression(flow: _Flow, selection: t.Node, margin: str) -> _Piece | None:
    found = selected_expression(flow.item, selection)
    if found is None:
        return None
    node = found[0][-1]
    stretch, call = in_place_of(flow.item, node, "f()")
    body = _moved(flow.item, f"return {own_lines(flow.item, node)}", node.start, margin)
    return _Piece(stretch, body, found[1], call.replace("f()", "{}"), flow.inputs(node, []))


def _statements(flow: _Flow, selection: t.Node, margin: str) -> _Piece | None:
    item = flow.item
    blocks = [node for node in t.walk(enclosing(item, selection)[0]) if isinstance(node, t.Block)]
    chosen = next((some for block in blocks if (some := _selected(item, block, selection))), None)
    if not chosen or not _stays_inside(chosen):
        return None
    last, stretch = chosen[-1], t.Node(chosen[0].start, max(chosen[-1].end, selection.end))
    body = _moved(item, item.text[stretch.start : stretch.end], stretch.start, margin)
    if isinstance(last, t.Return):
        routine = item.file.program.header(item).symbol
        assert routine is not None and isinstance(routine.type, ty.Routine)
        result = routine.type.overloads[0].result
        call = "{}" if result is ty.NONE else "return {}"
        return _Piece(stretch, body, result, call, flow.inputs(stretch, []))
    outputs = flow.outputs(t.Node(stretch.start, last.end))
    inputs = flow.inputs(t.Node(stretch.start, last.end), outputs)
    if not outputs:
        return _Piece(stretch, body, ty.NONE, "{}", inputs)
    names, types = ", ".join(one.name for one in outputs), [flow.type_of(one) for one in outputs]
    result = types[0] if len(types) == 1 else ty.Tuple(tuple(types))
    return _Piece(stretch, f"{body}\n{margin}return {names}", result, f"{names} = {{}}", inputs)


def _selected(item: Item, block: t.Block, selection: t.Node) -> list[t.Statement]:
    """Those of its statements that are the selection, but for a comment after them."""
    chosen = [s for s in block.body if selection.start <= s.start and s.end <= selection.end]
    if not chosen or chosen[0].start != selection.start:
        return []
    rest = item.text[chosen[-1].end : selection.end].strip()
    return chosen if not rest or (rest[0] == "#" and "\n" not in rest) else []


def _stays_inside(statements: list[t.Statement]) -> bool:
    """Whether no jump leaves them, unless they end by returning."""
    nodes = [node for statement in statements for node in t.walk(statement)]
    loops = [node for node in nodes if isinstance(node, t.For | t.While)]
    jumps = [node for node in nodes if isinstance(node, t.Jump) and node.keyword != "pass"]
    if not all(any(loop.start < jump.start < loop.end for loop in loops) for jump in jumps):
        return False
    if isinstance(last := statements[-1], t.Return):
        return last.value is not None
    return not any(isinstance(node, t.Return | t.Broken) for node in nodes)


def _moved(item: Item, text: str, start: int, margin: str) -> str:
    """Indents `text`, which began at `start`. The lines of a long string must stay as they are."""
    old = indentation(item.text, start)
    if '"""' in text or "'''" in text:
        return old + text
    return margin + text.replace(f"\n{old}", f"\n{margin}")
