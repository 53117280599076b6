"""Diagnostics as text for a terminal, in rustc's layout.

`render` and `footer` each end in a newline. Join the pieces that are not empty with one more.
"""

import unicodedata
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import NamedTuple

from shapescript_core.diagnostics import Diagnostic, Label
from shapescript_core.source import LineTable

Sources = Callable[[str], tuple[str, LineTable]]

_TAB = "    "
_LONG_LINE = 160
_CONTEXT = 50
_LONG_SENTENCE = 1_000
_GAP = "..."
_LINES_FROM_SPAN_START = 3
_BOLD, _BLUE = "1", "1;34"
_SEVERITY_STYLES = {"error": "1;31", "warning": "1;33", "hint": "1;36"}
_UNPRINTABLE = frozenset(["Cc", "Cf", "Cs", "Zl", "Zp"])
_JOINERS = "\u200c\u200d"


def render(diagnostic: Diagnostic, sources: Sources, color: bool = False) -> str:
    """`sources` gives the name to show for a span's path, and that file's lines."""
    severity = diagnostic.severity if diagnostic.code else "error"
    accent = _SEVERITY_STYLES[severity]
    files: dict[str, list[Label]] = {}
    primary = Label(diagnostic.span, diagnostic.label)
    for label in (primary, *diagnostic.related):
        files.setdefault(label.span.path, []).append(label)
    sections = []
    for path, labels in files.items():
        name, table = sources(path)
        marks = [
            _mark(label, table, *(("^", accent) if label is primary else ("-", _BLUE)))
            for label in labels
        ]
        sections.append((name, table, marks))

    last_line = max(mark.last_line for _, _, marks in sections for mark in marks)
    page = _Page(len(str(last_line + 1)), color)
    page.heading(severity, diagnostic.code, accent, diagnostic.message)
    for index, (name, table, marks) in enumerate(sections):
        if index:
            page.row()
        page.place(":::" if index else "-->", name, marks[0])
        page.row()
        _snippet(page, table, marks)
    if diagnostic.notes or diagnostic.helps:
        page.row()
    for note in diagnostic.notes:
        page.remark("note", note)
    for advice in diagnostic.helps:
        page.remark("help", advice)
    return "\n".join(page.lines) + "\n"


def footer(diagnostics: Iterable[Diagnostic]) -> str:
    """Points to `shapescript explain`. Empty if no diagnostic has a code."""
    codes = sorted({diagnostic.code for diagnostic in diagnostics if diagnostic.code})
    if not codes:
        return ""
    if len(codes) == 1:
        return f"For more information about {codes[0]}, run `shapescript explain {codes[0]}`.\n"
    listed = f"{', '.join(codes[:-1])} or {codes[-1]}"
    return f"For more information about {listed}, run `shapescript explain CODE`.\n"


def printable(text: str) -> str:
    """`text` on one line, with a visible stand-in for whatever could steer a terminal."""
    return text if text.isprintable() else "".join(map(_stand_in, text))


def _stand_in(character: str) -> str:
    if character == "\t":
        return _TAB
    if character < " ":
        return chr(ord("␀") + ord(character))
    if unicodedata.category(character) in _UNPRINTABLE and character not in _JOINERS:
        return "\ufffd"
    return character


def _width(text: str) -> int:
    """How many cells of a terminal `text` takes."""
    return sum(
        2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in printable(text)
        if unicodedata.category(character) not in ("Mn", "Me", "Cf")
        # The vowels and finals of decomposed Hangul share the cells of their syllable.
        and not "\u1160" <= character <= "\u11ff"
    )


class _Mark(NamedTuple):
    """A label in lines and characters. `end` is just past its last character."""

    line: int
    start: int
    last_line: int
    end: int
    text: str
    symbol: str
    style: str


def _mark(label: Label, table: LineTable, symbol: str, style: str) -> _Mark:
    # Nothing follows a file's last newline, so what points there is shown on the last line.
    limit = len(table.text) - table.text.endswith("\n")
    start = min(label.span.start, limit)
    end = start + len(table.text[start : label.span.end].rstrip("\n"))
    return _Mark(
        *table.position(start), *table.position(end), _shortened(label.text), symbol, style
    )


class _Row:
    """One line of output, drawn cell by cell. A label's text is its last cell."""

    def __init__(self, cells: Iterable[tuple[int, tuple[str, str]]] = ()) -> None:
        self.cells = dict(cells)

    def draw(self, column: int, text: str, style: str, count: int = 1) -> None:
        self.cells.update(dict.fromkeys(range(column, column + count), (text, style)))

    def copy(self) -> "_Row":
        return _Row(self.cells.items())

    def runs(self) -> list[tuple[str, str]]:
        runs: list[tuple[str, str]] = []
        for column in range(max(self.cells, default=-1) + 1):
            text, style = self.cells.get(column, (" ", ""))
            if runs and runs[-1][1] == style:
                text = runs.pop()[0] + text
            runs.append((text, style))
        return runs


