"""Edits as plain data, which stay valid when the workspace tries other texts."""

from bisect import bisect_right
from collections.abc import Container, Iterable, Sequence
from itertools import accumulate, count, takewhile
from operator import eq
from typing import NamedTuple

from shapescript_core.db.program import File, Item
from shapescript_core.workspace import Workspace

QUICK_FIX, EXTRACT, REWRITE = "quickfix", "refactor.extract", "refactor.rewrite"


class TextEdit(NamedTuple):
    path: str
    start: int
    end: int
    text: str


class Action(NamedTuple):
    """`kind` is `QUICK_FIX`, `EXTRACT` or `REWRITE`. The edits are in order.

    `new_name` is where a name that was made up stands in the edited text, for the user to change.
    """

    title: str
    kind: str
    edits: list[TextEdit]
    preferred: bool = False
    new_name: int | None = None


def edit_in(item: Item, start: int, end: int, text: str) -> TextEdit:
    """From offsets in the item."""
    return TextEdit(item.path, item.offset + start, item.offset + end, text)


def applied(text: str, edits: Iterable[TextEdit]) -> str:
    parts, position = [], 0
    for edit in sorted(edits):
        parts += [text[position : edit.start], edit.text]
        position = edit.end
    return "".join([*parts, text[position:]])


def edited_texts(workspace: Workspace, edits: Iterable[TextEdit]) -> dict[str, str]:
    by_path: dict[str, list[TextEdit]] = {}
    for edit in edits:
        by_path.setdefault(edit.path, []).append(edit)
    return {path: applied(workspace.files[path].text, own) for path, own in by_path.items()}


def common_ends(old: Sequence[object], new: Sequence[object]) -> tuple[int, int]:
    """How many elements the two share at their start, and how many others at their end."""
    first = sum(takewhile(bool, map(eq, old, new)))
    return first, sum(takewhile(bool, map(eq, old[first:][::-1], new[first:][::-1])))


class Shift:
    """Where the offsets of a text are once edits have been applied to it."""

    def __init__(self, edits: Iterable[TextEdit]) -> None:
        self._edits = sorted(edits)
        self._growth = [0, *accumulate(len(e.text) - (e.end - e.start) for e in self._edits)]

    def of(self, offset: int) -> tuple[int, int]:
        """The first and last place that it may have. They differ only where an edit touches it."""
        passed = bisect_right(self._edits, offset, key=lambda edit: edit.start)
        if passed and offset <= (edit := self._edits[passed - 1]).end:
            start = edit.start + self._growth[passed - 1]
            return start, start + len(edit.text)
        return (offset + self._growth[passed],) * 2


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def indentation(text: str, offset: int) -> str:
    """Of the line that holds `offset`."""
    before = text[line_start(text, offset) : offset]
    return before[: len(before) - len(before.lstrip())]


def next_line(text: str, offset: int) -> int:
    return text.find("\n", offset) + 1 or len(text)


def lines_removed(item: Item, start: int, end: int) -> TextEdit:
    """Removes a statement, given by offsets in the item, with its lines."""
    return edit_in(item, line_start(item.text, start), next_line(item.text, end), "")


def line_after(item: Item, line: str) -> TextEdit:
    """Adds a line below the item's code, above the blank lines and comments that follow it."""
    node = item.parsed.node
    at = next_line(item.text, node.end if node else 0)
    return edit_in(item, at, at, f"{line}\n" if item.text[:at].endswith("\n") else f"\n{line}\n")


def block_before(file: File, item: Item, block: str) -> TextEdit:
    """Adds a paragraph above an item, and above the comment lines that touch it."""
    at = item.offset
    while at and file.text[line_start(file.text, at - 1) : at].lstrip().startswith("#"):
        at = line_start(file.text, at - 1)
    at = at or item.offset
    return TextEdit(file.path, at, at, f"{block}\n\n")


def free_name(stem: str, taken: Container[str]) -> str:
    names = (f"{stem}{number if number > 1 else ''}" for number in count(1))
    return next(name for name in names if name not in taken)
