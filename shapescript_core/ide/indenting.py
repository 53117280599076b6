"""Indents a line as it is typed, where that depends on more than the line above it."""

from shapescript_core.db.program import File, Item
from shapescript_core.ide.changes import TextEdit, edit_in, indentation, line_start, next_line
from shapescript_core.ide.lookup import item_at
from shapescript_core.syntax.joining import Line, is_deeper, logical_lines
from shapescript_core.syntax.lexer import tokenize

TRIGGERS = (":", ">", "\n")
_LEAVE_BLOCK = ("return", "pass", "break", "continue")


def indent_on_type(file: File, offset: int, typed: str, unit: str) -> list[TextEdit]:
    """`typed` is one of `TRIGGERS`, and has left the cursor at `offset`. `unit` is one level."""
    item = item_at(file, line_start(file.text, offset) - 1)
    at = offset - item.offset if item else 0
    if item is None or at > len(item.text):
        return []
    start = line_start(item.text, at)
    if typed == "\n":
        lines = logical_lines(item.text[:start])
        is_blank = not item.text[start : next_line(item.text, start)].strip()
        return _after_enter(item, lines, start, unit) if lines and is_blank else []
    lines = logical_lines(item.text[:at])
    if not lines or lines[-1].tokens[-1].end != at:
        return []
    if item.text[start:at].strip() == "|>":
        return _indented(item, start, _stage_indent(item.text[:start], unit))
    return _indented(item, lines[-1].tokens[0].start, _branch_indent(lines))


def _after_enter(item: Item, lines: list[Line], start: int, unit: str) -> list[TextEdit]:
    last = lines[-1]
    if last.unclosed or next_line(item.text, last.tokens[-1].end) != start:
        return []
    # An editor drops the edit for `else:` if Enter is typed before it arrives.
    if (indent := _branch_indent(lines)) is not None:
        moved = _indented(item, last.tokens[0].start, indent)
        return moved + _indented(item, start, indent + unit)
    if line_start(item.text, last.tokens[-1].start) <= last.tokens[0].start:
        return []
    # The editor has copied the indentation of the statement's last row, not of its first.
    if last.tokens[-1].text == ":":
        return _indented(item, start, last.indent + unit)
    if last.tokens[0].text not in _LEAVE_BLOCK:
        return _indented(item, start, last.indent)
    outer = (line.indent for line in reversed(lines) if is_deeper(last.indent, line.indent))
    return _indented(item, start, next(outer, None))


def _stage_indent(above: str, unit: str) -> str | None:
    """Of a row that starts with `|>`: level with the stage above, or one deeper than the value."""
    rows, lines = tokenize(above), logical_lines(above)
    if not rows:
        return None
    row = rows[-1][0]
    if row.type == "PIPE":
        return indentation(above, row.start)
    return (indentation(above, row.start) if lines[-1].unclosed else lines[-1].indent) + unit


def _branch_indent(lines: list[Line]) -> str | None:
    """Of the nearest `if` that the last line can belong to, if that is an `else` or an `elif`."""
    *above, branch = lines
    if branch.tokens[0].text not in ("else", "elif") or branch.tokens[-1].text != ":":
        return None
    closed: str | None = None
    for line in reversed(above):
        if line.unclosed:
            return None
        if is_deeper(line.indent, branch.indent):
            continue
        if closed is None or is_deeper(closed, line.indent):
            if line.tokens[0].text in ("if", "elif"):
                return line.indent
            closed = line.indent
    return None


def _indented(item: Item, offset: int, indent: str | None) -> list[TextEdit]:
    start = line_start(item.text, offset)
    row = item.text[start : next_line(item.text, start)]
    old = row[: len(row) - len(row.lstrip(" \t"))]
    if indent is None or indent == old:
        return []
    return [edit_in(item, start, start + len(old), indent)]