class _Page:
    def __init__(self, gutter: int, color: bool) -> None:
        self.gutter = gutter
        self.color = color
        self.lines: list[str] = []

    def add(self, *runs: tuple[str, str]) -> None:
        painted = (
            f"\x1b[{style}m{text}\x1b[0m" if style and self.color else text for text, style in runs
        )
        self.lines.append("".join(painted).rstrip(" "))

    def heading(self, severity: str, code: str, accent: str, message: str) -> None:
        title = f"{severity}[{code}]" if code else severity
        self.add((title, accent), (f": {_hanging(message, len(title) + 2)}", _BOLD))

    def place(self, arrow: str, name: str, mark: _Mark) -> None:
        where = f" {printable(name)}:{mark.line + 1}:{mark.start + 1}"
        self.add((" " * self.gutter + arrow, _BLUE), (where, ""))

    def row(self, row: _Row | None = None, number: str = "") -> None:
        self.add((f"{number:>{self.gutter}} |", _BLUE), (" ", ""), *(row.runs() if row else ()))

    def remark(self, kind: str, text: str) -> None:
        lead = " " * self.gutter + " = "
        text = _hanging(text, len(lead) + len(kind) + 2)
        self.add((lead, _BLUE), (kind, _BOLD), (f": {text}", ""))


def _hanging(text: str, indent: int) -> str:
    return ("\n" + " " * indent).join(map(_shortened, text.split("\n")))


def _shortened(text: str) -> str:
    """A huge name or type would scroll the rest of the diagnostic off the screen."""
    half = _LONG_SENTENCE // 2
    return printable(text if len(text) <= _LONG_SENTENCE else text[:half] + _GAP + text[-half:])


def _snippet(page: _Page, table: LineTable, marks: list[_Mark]) -> None:
    # Each span of several lines has a lane in the margin, where a bar joins its two ends.
    tall = sorted(mark for mark in marks if mark.last_line > mark.line)
    margin = len(tall) + 1 if tall else 0
    bars = _Row()
    previous = None
    for line in _shown_lines(marks):
        if previous is not None and line > previous + 1:
            page.add((_GAP.ljust(page.gutter + 3), _BLUE), *bars.runs())
        previous = line
        starts = [mark.start for mark in marks if mark.line == line]
        ends = [mark.end for mark in marks if mark.last_line == line]
        text, columns = _window(table.line(line), starts + ends, margin)
        source = bars.copy()
        source.draw(margin, text, "")
        page.row(source, str(line + 1))
        flat = [mark for mark in marks if mark.line == mark.last_line == line]
        for row in _underlines(flat, columns, bars):
            page.row(row)
        for lane, mark in enumerate(tall):
            if line not in (mark.line, mark.last_line):
                continue
            opens = line == mark.line
            tip = columns[mark.start] if opens else max(columns[mark.end] - 1, margin)
            row = bars.copy()
            row.draw(lane + 1, "_", mark.style, tip - lane - 1)
            row.draw(tip, mark.symbol, mark.style)
            if opens:
                bars.draw(lane, "|", mark.style)
            else:
                del bars.cells[lane]
                if mark.text:
                    row.draw(tip + 2, mark.text, mark.style)
            page.row(row)


def _shown_lines(marks: list[_Mark]) -> list[int]:
    lines = {mark.last_line for mark in marks}
    for mark in marks:
        lines.update(range(mark.line, min(mark.line + _LINES_FROM_SPAN_START, mark.last_line)))
    # A gap of one line takes no more room than the dots would.
    lines.update([above + 1 for above, below in pairwise(sorted(lines)) if below == above + 2])
    return sorted(lines)


def _window(line: str, points: list[int], margin: int) -> tuple[str, dict[int, int]]:
    """The line as shown, and the column of each of `points`. A long line is cut around them."""
    context = _CONTEXT if len(line) > _LONG_LINE else len(line)
    shown = ""
    columns: dict[int, int] = {}
    position = 0
    for point in sorted(set(points)):
        kept = context if columns else 0
        stretch = line[position:point]
        if len(stretch) > kept + context + len(_GAP):
            stretch = stretch[:kept] + _GAP + stretch[-context:]
        shown += printable(stretch)
        columns[point] = margin + _width(shown)
        position = point
    rest = line[position:]
    room = context if points else _LONG_LINE
    if len(rest) > room + len(_GAP):
        rest = rest[:room] + _GAP
    return shown + printable(rest), columns


def _underlines(marks: list[_Mark], columns: dict[int, int], bars: _Row) -> list[_Row]:
    """The rightmost label stands beside its underline. The others hang below theirs."""
    if not marks:
        return []
    underline = bars.copy()
    # Short spans go on top of long ones, and the primary span on top of its equals.
    for mark in sorted(marks, key=lambda mark: (mark.start - mark.end, mark.symbol == "^")):
        width = max(columns[mark.end] - columns[mark.start], 1)
        underline.draw(columns[mark.start], mark.symbol, mark.style, width)
    hanging = sorted((mark for mark in marks if mark.text), key=lambda mark: mark.start)
    if hanging and all(mark is hanging[-1] or _precedes(mark, hanging[-1]) for mark in marks):
        last = hanging.pop()
        underline.draw(max(underline.cells) + 2, last.text, last.style)
    rows = [underline]
    if hanging:
        rows.append(_stems(hanging, columns, bars))
    while hanging:
        mark = hanging.pop()
        rows.append(_stems(hanging, columns, bars))
        rows[-1].draw(columns[mark.start], mark.text, mark.style)
    return rows


def _precedes(mark: _Mark, other: _Mark) -> bool:
    return mark.end <= other.start and mark.start < other.start


def _stems(marks: list[_Mark], columns: dict[int, int], bars: _Row) -> _Row:
    row = bars.copy()
    for mark in marks:
        row.draw(columns[mark.start], "|", mark.style)
    return row
