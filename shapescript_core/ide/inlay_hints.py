"""The types that the code leaves unwritten: after assigned names, and after a pipeline's stages."""

from collections.abc import Iterator
from typing import NamedTuple

from shapescript_core.check.assignments import target_names
from shapescript_core.check.program import File, Item
from shapescript_core.ide.lookup import items_between, types_in
from shapescript_core.ide.occurrences import remembered
from shapescript_core.syntax import tree as t
from shapescript_core.types import model as ty
from shapescript_core.types.printing import show
from shapescript_core.workspace import analyses


class Hint(NamedTuple):
    """`sort` is assignment, stage, or result: a last stage, whose type an assignment shows too."""

    offset: int
    type: str
    sort: str


def inlay_hints(
    file: File, start: int, end: int, assignments: bool = True, pipelines: bool = True
) -> list[Hint]:
    """The hints from `start` to `end`, in order."""
    shown = {"assignment": assignments, "stage": pipelines, "result": pipelines and not assignments}
    return [
        Hint(item.offset + at, text, sort)
        for item in items_between(file, start, end)
        for at, text, sort in remembered(item, _hints)
        if shown[sort] and start <= item.offset + at <= end
    ]


def _hints(item: Item) -> list[Hint]:
    hints, types = [], types_in(item)
    assigned_ends = set()
    for statement in _statements(item.parsed.node):
        for name in _assigned(statement):
            type_ = types.get((name.start, name.end), ty.UNKNOWN)
            if name.id != "_" and not ty.is_unknown(type_):
                hints.append(Hint(name.end, show(type_), "assignment"))
                if isinstance(statement, t.Assign):
                    assigned_ends.add(statement.value.end)
    stages = {
        node: type_
        for analysis in analyses(item)
        for node, type_ in analysis.types
        if isinstance(node, t.Pipe | t.Retype)
    }
    for stage, type_ in stages.items():
        written = item.text[stage.type.start : stage.end] if isinstance(stage, t.Retype) else ""
        is_news = written.split() != show(type_).split()
        if is_news and type_ is not ty.NONE and not ty.is_unknown(type_):
            sort = "result" if stage.end in assigned_ends else "stage"
            hints.append(Hint(stage.end, show(type_), sort))
    return sorted(hints)


def _statements(node: t.Statement | None) -> Iterator[t.Statement]:
    inner = node.branches if isinstance(node, t.If) else getattr(node, "body", ())
    for statement in inner:
        yield statement
        yield from _statements(statement)


def _assigned(statement: t.Statement) -> list[t.Name]:
    if isinstance(statement, t.For):
        return target_names(statement.target)
    if isinstance(statement, t.Assign) and statement.annotation is None:
        return [name for target in statement.targets for name in target_names(target)]
    return []
