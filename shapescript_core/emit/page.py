"""Lines of Python, and their layout. Users' text only ever reaches them as a literal or a name."""

import ast
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

WIDTH = 100
_INDENT = "    "


@dataclass(slots=True, eq=False, repr=False)
class Line:
    """`head`, `expr` and `tail` are written in turn. `origin` is its line in the `.ss` file.

    A line that `defines` a name does nothing else, and may be dropped if nothing reads that.
    One that `unpacks` stays, with `_` for each name in its head that nothing reads.
    """

    head: str
    expr: ast.expr | None = None
    tail: str = ""
    origin: int = 0
    depth: int = 0
    defines: str = ""
    unpacks: bool = False


def indented(lines: Iterable[Line]) -> list[Line]:
    """It moves the lines themselves, so each may stand in one place only."""
    moved = list(lines)
    for line in moved:
        line.depth += 1
    return moved


def names_in(line: Line) -> list[str]:
    """The names that it reads, in f-strings too."""
    names: list[str] = []
    pending: list[Any] = [line.expr]
    for node in pending:
        if isinstance(node, ast.Name):
            names.append(node.id)
        elif isinstance(node, list):
            pending += node
        elif isinstance(node, ast.AST):
            # Only its fields: Python shares nodes such as `Load`, and IPython gives them a parent.
            pending += [getattr(node, field, None) for field in node._fields]
    strings = [text.replace("{{", "") for text in names if text.startswith('f"')]
    fields = [field for text in strings for field in re.findall(r"\{([^{}]*)", text)]
    return [*names, *(word for field in fields for word in re.findall(r"(?<![\w.])\w+", field))]


def without_unused(lines: list[Line]) -> list[Line]:
    if not any(line.defines or line.unpacks for line in lines):
        return lines
    reads = Counter(name for line in lines for name in names_in(line))
    kept = []
    for line in reversed(lines):
        if line.defines and not reads[line.defines]:
            reads.subtract(names_in(line))
            continue
        if line.unpacks:
            line.head = re.sub(r"\w+", lambda name: name[0] if reads[name[0]] else "_", line.head)
        kept.append(line)
    return kept[::-1]


def verbatim(text: str) -> ast.expr:
    """An atom that is written exactly as `text`."""
    return ast.Name(text)


def target_text(expr: ast.expr) -> str:
    """What is assigned to, without the brackets that a tuple does not need there."""
    text = ast.unparse(expr)
    return text[1:-1] if isinstance(expr, ast.Tuple) and len(expr.elts) > 1 else text


def joined(op: ast.boolop, *tests: ast.expr) -> ast.expr:
    """One `and` or `or` of them all, with no brackets for those that are of that sort already."""
    values: list[ast.expr] = []
    for test in tests:
        values += (
            test.values if isinstance(test, ast.BoolOp) and type(test.op) is type(op) else [test]
        )
    return ast.BoolOp(op, values) if len(values) > 1 else values[0]


def escaped(text: str) -> str:
    """`text` as it stands between double quotes."""
    if text.isprintable() and "\\" not in text:
        return text.replace('"', '\\"')
    return "".join('\\"' if c == '"' else c if c == "'" else repr(c)[1:-1] for c in text)


def comment(text: str) -> str:
    """`text` with nothing in it that ends a line, or that names the file's encoding."""
    return (
        "".join(c if c.isprintable() else " " for c in text)
        .replace("coding:", "coding :")
        .replace("coding=", "coding =")
    )


def constant(value: object) -> ast.expr:
    return verbatim(f'"{escaped(value)}"') if isinstance(value, str) else ast.Constant(value)  # type: ignore[arg-type]


def docstring(text: str, origin: int) -> list[Line]:
    rows = [escaped(row).rstrip() for row in text.strip().split("\n")]
    rows = [
        row.replace('\\"', '"')
        if '\\"\\"' not in row and "\\\\" not in row and not row.endswith('"')
        else row
        for row in rows
    ]
    if len(rows) == 1:
        return [Line(f'"""{rows[0]}"""', origin=origin)]
    return [Line(row, origin=origin) for row in (f'"""{rows[0]}', *rows[1:], '"""')]


def rendered(lines: Iterable[Line]) -> tuple[str, list[int]]:
    rows: list[str] = []
    origins: list[int] = []
    for line in lines:
        own = _rows(_INDENT * line.depth, line.head, line.expr, line.tail)
        rows += own
        origins += [line.origin] * len(own)
    return "".join(f"{row.rstrip()}\n" for row in rows), origins


def _rows(
    indent: str, head: str, expr: ast.expr | None, tail: str, is_enclosed: bool = False
) -> list[str]:
    text = ast.unparse(expr) if expr else ""
    is_bare = (
        isinstance(expr, ast.Tuple)
        and len(expr.elts) > 1
        and head.endswith(("= ", "return ", "with "))
        and not is_enclosed
    )
    whole = f"{indent}{head}{text[1:-1] if is_bare else text}{tail}"
    if len(whole) <= WIDTH or expr is None or len(indent) > WIDTH // 2:
        return [whole]
    inner = indent + _INDENT
    if parts := _bracketed(expr):
        opening, items, closing = parts
        row = inner + ", ".join(name + ast.unparse(item) for name, item in items)
        if len(row) <= WIDTH and isinstance(expr, ast.Call):
            rows = [row]
        else:
            rows = [row for name, item in items for row in _rows(inner, name, item, ",", True)]
        return [f"{indent}{head}{opening}", *rows, f"{indent}{closing}{tail}"]
    if isinstance(expr, ast.IfExp) and not any(
        isinstance(e, ast.IfExp) for e in (expr.body, expr.test)
    ):
        pieces = (("", expr.body), ("if ", expr.test), ("else ", expr.orelse))
        rows = [row for word, piece in pieces for row in _rows(inner, word, piece, "", True)]
    elif is_enclosed or isinstance(expr, ast.Name):
        return [whole]
    else:
        rows = [inner + text]
    return [f"{indent}{head}(", *rows, f"{indent}){tail}"]


def _bracketed(expr: ast.expr) -> tuple[str, list[tuple[str, ast.expr]], str] | None:
    if isinstance(expr, ast.Call) and (expr.args or expr.keywords):
        items = [("", one) for one in expr.args] + [
            (f"{k.arg}=" if k.arg else "**", k.value) for k in expr.keywords
        ]
        opening = ast.unparse(ast.Call(expr.func, [], []))[:-1]
        if len(opening) <= WIDTH // 2 and not any(
            isinstance(one, ast.GeneratorExp) for one in expr.args
        ):
            return opening, items, ")"
    if isinstance(expr, ast.List | ast.Tuple) and expr.elts:
        opening, closing = "[]" if isinstance(expr, ast.List) else "()"
        return opening, [("", one) for one in expr.elts], closing
    return None
