"""Turns nested calls into a pipeline, and back."""

from collections.abc import Iterator

from shapescript_core.check.brackets import ATOM, bare, bracketed, in_place_of
from shapescript_core.db.program import Item
from shapescript_core.ide.changes import REWRITE, Action, edit_in
from shapescript_core.ide.lookup import types_in
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty

_Types = dict[tuple[int, int], ty.Type]


def to_pipeline(item: Item, path: list[t.Node]) -> Iterator[Action]:
    """Of the call at the cursor, and of those that it is nested with through first arguments."""
    stages_at_cursor = [node.target for node in path if isinstance(node, t.Pipe)]
    calls = [node for node in path if isinstance(node, t.Call) and node not in stages_at_cursor]
    types = types_in(item) if calls else {}
    outermost = None
    for call in reversed(calls):
        operand = _operand(call, types)
        if outermost and operand is not outermost:
            break
        outermost = call if operand else None
    if outermost is None:
        return
    stages: list[str] = []
    head: t.Expr = outermost
    while isinstance(head, t.Call) and (operand := _operand(head, types)):
        callee, rest = _text(item, head.callee), head.arguments[1:]
        if rest:
            callee += f"({item.text[rest[0].start : rest[-1].end]})"
        elif isinstance(head.callee, t.Call) and not _builds_model(head.callee, types):
            callee += "()"
        stages.append(callee)
        written, head = head.arguments[0].value, operand
    text = " |> ".join([bare(item, written), *reversed(stages)])
    yield _rewrite(item, "Write as a pipeline", outermost, text)


def _operand(call: t.Call, types: _Types) -> t.Expr | None:
    """The first argument, if it is data that could be piped in."""
    if not call.arguments or call.arguments[0].name or _builds_model(call, types):
        return None
    value = call.arguments[0].value
    parts = ty.parts(types.get((value.start, value.end), ty.UNKNOWN))
    return t.unwrapped(value) if any(isinstance(part, ty.Tensor) for part in parts) else None


def _builds_model(call: t.Call, types: _Types) -> bool:
    return isinstance(types.get((call.start, call.end)), ty.Model | ty.Chain)


def from_pipeline(item: Item, path: list[t.Node]) -> Iterator[Action]:
    pipelines = (node for node in reversed(path) if isinstance(node, t.Pipeline))
    node = next((p for p in pipelines if any(isinstance(s, t.Pipe) for s in p.stages)), None)
    if node is None:
        return
    types, text = types_in(item), bare(item, node.head)
    for stage in node.stages:
        target = stage.target if isinstance(stage, t.Pipe) else None
        if target is None:
            text = f"{text} {_text(item, stage)}"
        elif isinstance(target, t.Call) and not _builds_model(target, types):
            arguments = [text, *(_text(item, argument) for argument in target.arguments)]
            text = f"{_text(item, target.callee)}({', '.join(arguments)})"
        else:
            text = f"{bracketed(bare(item, target), ATOM)}({text})"
    whole = path[path.index(node) - 1]
    # Brackets that let the pipeline span lines go with it.
    yield _rewrite(
        item, "Write as nested calls", whole if isinstance(whole, t.Paren) else node, text
    )


def _text(item: Item, node: t.Node) -> str:
    return item.text[node.start : node.end]


def _rewrite(item: Item, title: str, node: t.Node, text: str) -> Action:
    stretch, text = in_place_of(item, node, text)
    return Action(title, REWRITE, [edit_in(item, stretch.start, stretch.end, text)])
