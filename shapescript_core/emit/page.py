"""Lines of Python."""

import re
from collections import Counter
from collections.abc import Iterable

from shapescript_core.emit.python import Python, escaped, names_in
from shapescript_core.emit.wrapping import INDENT, WIDTH, wrapped
from shapescript_core.records import record


@record
class Line:
    """`head`, `expr` and `tail` are written in turn. `origin` is its line in the `.ss` file.

    A line that `defines` a name does nothing else, and may be dropped if nothing reads that.
    One that `unpacks` stays, with `_` for each name in its head that nothing reads.
    """

    head: str
    expr: Python | None = None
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


def names_read(lines: Iterable[Line]) -> list[str]:
    return names_in("\n".join([line.expr.text for line in lines if line.expr]))


def without_unused(lines: list[Line]) -> list[Line]:
    if not any(line.defines or line.unpacks for line in lines):
        return lines
    reads = Counter(names_read(lines))
    kept = []
    for line in reversed(lines):
        if line.defines and not reads[line.defines]:
            reads.subtract(names_read([line]))
            continue
        if line.unpacks:
            line.head = re.sub(
                r"[^ ,=*()]+", lambda one: one[0] if reads[one[0]] else "_", line.head
            )
        kept.append(line)
    return kept[::-1]


def comment(text: str) -> str:
    """`text` with nothing in it that ends a line, or that names the file's encoding."""
    return (
        "".join(c if c.isprintable() else " " for c in text)
        .replace("coding:", "coding :")
        .replace("coding=", "coding =")
    )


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


def rendered(lines: Iterable[Line], wraps: bool = False) -> tuple[str, list[int]]:
    """The text, and the origin of each of its lines."""
    rows: list[str] = []
    origins: list[int] = []
    for line in lines:
        indent, head, expr = INDENT * line.depth, line.head, line.expr
        text = expr.bare if expr and head.endswith(("= ", "return ", "with ")) else None
        row = f"{indent}{head}{text or (expr.text if expr else '')}{line.tail}".rstrip()
        own = (
            wrapped(indent, head, expr.text, line.tail)
            if wraps and expr and len(row) > WIDTH
            else [row]
        )
        rows += own
        origins += [line.origin] * len(own)
    return "\n".join([*rows, ""]), origins
