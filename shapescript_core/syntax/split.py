"""Cuts a file into items without parsing it, so that broken code cannot spoil its neighbours.

An item starts at its doc comment or keyword, and runs to the start of the next. A model's members
are items of their own, and the model's item stops at the first of them.
"""

import re
from typing import NamedTuple

NAME = r"(?:[^\W\d]|[\u0300-\u036f])[\w\u0300-\u036f\u0900-\u0dff\u0e00-\u0eff]*"

_TOP = re.compile(
    rf"^(?:extern[ \t]+)?(fn|model|dim|const|import|from|devices|def|class)\b(?![ \t]*[=.(\[])"
    rf"[ \t]*({NAME})?",
    re.MULTILINE,
)
_MEMBER = re.compile(
    rf"^([ \t]+)(fn|def|param|state|layer|dim|const)[ \t]+(?!(?:to|as|if|for)\b)({NAME})",
    re.MULTILINE,
)
_HABITS = {"def": "fn", "class": "model", "from": "import"}


class Piece(NamedTuple):
    """`keyword` is empty for the text above the first item. `name` is empty if there is none."""

    start: int
    end: int
    keyword: str
    name: str
    is_member: bool


def split(text: str, start: int = 0, end: int | None = None) -> list[Piece]:
    """The pieces that tile `text[start:end]`, which must begin at a top-level item or at 0."""
    end = len(text) if end is None else end
    heads: list[tuple[int, str, str, bool]] = []
    tops = list(_TOP.finditer(text, start, end))
    floor = start
    for index, top in enumerate(tops):
        keyword = _HABITS.get(top[1], top[1])
        name = "" if keyword in ("import", "devices") else top[2] or ""
        heads.append((_with_docs(text, top.start(), floor), keyword, name, False))
        floor = top.end()
        if keyword != "model":
            continue
        stop = tops[index + 1].start() if index + 1 < len(tops) else end
        depth = None
        for member in _MEMBER.finditer(text, floor, stop):
            if depth is None or len(member[1]) <= depth or member[2] in ("fn", "def"):
                depth = len(member[1]) if depth is None else depth
                begin = _with_docs(text, member.start(), floor)
                heads.append((begin, _HABITS.get(member[2], member[2]), member[3], True))
                floor = member.end()
    if not heads or heads[0][0] > start:
        heads.insert(0, (start, "", "", False))
    ends = [head[0] for head in heads[1:]] + [end]
    return [Piece(head[0], stop, *head[1:]) for head, stop in zip(heads, ends, strict=True)]


def _with_docs(text: str, line_start: int, floor: int) -> int:
    while line_start > floor:
        above = text.rfind("\n", 0, line_start - 1) + 1
        if above < floor or not text[above:line_start].lstrip(" \t").startswith("##"):
            break
        line_start = above
    return line_start


def doc_comment(item_text: str) -> str:
    """The text of the `##` lines that open an item."""
    lines = []
    position = 0
    while (end := item_text.find("\n", position)) >= 0:
        line = item_text[position:end].strip()
        if not line.startswith("##"):
            break
        lines.append(line[2:].removeprefix(" "))
        position = end + 1
    return "\n".join(lines)
