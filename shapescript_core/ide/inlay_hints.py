"""The types that the code leaves unwritten: after assigned names, and after a pipeline's stages."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from shapescript_core.check.values.assignments import target_names
from shapescript_core.db.program import File, Item
from shapescript_core.ide.changes import line_start, next_line
from shapescript_core.ide.lookup import calls_in, items_between, types_in
from shapescript_core.ide.occurrences import remembered
from shapescript_core.syntax import tree as t
from shapescript_core.syntax.format.layout import WIDTH
from shapescript_core.syntax.lexer import comment_spans
from shapescript_core.types import model as ty
from shapescript_core.types.printing import show
from shapescript_core.workspace import analyses

# The most characters of one hint, and the fewest that are worth showing of a longer type.
_LONGEST, _SHORTEST = 40, 14
# What an editor puts before a hint: `: `, or a gap.
_MARGIN = 2
_LAST_WORD = re.compile(r" [^ ]*\Z")


class Hint(NamedTuple):
    """`sort` is assignment, stage, or result: a last stage, whose type an assignment shows too.

    `type` is what to show, and may be cut short. `whole` never is.
    """

    offset: int
    type: str
    sort: str
    whole: str


class _Line(NamedTuple):
    """`room` is how many characters its code leaves of the formatter's width."""

    room: int
    hints: list[Hint]


def inlay_hints(
    file: File, start: int, end: int, assignments: bool = True, pipelines: bool = True
) -> list[Hint]:
    """The hints from `start` to `end`, in order. They take no line past the formatter's width."""
    shown = {"assignment": assignments, "stage": pipelines, "result": pipelines and not assignments}
    return [
        Hint(item.offset + at, text, sort, whole)
        for item in items_between(file, start, end)
        for room, hints in remembered(item, _lines)
        for at, text, sort, whole in _fitted([one for one in hints if shown[one.sort]], room)
        if start <= item.offset + at <= end
    ]


def _fitted(hints: list[Hint], room: int) -> list[Hint]:
    """Cuts the longest first. If that is not enough, the last of them go."""
    lengths = [len(hint.type) for hint in hints]
    for count in range(min(len(hints), room // _MARGIN), 0, -1):
        for most in range(_LONGEST, _SHORTEST - 1, -1):
            if sum(min(length, most) + _MARGIN for length in lengths[:count]) <= room:
                return [_cut(hint, most) for hint in hints[:count]]
    return []


def _cut(hint: Hint, most: int) -> Hint:
    """Between axes or words, since a part of a size would read as another size."""
    if len(hint.type) <= most:
        return hint
    kept = hint.type[: most - 1]
    return hint._replace(type=f"{_LAST_WORD.sub(' ', kept)}…")


def _lines(item: Item) -> list[_Line]:
    text, lines = item.text, []
    comments = {line_start(text, at): at for at, _ in comment_spans(text)} if "#" in text else {}
    for start, hints in groupby(_hints(item), key=lambda hint: line_start(text, hint.offset)):
        code = text[start : comments.get(start, next_line(text, start))]
        lines.append(_Line(WIDTH - len(code.rstrip().expandtabs(4)), list(hints)))
    return lines


def _hints(item: Item) -> list[Hint]:
    found, types = [], types_in(item)
    assigned_ends = set()
    for statement in _statements(item.parsed.node):
        for name, value in _assigned(statement):
            type_ = types.get((name.start, name.end), ty.UNKNOWN)
            if name.id != "_" and not ty.is_unknown(type_):
                if value is None or not _spells_out(item, value, type_):
                    found.append((name.end, show(type_), "assignment"))
                if isinstance(statement, t.Assign):
                    assigned_ends.add(statement.value.end)
    nodes = (node for analysis in analyses(item) for node, _ in analysis.types)
    for pipeline in {node for node in nodes if isinstance(node, t.Pipeline)}:
        for stage, text in _changes(pipeline, types, assigned_ends):
            found.append((stage.end, text, "result" if stage.end in assigned_ends else "stage"))
    return [Hint(at, text, sort, text) for at, text, sort in sorted(found)]


def _changes(
    pipeline: t.Pipeline, types: dict[tuple[int, int], ty.Type], assigned_ends: set[int]
) -> Iterator[tuple[t.Node, str]]:
    """Not `to` or `as`, which write what they change, nor a stage that repeats the one before."""
    before = ""
    for stage in pipeline.stages:
        type_ = types.get((stage.start, stage.end), ty.UNKNOWN)
        text = "" if type_ is ty.NONE or ty.is_unknown(type_) else show(type_)
        if text and isinstance(stage, t.Pipe) and (text != before or stage.end in assigned_ends):
            yield stage, text
        before = text


def _statements(node: t.Statement | None) -> Iterator[t.Statement]:
    inner = node.branches if isinstance(node, t.If) else getattr(node, "body", ())
    for statement in inner:
        yield statement
        yield from _statements(statement)


def _assigned(statement: t.Statement) -> Iterator[tuple[t.Name, t.Expr | None]]:
    """Each name, with the expression that gives it its value, if one does by itself."""
    if isinstance(statement, t.For):
        source = statement.source
        if not (isinstance(source, t.Call) and getattr(source.callee, "id", "") == "range"):
            yield from ((name, None) for name in target_names(statement.target))
    elif isinstance(statement, t.Assign) and statement.annotation is None:
        for target in statement.targets:
            yield from _paired(target, statement.value)


def _paired(target: t.Expr, value: t.Expr) -> Iterator[tuple[t.Name, t.Expr | None]]:
    target, value = t.unwrapped(target), t.unwrapped(value)
    if isinstance(target, t.Name):
        yield target, value
    elif isinstance(target, t.Tuple) and isinstance(value, t.Tuple):
        for pair in zip(target.elements, value.elements, strict=False):
            yield from _paired(*pair)
    else:
        yield from ((name, None) for name in target_names(target))


def _spells_out(item: Item, value: t.Expr, type_: ty.Type) -> bool:
    """Whether its text gives its type: a literal, a constructor, or a shape that is written."""
    if isinstance(value, t.Unary):
        value = value.operand
    if isinstance(value, t.Literal | t.FString | t.List):
        return not getattr(value, "elements", None)
    if isinstance(value, t.Pipeline):
        written = (one.type for one in value.stages if isinstance(one, t.Retype))
        return _unspaced(show(type_)) in (_unspaced(item.text[w.start : w.end]) for w in written)
    if not isinstance(value, t.Call):
        return False
    if isinstance(type_, ty.Model | ty.Chain):
        callee = item.text[value.callee.start : value.callee.end].rpartition(".")[2]
        return show(type_).startswith(f"{callee}(")
    sizes = remembered(item, _listed_sizes).get(value.end)
    return sizes is not None and _unspaced(f"[{sizes}]") == _unspaced(show(type_))


def _listed_sizes(item: Item) -> dict[int, str]:
    """By where each call ends, the sizes that it lists, as `zeros(b, D)` does."""
    return {
        site.node.end: item.text[sizes.node.start : sizes.node.end].replace(",", "")
        for site in calls_in(item)
        for parameter in site.signature.parameters
        if parameter.variadic and (sizes := site.arguments.get(parameter.name))
    }


def _unspaced(text: str) -> str:
    return "".join(text.split())
